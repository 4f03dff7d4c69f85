"""The history that a Git front end shows: pages as of a commit, and lists of commits.

A hash in a URL may as well name a page or a session, so each rule first needs proof of commits.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from acrawl.base import urls
from acrawl.content.views import parameters

#: A page is a log if it links to so many commits by their messages and has little else, or to so
#: many more whatever else it has.
LOG_ENTRIES, LONG_LOG_ENTRIES = 10, 40

_HASH = re.compile(r"\b[0-9a-f]{40}(?:[0-9a-f]{24})?\b")
_HASH_IN_PATH = re.compile(rf"(.*/)[^/]+/({_HASH.pattern})(?=/|$)")
_LINK = re.compile(r"\[((?:[^\[\]\\\n]|\\.)*)\]\((https?://[^\s)]*)(?: \"(?:[^\"\\\n]|\\.)*\")?\)")
#: What may be a file's name or path. A shorter word is too likely to be one by chance.
_NAME = re.compile(r"'([^']+)'|([\w./-]{4,})")
_WORD = re.compile(r"\w")

TextOf = Callable[[str], str]


class _Hash(NamedTuple):
    #: Where it stands: a parameter's name, or the repository's folder for one in the path.
    slot: str
    value: str


def old_revisions(pages: Sequence[str], text_of: TextOf) -> list[str]:
    """Those of a host's URLs that ask for something as of a commit.

    A hash is a commit's where it is asked of several pages that the crawl also has as they are
    now, and some page shows it as text.
    """
    hashes = {url: found for url in pages if (found := _hashes(url))}
    slots = {slot for found in hashes.values() for slot, _ in found}
    # Beside a branch's name, a hash is that of the file or folder as it is now.
    pinned = {url: found for url, found in hashes.items() if not _names_branch(url, slots)}
    if not pinned:
        return []
    current = {key for url in pages if url not in pinned for key in _spellings(url, slots)}
    asked = {(_page(url, slots), each) for url, found in pinned.items() for each in found}
    uses = Counter(each for page, each in asked if page in current)
    of_commits = {each.slot for each, count in uses.items() if count > 1}
    revisions = [url for url in pinned if any(each.slot in of_commits for each in pinned[url])]
    return revisions if any(_shows(text_of(url), pinned[url]) for url in revisions) else []


def _hashes(url: str) -> list[_Hash]:
    if not _HASH.search(url):
        return []
    found = [_Hash(*pair) for pair in parameters(url).items() if _HASH.fullmatch(pair[1])]
    in_path = _HASH_IN_PATH.match(url.partition("?")[0])
    return [*found, _Hash(in_path[1], in_path[2])] if in_path else found


def _names_branch(url: str, slots: set[str]) -> bool:
    return any(
        name in slots and value and not _HASH.fullmatch(value)
        for name, value in parameters(url).items()
    )


def _page(url: str, slots: set[str]) -> str:
    """What a URL asks for, whatever the commit."""
    rest = sorted(pair for pair in parameters(url).items() if pair[0] not in slots)
    return f"{_HASH.sub('*', url.partition('?')[0]).rstrip('/')} {rest}"


def _spellings(url: str, slots: set[str]) -> Iterator[str]:
    """The page that a URL without a commit asks for, also with any one folder as its branch."""
    path, space, rest = _page(url, slots).partition(" ")
    names = path.split("/")
    yield path + space + rest
    for at in range(4, len(names)):
        if "/".join(names[: at - 1]) + "/" in slots:
            yield "/".join([*names[:at], "*", *names[at + 1 :]]) + space + rest


def _shows(markdown: str, hashes: list[_Hash]) -> bool:
    return any(re.search(f"(?<![=/]){value}", markdown) for _, value in hashes)


def is_log_of_branch(url: str, markdown: str) -> bool:
    """Whether a page lists commits in a folder that also holds the branch in its own URL."""
    commits = _commits(markdown, url)
    if len(commits) < LOG_ENTRIES:
        return False
    around = _HASH.split(min(commits))
    branches = {name.join(around) for name in url.split("/")[3:] if name}
    return any(target in branches for _, target in _LINK.findall(markdown))


def logs(pages: Sequence[str], text_of: TextOf) -> list[str]:
    """Those of a Git front end's HTML pages that list commits, or are empty tabs beside a list.

    Unless it is a long list, a page is one only if a page that is kept has each of its other
    lines. So a file stays though it names its last commit.
    """
    commits = {url: len(_commits(text_of(url), url)) for url in pages}
    found, seen, tabs = [], set[int](), dict[str, set[int]]()
    for url in sorted(commits, key=commits.__getitem__):
        markdown = text_of(url)
        if _is_log(markdown, url, commits[url]):
            found.append(url)
        elif not (lines := _other_lines(markdown, url)) <= seen:
            seen |= lines
        elif commits[url]:
            found.append(url)
        else:
            tabs[url] = {hash(target) for _, target in _LINK.findall(markdown)}
    listed = set(map(hash, found))
    return found + [url for url, links in tabs.items() if not listed.isdisjoint(links)]


def _commits(markdown: str, url: str) -> set[str]:
    """The links to a hash on the same site whose text is a message, and not the hash itself."""
    site, links = urls.origin_of(url) + "/", _LINK.findall(markdown)
    return {link for text, link in links if " " in text and link.startswith(site) and _hashes(link)}


def _is_log(markdown: str, url: str, commits: int) -> bool:
    if not LOG_ENTRIES <= commits < LONG_LOG_ENTRIES:
        return commits >= LONG_LOG_ENTRIES
    sizes = Counter[bool]()
    for line in markdown.splitlines():
        sizes[bool(_commits(line, url))] += len(_LINK.sub(r"\1", line))
    return sizes[True] > sizes[False]


def _other_lines(markdown: str, url: str) -> set[int]:
    """The lines that name no commit, less their links and their echoes of the page's path."""
    path, found = unquote(url.partition("?")[0]), set()
    for line in markdown.splitlines():
        rest = _LINK.sub("", line).replace("\\", "")
        own = _NAME.sub(lambda m: "" if path.endswith("/" + (m[1] or m[2])) else m[0], rest)
        if _WORD.search(own) and not _commits(line, url):
            found.add(hash(own))
    return found
