"""The folder of `--save-files`, which mirrors the site."""

import hashlib
import mimetypes
import posixpath
import re
from email.message import Message
from pathlib import Path
from urllib.parse import unquote

from acrawl.base import urls
from acrawl.base.errors import OptionError, OutputError
from acrawl.base.files import writing
from acrawl.base.names import MAX_NAME, clip_bytes, safe_name
from acrawl.content.sniffing import DOCUMENT_TYPES, document_type
from acrawl.net.messages import Response

# A script's extension says nothing about the file that it sends.
_EXTENSION = re.compile(r"(?:\.tar)?\.(?!php|aspx?$|ashx|jsp|cgi|html?$)[a-z0-9]{1,8}$", re.I)


class SavedFiles:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OptionError("save_files", f"cannot use {folder}: {error.strerror}") from None

    def save(self, url: str, response: Response) -> str:
        """Write the body, and return its path inside the folder. Raises OutputError."""
        name = path_for(url, response)
        path = self._folder / name
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
        with writing(path, overwrite=True) as file:
            file.write(response.body or b"")
        return name


def path_for(url: str, response: Response) -> str:
    """A hash of the URL in the name keeps two URLs apart, in any run and on any file system."""
    *folders, name = map(unquote, urls.path_of(url).partition("?")[0].split("/"))
    name = _offered_name(response) or name
    found = _EXTENSION.search(name)
    stem = name[: found.start()] if found else posixpath.splitext(name)[0]
    mark = hashlib.sha256(url.encode()).hexdigest()[:12]
    # No folder but the host's has a dot, so none has the name of a file.
    inner = [safe_name(folder.replace(".", "_")) for folder in folders if folder]
    host = safe_name(urls.host_of(url))
    while len("/".join([host, *inner]).encode()) > MAX_NAME:
        inner.pop()
    stem = safe_name(clip_bytes(stem, 70)) or "index"
    return "/".join([host, *inner, f"{stem}-{mark}{_extension(response, found)}"])


def _offered_name(response: Response) -> str | None:
    message = Message()
    message["Content-Disposition"] = response.header("Content-Disposition") or ""
    try:
        return re.split(r"[/\\]", message.get_filename(""))[-1]
    except (ValueError, TypeError):  # a name in a character set that makes no sense
        return None


def _extension(response: Response, named: re.Match[str] | None) -> str:
    """A document has the extension of what it is, whatever it is called."""
    if kind := document_type(response.body or b"", None):
        return DOCUMENT_TYPES[kind]
    if named:
        return named[0].lower()
    is_typed = response.content_type not in ("text/html", "text/plain")
    return (is_typed and mimetypes.guess_extension(response.content_type or "")) or ".bin"
