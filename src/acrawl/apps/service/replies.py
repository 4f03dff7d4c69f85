"""JSON in and out. Every error is `{"error", "field"}`."""

import logging
from collections.abc import Mapping
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from acrawl.apps.remote import Form
from acrawl.base.errors import InputError, OptionError, OutputError

MAX_BODY = 4 * 2**20
LATER = {"Retry-After": "1"}

log = logging.getLogger("acrawl.service")


class Problem(msgspec.Struct):
    """What was wrong, and the field that it was wrong with if there is one."""

    error: str
    field: str | None = None


class RefusalError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def reply(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value) + b"\n"
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except OptionError as error:
        return reply(Problem(str(error), error.option), 400)
    except InputError as error:  # the operator's to mend, such as a missing browser
        return reply(Problem(str(error)), 503)
    except RefusalError as error:
        return reply(Problem(str(error)), error.status, error.headers)
    except web.HTTPError as error:
        allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
        return reply(Problem(f"{error.reason}. See /openapi.json."), error.status, allowed)
    except OutputError as error:
        return reply(Problem(str(error)), 507)
    except Exception:
        if request.writer.output_size:  # only a broken connection can tell the client now
            raise
        log.exception("%s %s met a fault in acrawl.", request.method, request.path)
        return reply(Problem("The request met a fault in acrawl. The service's log has it."), 500)


async def read_body(request: web.Request, form: Form) -> dict[str, Any]:
    if not request.can_read_body and not form.required:
        return {}
    if request.content_type != "application/json":
        raise RefusalError(415, "Send JSON, with Content-Type: application/json.")
    try:
        given = msgspec.json.decode(await request.read(), type=dict[str, Any])
    except web.HTTPRequestEntityTooLarge:
        raise RefusalError(413, f"The body is over {MAX_BODY // 2**20} MiB.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError, web.RequestPayloadError) as error:
        raise RefusalError(400, f"The body is not a JSON object: {error}") from None
    return form.read(given)


def read_query(request: web.Request, form: Form) -> dict[str, Any]:
    """The parameters, with the defaults of those that are missing."""
    given = {name: _parsed(request.query.getall(name)) for name in request.query if name != "key"}
    return form.defaults() | form.read(given)


def _parsed(texts: list[str]) -> Any:
    if len(texts) > 1:
        return texts
    try:
        return msgspec.json.decode(texts[0].encode(errors="replace"), type=int | bool)
    except (msgspec.DecodeError, UnicodeError):
        return ascii(texts[0])[1:-1]
