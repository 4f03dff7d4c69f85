"""Telling what a body is by its bytes, whatever its Content-Type says."""

import re

#: So many bytes at the start of a body tell whether it is binary.
SNIFFED = 512
GZIP_MAGIC = b"\x1f\x8b"
_ZIP_MAGIC = b"PK\x03\x04"
#: Starts a file of Office before 2007, and any Office file that has a password.
_OLE_MAGIC = b"\xd0\xcf\x11\xe0"
_FILE_MAGIC = (b"%PDF-", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", _ZIP_MAGIC, GZIP_MAGIC)

PDF, RTF = "application/pdf", "application/rtf"
_OOXML = "application/vnd.openxmlformats-officedocument."
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument."
#: The media types of the documents that can be read, each with its file extension.
DOCUMENT_TYPES = {
    PDF: ".pdf",
    RTF: ".rtf",
    _OOXML + "wordprocessingml.document": ".docx",
    _OOXML + "presentationml.presentation": ".pptx",
    _OOXML + "spreadsheetml.sheet": ".xlsx",
    _OPEN_DOCUMENT + "text": ".odt",
    _OPEN_DOCUMENT + "presentation": ".odp",
    _OPEN_DOCUMENT + "spreadsheet": ".ods",
    "application/epub+zip": ".epub",
    "application/msword": ".doc",
    "application/vnd.ms-powerpoint": ".ppt",
    "application/vnd.ms-excel": ".xls",
}
TYPE_OF = {extension: kind for kind, extension in DOCUMENT_TYPES.items()}
#: Servers also give these types to CSV and HTML, so that a browser hands them to Office.
_OLE_TYPES = [TYPE_OF[extension] for extension in (".doc", ".ppt", ".xls")]
_MAIN_PARTS = {b"word/document": ".docx", b"ppt/presentation": ".pptx", b"xl/workbook": ".xlsx"}
# The name of a zip file's first member starts at byte 30.
_FIRST_MEMBER = re.compile(
    rb"mimetype|\[Content_Types]|(?:_rels|docProps|customXml|word|ppt|xl|META-INF(?!/(?:PK|MANI)))/"
)
# A script that sends a PDF may put blank lines or a byte order mark before it.
_PDF_START = re.compile(rb"[\xef\xbb\xbf\s]{0,400}%PDF-")


def is_binary(start: bytes, content_type: str) -> bool:
    """Whether a body that claims to be text begins as a file does."""
    if start.startswith(_FILE_MAGIC):
        return True
    if start.find(0, 0, SNIFFED) < 0 or start.lstrip().startswith((b"<", b"\xff\xfe", b"\xfe\xff")):
        return False
    return "utf-16" not in content_type.lower()


def is_pdf(start: bytes) -> bool:
    return _PDF_START.match(start) is not None


def may_be_document(start: bytes, declared: str | None) -> bool:
    """Whether a body that begins so is worth downloading as a document."""
    is_package = start.startswith(_ZIP_MAGIC) and _FIRST_MEMBER.match(start, 30)
    return bool(is_package or document_type(start[:SNIFFED], declared))


def document_type(body: bytes, declared: str | None) -> str | None:
    """The media type of a document, or None for any other body."""
    if is_pdf(body):
        return PDF
    if body.startswith(b"{\\rtf"):
        return RTF
    if body.startswith(_ZIP_MAGIC) and (kind := _package_type(body)):
        return kind
    if declared in _OLE_TYPES and not body.startswith((_OLE_MAGIC, _ZIP_MAGIC)):
        return None
    return declared if declared in DOCUMENT_TYPES else None


def _package_type(body: bytes) -> str | None:
    if body.startswith(b"mimetype", 30):  # its content is not compressed
        return next((kind for kind in DOCUMENT_TYPES if kind.encode() in body[:SNIFFED]), None)
    names = body[-(2**20) :]  # a zip file ends with the list of its members
    if b"[Content_Types].xml" not in names:
        return None
    found = max(_MAIN_PARTS, key=names.rfind)
    return TYPE_OF[_MAIN_PARTS[found]] if found in names else None
