"""Grouping a host's URLs by their form: the folders of the path, and the names of the query."""

import re
from collections.abc import Container, Iterable
from functools import lru_cache
from typing import Literal, NamedTuple
from urllib.parse import unquote_plus

from acrawl.base import urls
from acrawl.frontier.learning.memory import Facts, Memory

#: A folder's first so many names stand for themselves in a pattern, and the others become `*`.
NAMED_FOLDERS = 16
#: A URL is *far* once so many pages in a row with nothing new have led to it. That takes few for a
#: date, and many for a path of its own: a run of dull pages is no sign that it has no end.
FAR_DATE, FAR_ITEM, FAR_PAGE = 2, 16, 48
#: A path has run away if it repeats a name, or is so much deeper than any page with content.
RUNAWAY_DEPTH = 4
#: An id is a version's once it has been seen with so many different pages.
VERSIONED_PAGES = 3

_NUMBER = re.compile(r"\d+")
_PAGE_TWO = re.compile(r"/?[?&;/][\w-]+[=/]2/?")
_FURTHER_PAGE = re.compile(r"(/.+)/[^/]+/[a-z]+/\d+/?")
_DATE = re.compile(
    r"(?<!\d)(?:(?:19|2[01])\d\d(?:\d{4}|\d\d|[-/]W?\d\d?|[-/][a-z]{3})|1\d{9})(?!\d)"
    r"|=(?:\d\d?[-./]){1,2}(?:19|2[01])\d\d|=(?:19|2[01])\d\d&|&\w+=(?:19|2[01])\d\d\b"
)
_TAB = re.compile(r"[a-z_]+")
_SEPARATOR = re.compile(r"[&;]")
_COMMIT_ID = re.compile(r"\b(?:[0-9a-f]{40}|[0-9a-f]{64})\b")
# What may be a session's or a version's id: a long run of letters and digits, or such a value.
_OPAQUE_RUN = re.compile(
    r"\b(?:[0-9a-f]{16,}\b|(?=[A-Za-z0-9]{20})(?:[A-Za-z]*+\d++){3}[A-Za-z0-9]*+)"
)
_OPAQUE_VALUE = re.compile(r"(?=[A-Za-z-]*+\d)[A-Za-z0-9-]{8,}|[A-Za-z]{20,}")

#: `page` has a path of its own, and `twin` one that ends like another. `item` has a value that few
#: URLs have, as `?id=17` does. `view` only combines values that many have, as sort orders and
#: facets do. `repeat` differs from a known URL only in an opaque id, `version` in a commit's id.
Kind = Literal["page", "twin", "item", "view", "repeat", "version"]


class Pattern(NamedTuple):
    kind: Kind
    #: For a person, such as `/tag/*/` or `*?order&sort`.
    text: str
    is_far: bool = False


def may_vary(url: str) -> bool:
    """Whether a URL has parameters or an opaque id, and so may be one of many for a page."""
    return "?" in url or ";" in url or _OPAQUE_RUN.search(url) is not None


def has_commit_id(url: str) -> bool:
    return _COMMIT_ID.search(url) is not None


def parameters_of(url: str) -> tuple[str, list[tuple[str, str]]]:
    """The path, and the names and values of the query and of any `;name=value` in the path."""
    path, _, query = urls.path_of(url).partition("?")
    path, _, in_path = path.partition(";")
    pairs = (pair.partition("=") for pair in _SEPARATOR.split(f"{in_path}&{query}") if pair)
    return path, [(name, value) if has_value else ("", name) for name, has_value, value in pairs]


def names_in(url: str) -> list[str]:
    """What a URL may be about: its parameters' values or, with none, the last name of its path."""
    path, parameters = parameters_of(url)
    names = [value for _, value in parameters] or [path.rstrip("/").rpartition("/")[2]]
    return [unquote_plus(name).replace("_", " ") for name in names if name and not name.isdigit()]


def next_pages(url: str, links: Iterable[str]) -> list[str]:
    """The links that go on with a pager: `url` with one number raised, or with a page 2 added."""
    form, numbers = _NUMBER.split(url), _NUMBER.findall(url)
    start = url.rstrip("/")

    def is_next(link: str) -> bool:
        if _NUMBER.split(link) != form:
            return link.startswith(start) and bool(_PAGE_TWO.fullmatch(link, len(start)))
        changes = [(a, b) for a, b in zip(numbers, _NUMBER.findall(link), strict=True) if a != b]
        return len(changes) == 1 and float(changes[0][0]) < float(changes[0][1])

    return [link for link in links if is_next(link)]


class Classifier:
    """Gives each new URL of one host its pattern. The answer depends on the URLs before it."""

    def __init__(self, memory: Memory, host: str, seen: Container[str]) -> None:
        #: The most slashes in the URL of a page with content.
        self.deepest = 0
        self._seen = seen
        self._bases = Facts(memory, host, "bases")
        self._uses = Facts(memory, host, "uses")
        #: The parameters that have had a value other than a plain word.
        self._open_parameters = Facts(memory, host, "open parameters")
        #: Those that have had a commit's id. Any other value of theirs is a branch.
        self._commit_parameters = Facts(memory, host, "commit parameters")
        #: Each folder's pattern to the names that stand for themselves in it.
        self._names: dict[str, set[str]] = {}
        self._folder = lru_cache(maxsize=NAMED_FOLDERS**2)(self._folder_pattern)
        self._has_versions = False

    def page_pattern(self, url: str, distance: int = 0) -> Pattern:
        """The pattern of a URL without parameters."""
        path = urls.path_of(url).partition("?")[0]
        if distance > 1 and self._has_run_away(path):
            return Pattern("page", "/**", True)  # paths that multiply have a new form at each step
        folder, _, name = path.rstrip("/").rpartition("/")
        prefix = name[: name.find(":") + 1]
        ending = "/" if path.endswith("/") else _extension(name)
        return Pattern(
            "page", f"{self._folder(folder)}/{prefix}*{ending}", _is_far(url, distance, FAR_PAGE)
        )

    def _has_run_away(self, path: str) -> bool:
        names, depth = [n for n in path.split("/") if n and not n.isdigit()], path.count("/") + 2
        repeats = depth > self.deepest and len(set(names)) < len(names)
        return repeats or depth > self.deepest + RUNAWAY_DEPTH

    def pager_pattern(self, url: str, distance: int) -> Pattern | None:
        """One pattern for the further pages of all lists in a folder, such as `/tag/tea/page/2`."""
        found = _FURTHER_PAGE.fullmatch(path := urls.path_of(url))
        if not found or (distance > 1 and self._has_run_away(path)):
            return None
        text = f"{self._folder(found[1])}/*/*/#"
        return Pattern("page", text, _is_far(url, distance, FAR_PAGE))

    def twin_pattern(self, url: str) -> Pattern | None:
        """The pattern of a path that ends as a known one does, as `/log/a/b` and `/tree/a/b`."""
        *start, folder, name = urls.path_of(url).split("/")
        if len(start) < 2 or not name or self._bases.add((folder, name)):
            return None
        return Pattern("twin", self._folder("/".join(start[:3])) + "/**")

    def pattern(self, url: str, distance: int, parent: str, parent_kind: Kind) -> Pattern:
        """The pattern of a URL that `may_vary`. `parent` first linked to it."""
        path, parameters = parameters_of(url)
        in_repository = self._kind_in_repository(path, parameters) if self._has_versions else None
        kind = in_repository or self._kind(url, path, parameters)
        names = "&".join(sorted({self._parameter(*pair) for pair in parameters}))
        if kind == "version":
            return Pattern(kind, "*COMMIT*")
        may_be_facet = distance and not in_repository
        if may_be_facet and (kind == parent_kind == "view" or _refines(path, parameters, parent)):
            return Pattern("view", "*?*", True)  # facets have a new set of names at each step
        if kind in ("view", "repeat"):
            return Pattern(kind, f"*{_extension(path)}?{names}".rstrip("?"))
        text = f"{self._folder(path)}?{names}".rstrip("?")
        return Pattern(kind, text, _is_far(url, distance, FAR_ITEM))

    def _parameter(self, name: str, value: str) -> str:
        """Its name, with its value where that picks one of a repository's tabs, as `a=log` does."""
        name = _NUMBER.sub("#", name)
        if not _TAB.fullmatch(value):
            self._open_parameters.add(name)
        if not self._has_versions or name in self._open_parameters:
            return name
        return f"{name}={self._name('?' + name, value)}"

    def _kind(self, url: str, path: str, parameters: list[tuple[str, str]]) -> Kind:
        origin = urls.origin_of(url)
        lasting = [pair for pair in parameters if not _OPAQUE_VALUE.fullmatch(pair[1])]
        lasting_path = _OPAQUE_RUN.sub("", path)
        base = origin + lasting_path + "?" * bool(lasting) + "&".join(map("=".join, lasting))
        is_new_path = self._bases.add(lasting_path) and origin + lasting_path not in self._seen
        uses = [self._count_use(pair, VERSIONED_PAGES) for pair in parameters]
        if len(lasting) == len(parameters) and lasting_path == path:
            is_view = all(count == VERSIONED_PAGES for count in uses)
            return "page" if is_new_path else "view" if is_view else "item"
        commit = _COMMIT_ID.search(url)
        if commit and self._bases.add((commit[0], base)):
            self._has_versions |= self._count_use(commit[0], VERSIONED_PAGES) == VERSIONED_PAGES
        if self._bases.add(base) and base not in self._seen:
            return "page" if is_new_path else "item"
        return "version" if commit and self._has_versions else "repeat"

    def _kind_in_repository(self, path: str, parameters: list[tuple[str, str]]) -> Kind | None:
        """A page is an item on the first branch that it is met on, and a version on any other."""
        commits = [name for name, value in parameters if _COMMIT_ID.fullmatch(value)]
        for name in commits:
            self._commit_parameters.add(name)
        rest = frozenset(pair for pair in parameters if pair[0] not in self._commit_parameters)
        if len(commits) > 1:
            return "version"  # a comparison of two commits, or a file as of one
        if len(rest) + len(commits) == len(parameters):  # it names no branch
            return "version" if commits and (path, rest) in self._bases else None
        return "item" if self._bases.add((path, rest)) else "version"

    def _count_use(self, thing: object, most: int) -> int:
        """How often it has been met, this time included, up to `most`."""
        return next((count for count in range(1, most) if self._uses.add((thing, count))), most)

    def _folder_pattern(self, path: str) -> str:
        pattern = ""
        for name in path.split("/")[1:]:
            pattern += "/" + self._name(pattern, name)
        return pattern

    def _name(self, folder: str, name: str) -> str:
        if name.isdigit() or _OPAQUE_RUN.search(name):
            return "#"
        if len(self._names) < NAMED_FOLDERS**2:
            self._names.setdefault(folder, set())
        names = self._names.get(folder)
        if names is not None and len(names) < NAMED_FOLDERS:
            names.add(name)
        return name if names and name in names else "*"


def _is_far(url: str, distance: int, far: int) -> bool:
    return distance >= far or (distance >= FAR_DATE and bool(_DATE.search(urls.path_of(url))))


def _refines(path: str, parameters: list[tuple[str, str]], parent: str) -> bool:
    """Whether a URL is its parent's with more parameters, or in another format."""
    parent_path, kept = parameters_of(parent)
    is_same_page = path.removesuffix(_extension(path)) == parent_path or path == parent_path
    return is_same_page and bool(kept) and set(kept) <= set(parameters)


def _extension(name: str) -> str:
    _, dot, extension = name.rpartition(".")
    return dot + extension if dot and extension.isalpha() and len(extension) <= 5 else ""
