"""The reader for a document, chosen by its content. Its Content-Type and name may be wrong."""

import re

import anydoc

from acrawl.content.documents.converted import DAMAGED, Converted, UnreadableError
from acrawl.content.documents.office import read_office
from acrawl.content.sniffing import is_pdf

# What programs put for a title when the author gave none.
_NO_TITLE = re.compile(
    r"untitled.*|(?:microsoft )?(?:word|powerpoint)(?: - .*| presentation| document)|slide 1"
    r"|.*\.(?:docx?|pptx?|xlsx?|odt|rtf|pdf|dvi|tex|indd|qxd|ps|txt|html?)|about:blank",
    re.IGNORECASE,
)


def convert(body: bytes) -> Converted:
    """Raises UnreadableError."""
    if is_pdf(body):
        from acrawl.content.documents.pdf.reader import read_pdf

        converted = read_pdf(body)
    elif (kind := anydoc.format_from_bytes(body)) == "pdf":
        raise UnreadableError(DAMAGED)
    else:
        converted = read_office(body, kind)
    title = " ".join((converted.title or "").split())
    converted.title = title if title and not _NO_TITLE.fullmatch(title) else None
    converted.author = " ".join((converted.author or "").split()) or None
    return converted
