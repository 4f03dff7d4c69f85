"""How much of a successful response to download, and whether it is a page, document or file."""

import posixpath
import re

from msgspec.structs import replace

from acrawl.base.config import Config
from acrawl.base.extras import INSTALL_DOCUMENTS
from acrawl.base.wording import sized
from acrawl.content import sniffing
from acrawl.content.media_types import reader_of
from acrawl.net.messages import Response

#: Until a compressed body shows that it is a file, so much may be unpacked whatever `max_size` is.
UNDECIDED_SIZE = 10 * 2**20

# The types that servers give a document when they do not know it, or want it saved.
_VAGUE_TYPE = re.compile(r"octet|download|binary|unknown|[/-]zip|pdf|acrobat|rtf|word|excel|office")


class Downloads:
    """A page is cut at `max_size`. A file is of use only whole, so it has a limit of its own."""

    def __init__(self, config: Config) -> None:
        self._page_size, self._file_size = config.max_size, config.max_file_size
        self._reads, self._saves = config.reads_documents, bool(config.save_files or config.warc)
        self._lacks_extra = config.lacks_documents_extra
        self._wants_files = self._reads or self._saves
        #: Crawls in which this is the same pass over the same files.
        self.signature = f"{self._reads} {self._saves} {self._file_size}" * self._wants_files

    def first_limit(self, kind: str | None) -> int:
        """How many bytes to read, judged by the media type alone. 0 passes over the body."""
        if not self._wants_files:
            return self._page_size if _is_text(kind) else 0
        may_be_document = kind in sniffing.DOCUMENT_TYPES or _VAGUE_TYPE.search(kind or "")
        is_wanted = self._saves or may_be_document or _is_text(kind)
        return max(self._page_size, UNDECIDED_SIZE) if is_wanted else 0

    def limit(self, response: Response, url: str, start: bytes) -> int:
        """How many bytes to read of a body that begins so."""
        is_document = self._reads and sniffing.may_be_document(start, _declared(response, url))
        is_undecided = self._reads and len(start) < sniffing.SNIFFED
        if not is_document and _is_page(response, start):
            return max(self._page_size, sniffing.SNIFFED * is_undecided)
        if not (is_document or is_undecided or self._saves):
            return 0
        is_too_large = (response.stated_size or 0) > self._file_size
        return sniffing.SNIFFED if is_too_large else self._file_size

    def sorted_out(self, response: Response, url: str) -> Response:
        """The response as a page, as a document of its true type, or as a file that is skipped."""
        body, declared = response.body or b"", _declared(response, url)
        is_too_large = response.truncated or len(body) > self._file_size
        if self._reads and is_too_large and sniffing.may_be_document(body, declared):
            return replace(self._too_large(response, "It is too large"), error="document")
        if self._reads and (kind := sniffing.document_type(body, declared)):
            return replace(response, content_type=kind, skipped=None, detail=None)
        if _is_page(response, body):
            return cut(response, self._page_size)
        passed = self.passed_over(response, url)
        if self._saves and is_too_large:
            return self._too_large(passed, "It is a file that is too large to save")
        return replace(passed, body=body, size=len(body)) if self._saves else passed

    def passed_over(self, response: Response, url: str) -> Response:
        kind, start = response.content_type, response.body or b""
        detail = f"It is a file of type {kind}."
        if _is_text(kind):
            detail = "It is a binary file, whatever its Content-Type says."
        if self._lacks_extra and (sniffing.is_pdf(start) or _is_document(response, url)):
            detail += f" To read it: {INSTALL_DOCUMENTS}"
        size = response.stated_size
        return replace(
            response, skipped="not_html", detail=detail, body=None, size=size, truncated=False
        )

    def _too_large(self, response: Response, problem: str) -> Response:
        detail = f"{problem}: over the --max-file-size of {sized(self._file_size)}."
        size = response.stated_size
        return replace(response, detail=detail, body=None, size=size, truncated=False)


def _is_text(kind: str | None) -> bool:
    return reader_of(kind) in ("html", "text")


def _is_page(response: Response, start: bytes) -> bool:
    header = response.headers.get("Content-Type", "")
    return _is_text(response.content_type) and not sniffing.is_binary(start, header)


def _is_document(response: Response, url: str) -> bool:
    return _declared(response, url) in sniffing.DOCUMENT_TYPES


def _declared(response: Response, url: str) -> str | None:
    """The media type, or what the URL's extension says where that is vague."""
    kind = response.content_type
    if _is_text(kind) or kind in sniffing.DOCUMENT_TYPES or not _VAGUE_TYPE.search(kind or ""):
        return kind
    return sniffing.TYPE_OF.get(posixpath.splitext(url.partition("?")[0])[1].lower(), kind)


def cut(response: Response, limit: int) -> Response:
    if response.body is None or len(response.body) <= limit:
        return response
    return replace(response, body=response.body[:limit], size=limit, truncated=True)
