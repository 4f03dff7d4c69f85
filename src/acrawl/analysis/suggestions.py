"""What to exclude from the next crawl, and which URLs are alike enough to share a handler."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from typing import TypedDict

from acrawl.analysis.linkgraph import Node, host_of
from acrawl.base import urls
from acrawl.base.page import Page
from acrawl.base.wording import clipped, counted
from acrawl.sitemap import SiteMap

#: A link is navigation when more than this percentage of its host's pages have it.
NAVIGATION_PERCENT = 70
#: On a host with fewer pages, every link would be.
MIN_PAGES = 4
#: How many prefixes, and how many patterns, are suggested.
TOP = 15

_MAX_SEGMENTS = 8
_IDENTIFIER = re.compile(r"[\d_-]+|(?=.*\d)[\da-f-]{8,}", re.IGNORECASE)
_EXTENSION = re.compile(r"\.[a-z][a-z\d]{1,4}$", re.IGNORECASE)
_QUERY_VALUE = re.compile(r"=[^&]*")


class Navigation(TypedDict):
    url: str
    title: str | None
    #: The line for `--exclude-from`.
    pattern: str
    #: How many pages link to it, and what share of its host's pages that is.
    pages: int
    share: float
    #: How many URLs the site tree has under it. Excluding it may lose them.
    below: int


class Group(TypedDict):
    #: A glob for `--exclude`, `--include` or a handler.
    pattern: str
    #: How many of the crawl's pages it matches.
    pages: int
    example: str


class Summary(TypedDict):
    navigation: list[Navigation]
    #: How many pages links lead to, now and with the navigation excluded.
    reachable: int
    reachable_without_navigation: int
    prefixes: list[Group]
    patterns: list[Group]


class Suggestions:
    """Suggestions for the pages that are added, or that are in `site`."""

    def __init__(self, site: SiteMap | None = None) -> None:
        self.site = SiteMap(headings=False) if site is None else site

    def add(self, page: Page) -> None:
        self.site.add(page)

    def navigation(self) -> list[Navigation]:
        """The URLs that most pages of their own host link to."""
        by_host = defaultdict(list)
        for page in self.site.pages:
            by_host[page.host].append(page)
        hosts = [pages for pages in by_host.values() if len(pages) >= MIN_PAGES]
        below = {r.url: r.below for r in self.site.walk() if r.parent and r.below}
        found = [link for pages in hosts for link in self._navigation_of(pages, below)]
        return sorted(found, key=lambda link: (-link["pages"], link["url"]))

    def _navigation_of(self, pages: list[Node], below: dict[str, int]) -> Iterator[Navigation]:
        counts = Counter(chain.from_iterable(page.links for page in pages))
        for number, count in counts.items():
            url = self.site.urls[number]
            if 100 * count > NAVIGATION_PERCENT * len(pages) and host_of(url) == pages[0].host:
                target = self.site.targets.get(number)
                yield Navigation(
                    url=url,
                    title=self.site.content(target).title if target else None,
                    pattern=f"re:^{re.escape(url)}$" if "*" in url else url,
                    pages=count,
                    share=round(count / len(pages), 3),
                    below=below.get(url, 0),
                )

    def prefixes(self) -> list[Group]:
        """The folders, up to three deep, that hold the most pages."""
        counts: Counter[str] = Counter()
        examples: dict[str, str] = {}
        for page in self.site.pages:
            folder = "/"
            for name in page.path.partition("?")[0].split("/")[1:-1][:3]:
                counts[folder := f"{folder}{name}/"] += 1
                # A folder's own index is the one page in it that is unlike the rest.
                if examples.get(folder, folder).endswith(folder):
                    examples[folder] = page.final_url
        for folder, count in sorted(counts.items()):
            # A folder that holds nothing but one subfolder says less than that subfolder.
            if counts.get(outer := folder[:-1].rpartition("/")[0] + "/") == count:
                del counts[outer]
        return [Group(pattern=f"{f}*", pages=n, example=examples[f]) for f, n in _top(counts)]

    def patterns(self) -> list[Group]:
        """The commonest shapes of URL, with `*` for what varies."""
        every = [
            url for page in self.site.pages if (url := urls.normalize(page.final_url, routes=True))
        ]
        shapes = _with_wider(Counter(_shapes([urls.path_of(url) for url in every])))
        groups = []
        for shape, count in _top(Counter({s: n for s, n in shapes.items() if "*" in s})):
            matched = list(filter(urls.matcher([shape]), every))
            # A `*` also matches a slash. A glob that mostly takes in other shapes is no use.
            if count <= len(matched) < 2 * count and shape != "/*":
                groups.append(Group(pattern=shape, pages=len(matched), example=matched[-1]))
        return sorted(groups, key=lambda group: -group["pages"])

    def summary(self) -> Summary:
        navigation = self.navigation()
        return Summary(
            navigation=navigation,
            reachable=self.site.reachable(()),
            reachable_without_navigation=self.site.reachable([n["url"] for n in navigation]),
            prefixes=self.prefixes(),
            patterns=self.patterns(),
        )

    def brief(self, as_shares: bool = False) -> list[str]:
        """Up to three lines for a terminal. Of a sample, shares say more than counts."""
        total = len(self.site.pages) if as_shares else None
        prefixes = self.prefixes()
        named = {group["pattern"] for group in prefixes[:3]}
        patterns = [group for group in self.patterns() if group["pattern"] not in named]
        listed = {
            f"Navigation, on over {NAVIGATION_PERCENT}% of pages": [
                clipped(urls.path_of(urls.normalize(link["url"], routes=True) or ""), 40)
                for link in self.navigation()
            ],
            "Sections": [_with_size(group, total) for group in prefixes],
            "URL patterns": [_with_size(group, total) for group in patterns],
        }
        return [f"{label}: {_first_few(items)}" for label, items in listed.items() if items]


def exclude_file(summary: Summary) -> str:
    """The navigation as a file for `--exclude-from`, with the other patterns commented out."""
    groups = {g["pattern"]: g["pages"] for g in (*summary["prefixes"], *summary["patterns"])}
    lines = [
        f"# Navigation: linked from more than {NAVIGATION_PERCENT}% of pages. With all of it "
        f"excluded, links lead to {summary['reachable_without_navigation']:,} of "
        f"{counted(summary['reachable'], 'page')}.",
    ]
    for link in sorted(summary["navigation"], key=lambda link: link["below"]):
        if link["below"]:
            lines += ["", f"# This one is the way to {counted(link['below'], 'URL')}:"]
        lines.append(link["pattern"])
    for pattern, pages in groups.items():
        lines += ["", f"# To leave out {counted(pages, 'page')}, uncomment:", f"# {pattern}"]
    return "\n".join(lines) + "\n"


def _top(counts: Counter[str]) -> list[tuple[str, int]]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    return [(name, count) for name, count in ranked[:TOP] if count > 1]


def _shapes(paths: list[str]) -> list[str]:
    """Each path with `*` for the segments and query values that vary among its like."""
    split = [path.partition("?")[0].split("/", _MAX_SEGMENTS)[1:] for path in paths]
    shapes = [""] * len(paths)
    for level in range(_MAX_SEGMENTS):
        siblings = defaultdict(list)
        for index, segments in enumerate(split):
            if level < len(segments):
                siblings[shapes[index], level + 1 == len(segments)].append(index)
        for (shape, _), members in siblings.items():
            names = Counter(split[index][level] for index in members)
            general = {name: f"{shape}/{_general(name, names, len(members))}" for name in names}
            for index in members:
                shapes[index] = general[split[index][level]]
    return [shape + _general_query(path) for shape, path in zip(shapes, paths, strict=True)]


def _with_wider(shapes: Counter[str]) -> Counter[str]:
    """Adds `/shop/*/*.html` where there are `/shop/a/*.html` and at least two more like it."""
    variants = defaultdict(list)
    for shape in (shape for shape in shapes if "*" in shape):
        names = shape.split("/", _MAX_SEGMENTS)
        for at, name in enumerate(names):
            others = names[:at] + names[at + 1 :]
            if name and "*" not in name and any(other and "*" not in other for other in others):
                wider = [*names[:at], "*" + name[len(_EXTENSION.sub("", name)) :], *names[at + 1 :]]
                variants["/".join(wider)].append(shapes[shape])
    return shapes + Counter({wide: sum(ns) for wide, ns in variants.items() if len(ns) >= 3})


def _general(name: str, names: Counter[str], total: int) -> str:
    """A segment, or `*` where it looks like a value: an identifier, or one name among many."""
    stem = _EXTENSION.sub("", name)
    one_of_many = (len(names) >= 3 and names[name] == 1) or (
        len(names) >= 20 and names[name] < total / 10
    )
    varies = stem and (one_of_many or _IDENTIFIER.fullmatch(stem))
    return "*" + name[len(stem) :] if varies else name


def _general_query(path: str) -> str:
    _, mark, query = path.partition("?")
    return mark + _QUERY_VALUE.sub("=*", query) if "=" in query else mark and "?*"


def _with_size(group: Group, total: int | None) -> str:
    size = f"{group['pages'] / total:.0%}" if total else f"{group['pages']:,}"
    return f"{clipped(group['pattern'], 40)} ({size})"


def _first_few(items: list[str]) -> str:
    return ", ".join(items[:3]) + f" and {len(items) - 3:,} more" * (len(items) > 3)
