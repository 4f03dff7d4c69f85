"""A build folder, answering as a static host would once the folder is published."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote, unquote

from msgspec.structs import replace
from multidict import CIMultiDict, CIMultiDictProxy

from acrawl.base import urls
from acrawl.base.errors import InputError
from acrawl.net.messages import PageRequest, Request, Response

_INDEXES = ("index.html", "index.htm")
_PAGE_TYPES = {".html": "text/html", ".htm": "text/html", ".xhtml": "application/xhtml+xml"}
#: What a browser leaves unescaped in a path, so that a file's URL is spelt as links spell it.
_UNESCAPED = "/!$&'()*+,;=:@[]"


class Folder:
    """Only a file that a walk of the folder found is opened, so no URL or symlink leads out.

    Names are matched exactly, also where the file system ignores case: the host will not.
    """

    def __init__(self, path: Path, base_url: str) -> None:
        self.path = path
        #: It ends in a slash.
        self.base_url = base_url
        self._host, self._base_path = urls.host_of(base_url), urls.path_of(base_url)
        self._root = Path(os.path.realpath(path))
        #: Each file by its path from the root, with forward slashes.
        self._files: set[str] = set()
        self._symlinks: list[str] = []
        self._walk()

    def _walk(self) -> None:
        pending = [""]
        while pending:
            prefix = pending.pop()
            for entry in self._entries(prefix):
                if entry.is_symlink():
                    self._symlinks.append(prefix + entry.name)
                elif entry.is_dir():
                    pending.append(f"{prefix}{entry.name}/")
                elif entry.is_file():
                    self._files.add(prefix + entry.name)

    def _entries(self, prefix: str) -> list[os.DirEntry[str]]:
        try:
            return list(os.scandir(self._root / prefix))
        except OSError as error:
            raise InputError(f"Cannot read {self.path / prefix}: {error.strerror}.") from None

    def page_urls(self) -> Iterator[str]:
        """The URL of each HTML file."""
        return map(self._url_of, sorted(filter(_page_type, [*self._files, *self._symlinks])))

    def is_beside(self, url: str) -> bool:
        """Whether a URL is on the folder's host, but not under its base."""
        return urls.host_of(url) == self._host and self._name_in(url) is None

    def path_of(self, url: str) -> str:
        """The file that a URL in the folder stands for, as the user would type its path."""
        address, mark, fragment = url.partition("#")
        name = self._name_in(address) or ""
        shown = os.path.join(self.path, self._file_for(name) or name)
        return shown.encode(errors="replace").decode() + mark + unquote(fragment)

    def respond(self, request: Request, max_size: int) -> Response | None:
        """None for a URL that is not in the folder."""
        if (name := self._name_in(request.target)) is None:
            return None
        if not isinstance(request, PageRequest):
            return Response(404, error="http")  # its robots.txt and sitemaps have no say
        if request.site.private is None and request.site.host == self._host:
            request.site.private = True  # as a site on this machine is
        return replace(self._answer(request.target, name, max_size), sent_at=time.time())

    def _answer(self, url: str, name: str, max_size: int) -> Response:
        if (file := self._file_for(name)) is None:
            return self._absent(name)
        if not (kind := _page_type(file)):
            return Response(200, content_type="application/octet-stream", skipped="not_html")
        # A page is read under one URL, however its links spell it.
        if (own := self._url_of(file)) != url:
            return Response(301, CIMultiDictProxy(CIMultiDict(Location=own)))
        return self._read(file, kind, max_size)

    def _read(self, file: str, kind: str, max_size: int) -> Response:
        try:
            with open(os.path.join(self._root, self._real_name(file) or ""), "rb") as stream:
                size = os.fstat(stream.fileno()).st_size
                body = stream.read(min(size, max_size))
        except OSError as error:
            return Response(error="body", detail=f"The file cannot be read: {error.strerror}.")
        headers = CIMultiDictProxy(CIMultiDict({"Content-Type": kind}))
        return Response(200, headers, kind, body, len(body), truncated=size > max_size)

    def _absent(self, name: str) -> Response:
        target = self._followed(name)
        if target and not target.is_relative_to(self._root) and os.path.exists(target):
            return Response(error="blocked_address", detail="A symlink leads out of the folder.")
        return Response(404, error="http", detail="There is no such file.")

    def _name_in(self, url: str) -> str | None:
        """The path from the root that a URL names."""
        path = urls.path_of(url).partition("?")[0]
        if urls.host_of(url) != self._host or not f"{path}/".startswith(self._base_path):
            return None
        name = unquote(path[len(self._base_path) :], errors="surrogateescape")
        return re.sub("//+", "/", name).lstrip("/")  # most hosts merge slashes

    def _url_of(self, file: str) -> str:
        folder = file[: file.rfind("/") + 1]
        name = folder if file.endswith(_INDEXES) and self._file_for(folder) == file else file
        return self.base_url + quote(name, _UNESCAPED, errors="surrogateescape")

    def _file_for(self, name: str) -> str | None:
        """`guide` may be that file, `guide.html` or `guide/index.html`, as on most static hosts."""
        if name in self._files:
            return name
        is_folder = not name or name.endswith("/")
        files = [] if is_folder else [name, f"{name}.html"]
        files += [f"{name}{'' if is_folder else '/'}{index}" for index in _INDEXES]
        return next(filter(self._real_name, files), None)

    def _real_name(self, name: str) -> str | None:
        """The walk's name for a file, which symlinks within the folder may give other names."""
        if name in self._files:
            return name
        target = self._followed(name)
        if target is None or not target.is_relative_to(self._root):
            return None
        real = target.relative_to(self._root).as_posix()
        return real if real in self._files else None

    def _followed(self, name: str) -> Path | None:
        """Where symlinks lead a name. An escaped slash must not smuggle in `..`."""
        is_plain = ".." not in name.split("/")
        if not (self._symlinks and is_plain) or "\0" in name or "\\" in name:
            return None
        return Path(os.path.realpath(self._root / name))


def _page_type(name: str) -> str | None:
    return _PAGE_TYPES.get(os.path.splitext(name)[1].lower())
