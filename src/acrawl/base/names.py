"""File names made from text that a site chose."""

import re
import unicodedata

#: In bytes. File systems allow 255 a name, and Windows 260 characters a path.
MAX_NAME, MAX_PATH = 100, 200

_DEVICE = re.compile(r"(?:con|prn|aux|nul|(?:com|lpt)[\d¹²³])(?=\.|$)", re.IGNORECASE)


def safe_name(name: str) -> str:
    """A name that every system takes and shows as it is, and no program takes for an option."""
    name = "".join(
        char if char in "-.+,=@" or unicodedata.category(char)[0] in "LMN" else "_"
        for char in unicodedata.normalize("NFC", name)
    )
    name = re.sub(r"^[.-]|\.$", "_", clip_bytes(name, MAX_NAME))
    return "_" + name if _DEVICE.match(name) else name


def clip_bytes(text: str, size: int) -> str:
    return text.encode()[:size].decode(errors="ignore")
