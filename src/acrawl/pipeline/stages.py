"""The smaller stages of the pipeline. Rendering, handlers and the model have their own modules."""

import asyncio
from dataclasses import dataclass

from acrawl.content.sniffing import DOCUMENT_TYPES
from acrawl.net.messages import header_text
from acrawl.pipeline.draft import Draft
from acrawl.storage.saved_files import SavedFiles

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


class TimingStage:
    """Fills in the `timing` part."""

    def wants(self, draft: Draft) -> bool:
        return draft.info.elapsed_ms is not None

    async def run(self, draft: Draft) -> None:
        # A redirect that was not followed is the last thing that was requested.
        answer = draft.response if draft.response.sent_at else draft.request.last_redirect
        if answer and answer.stopwatch:
            draft.record["timing"] = answer.stopwatch.timing()


@dataclass
class SaveFilesStage:
    """Keeps each file before its line is written, so that no line names one that is missing."""

    files: SavedFiles

    def wants(self, draft: Draft) -> bool:
        response = draft.response
        is_file = response.skipped == "not_html" or response.content_type in DOCUMENT_TYPES
        has_body = response.body is not None and not response.error
        return is_file and has_body and draft.info.skipped != "duplicate"

    async def run(self, draft: Draft) -> None:
        url, response = draft.info.final_url, draft.response
        draft.record["saved_as"] = await asyncio.to_thread(self.files.save, url, response)
