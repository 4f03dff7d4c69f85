"""The smaller stages of the pipeline. Rendering, handlers and the model have their own modules."""

from dataclasses import dataclass

from acrawl.net.messages import header_text
from acrawl.pipeline.draft import Draft
from acrawl.storage.previous import PreviousCrawl

_SECRET_HEADERS = ("set-cookie", "set-cookie2", "cookie", "authorization")


class HeadersStage:
    """Fills in the `headers` part."""

    def wants(self, draft: Draft) -> bool:
        return bool(draft.response.headers)

    async def run(self, draft: Draft) -> None:
        headers = draft.response.headers
        draft.record["headers"] = {
            header_text(name): header_text(", ".join(headers.getall(name)))
            for name in dict.fromkeys(name.lower() for name in headers)
            if name not in _SECRET_HEADERS
        }


@dataclass
class ComparisonStage:
    """Sets `change`, for `--since`."""

    previous: PreviousCrawl

    def wants(self, draft: Draft) -> bool:
        return True

    async def run(self, draft: Draft) -> None:
        self.previous.compare(draft.info, draft.record)
