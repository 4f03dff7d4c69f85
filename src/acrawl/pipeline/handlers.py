"""The user's own functions, called for the pages that match their patterns."""

import asyncio
import inspect
import runpy
import sys
from collections.abc import Mapping
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from acrawl.base import urls
from acrawl.base.config import Handler
from acrawl.base.errors import OptionError
from acrawl.base.page import Page, Record
from acrawl.base.stats import Stats
from acrawl.base.wording import clipped
from acrawl.pipeline.draft import Draft


class Context(dict[str, Any]):
    """The `kind` and `data` of the page that linked here, as keys and as attributes."""

    @property
    def kind(self) -> Any:
        return self["kind"]

    @property
    def data(self) -> Any:
        return self["data"]


class _Result(msgspec.Struct, forbid_unknown_fields=True):
    kind: str | None = None
    data: Any = None
    follow: list[str] | None = None


class HandlerStage:
    def __init__(
        self, handlers: Mapping[urls.Pattern, Handler], stats: Stats, keeps_routes: bool
    ) -> None:
        self._keeps_routes = keeps_routes
        self._stats = stats
        self._handlers = [(urls.matcher([pattern]), call) for pattern, call in handlers.items()]

    def wants(self, draft: Draft) -> bool:
        return draft.has_page

    async def run(self, draft: Draft) -> None:
        draft.record.update(await self._call(draft.page(), draft.request.provenance.context))
        if problem := draft.record["handler_error"]:
            self._stats.warn(f"A handler failed (see handler_error): {clipped(problem, 200)}")

    async def _call(self, page: Page, parent: tuple[str | None, Any]) -> Record:
        """The keys that the first matching handler sets. What it raises is one of them."""
        url = page.final_url
        try:
            matching = (
                call for matches, call in self._handlers if matches(url) or matches(page.url)
            )
            if (handler := next(matching, None)) is None:
                return {}
            result = handler(url, page, Context(kind=parent[0], data=deepcopy(parent[1])))
            result = await result if inspect.isawaitable(result) else result
            return _checked(result, url, self._keeps_routes)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():  # the crawl is ending
                raise asyncio.CancelledError from None
            message = f"{type(error).__name__}: {error}"
            return {"handler_error": message.encode("utf-8", "replace").decode()}


def _checked(result: Any, url: str, routes: bool) -> Record:
    if result is None:
        return {}
    if not isinstance(result, Mapping):
        raise TypeError("a handler returns None or a dict with kind, data or follow")
    result = dict(result)
    if not isinstance(result.get("follow"), str | None):
        result["follow"] = [str(link) for link in result["follow"]]
    # Through JSON, so that children see the same context with and without a resume in between.
    found = msgspec.json.decode(msgspec.json.encode(result), type=_Result)
    if found.follow is not None:
        links = (urls.resolve(url, link, routes) for link in found.follow)
        found.follow = list(dict.fromkeys(filter(None, links)))
    return msgspec.structs.asdict(found)


def load_handlers(path: str) -> Any:
    """The `HANDLERS` (or `handlers`) that a Python file defines."""
    if not Path(path).is_file():
        raise OptionError("handlers", f"there is no file {path}")
    sys.path.append(str(Path(path).resolve().parent))
    try:
        # What it prints must not land among the lines on stdout.
        names = runpy.run_path(path, {"print": partial(print, file=sys.stderr)}, "acrawl_handlers")
    except Exception as error:
        raise OptionError("handlers", f"{path} failed: {type(error).__name__}: {error}") from None
    if not (handlers := names.get("HANDLERS") or names.get("handlers")):
        raise OptionError("handlers", f'{path} must define HANDLERS = {{"/path/*": function}}')
    return handlers
