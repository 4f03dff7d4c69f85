"""Telling a file from text by its first bytes."""

#: So many bytes at the start of a body tell whether it is binary.
SNIFFED = 512
GZIP_MAGIC = b"\x1f\x8b"
_FILE_MAGIC = (b"%PDF-", b"\x89PNG", b"GIF8", b"\xff\xd8\xff", b"PK\x03\x04", GZIP_MAGIC)


def is_binary(start: bytes, content_type: str) -> bool:
    """Whether a body that claims to be text begins as a file does."""
    if start.startswith(_FILE_MAGIC):
        return True
    if start.find(0, 0, SNIFFED) < 0 or start.lstrip().startswith((b"<", b"\xff\xfe", b"\xfe\xff")):
        return False
    return "utf-16" not in content_type.lower()


def is_pdf(start: bytes) -> bool:
    """A script that sends a PDF may put blank lines or a byte order mark before it."""
    return start[:SNIFFED].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"%PDF-")
