"""The site tree: every line of a crawl once, under a page that links to it by a shortest path."""

from __future__ import annotations

import itertools
import re
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import Any, Literal, get_args

from acrawl.analysis import sitemap_formats as formats
from acrawl.analysis.linkgraph import LinkGraph, Node
from acrawl.analysis.resources import Resource, walk
from acrawl.base.errors import InputError

Format = Literal["tree", "json", "flat", "xml"]
FORMATS: tuple[Format, ...] = get_args(Format)

_PAGE_ENDING = re.compile(r"/?(?:index)?(?:\.\w{2,5})?$")


class SiteMap(LinkGraph):
    """The structure of a crawl. Make one with `from_pages`, or `add` pages as they come."""

    @cached_property
    def roots(self) -> list[Resource]:
        """The top of the tree: a resource for each seed."""
        return _Growth(self).whole_tree()

    def walk(self, depth: int | None = None) -> Iterator[Resource]:
        """Every resource down to `depth`, each before those under it."""
        return walk(self.roots, depth)

    def reachable(self, without: Collection[str]) -> int:
        """How many pages links lead to from the seeds, if none to these URLs is followed."""
        return sum(node.outcome == "page" for node in self.reached(without))

    def reached(self, without: Collection[str] = ()) -> set[Node]:
        """The lines that links lead to from the seeds."""
        seen = {self.ids[url] for url in without if url in self.ids}
        starts = (r for r in self.walk(1) if not r.parent or r.parent.content.outcome == "file")
        reached = level = {start.content for start in starts if start.linked}
        while level:
            links = (itertools.chain(node.links, node.extras) for node in level)
            numbers = set().union(*links) - seen
            seen |= numbers
            level = {self.content(self.targets[n]) for n in numbers if n in self.targets} - reached
            reached |= level
        return reached

    def to_dict(self) -> dict[str, Any]:
        """The `json` format as nested dicts."""
        made = {resource: formats.entry(resource) for resource in self.walk()}
        for resource, entry in made.items():
            entry["children"] = [made[child] for child in resource.children]
        tops = [made[root] for root in self.roots]
        return tops[0] if len(tops) == 1 else {**formats.COLLECTION, "children": tops}

    def chunks(self, format: Format = "json", depth: int | None = None) -> Iterator[bytes]:
        """One format as UTF-8, piece by piece. `depth` is where `tree` folds.

        Raises `InputError` for `xml` that needs several files: `xml_files` gives those.
        """
        match format:
            case "tree":
                return (f"{line}\n".encode() for line in formats.tree_lines(self.roots, depth))
            case "json":
                return formats.json_chunks(self.roots)
            case "flat":
                return formats.flat_chunks(self)
            case "xml":
                return iter([formats.only_file(self.xml_files())])
        raise InputError(f"There is no format {format!r}; the formats are {', '.join(FORMATS)}.")

    def to_bytes(self, format: Format = "json", depth: int | None = None) -> bytes:
        """One format, whole."""
        return b"".join(self.chunks(format, depth))

    def xml_files(self, name: str = "sitemap.xml", base_url: str | None = None) -> dict[str, bytes]:
        """File names to sitemaps.org files. Where one is too small, `name` is an index.

        `base_url` is the folder that the files will be served from; by default the site's root.
        """
        return formats.xml_files(self.pages, name, base_url)


class _Growth:
    """A breadth-first search that hangs each line in the tree once."""

    def __init__(self, graph: LinkGraph) -> None:
        self.graph = graph
        self.roots: list[Resource] = []
        self.placed: dict[str, Resource] = {}
        #: Each last URL to the resource that has its children.
        self.first: dict[str, Resource] = {}
        #: Most links lead to what is placed. Dropping that from here passes over them quickly.
        self.open = dict(graph.targets)

    def whole_tree(self) -> list[Resource]:
        self.from_seeds()
        # What no path leads to goes under its seed. Pages that nothing links to come first, so that
        # as many as can be end up under a page that does link to them.
        self.grow([self.adopt(n) for n in self.left() if n.final_url not in self.graph.linked])
        for node in sorted(self.left(), key=lambda node: (node.depth, len(node.url))):
            if node.url not in self.placed:
                self.grow([self.adopt(node)])
        for resource in reversed(self.placed.values()):
            if resource.parent:
                resource.parent.below += resource.below + 1
        return self.roots

    def from_seeds(self) -> None:
        seeds = [self.place(node, None) for node in self.graph.nodes if node.source == "seed"]
        # A seed that is a sitemap leads to what it lists, as a page does to its links.
        lists = {seed.url: seed for seed in seeds if seed.content.outcome == "file"}
        entries = [n for n in self.left() if n.source == "sitemap" and n.seed in lists]
        listed = [self.place(node, lists[node.seed or ""]) for node in entries]
        self.grow(self.next_level(seeds) + listed)

    def left(self) -> list[Node]:
        return [node for node in self.graph.nodes if node.url not in self.placed]

    def grow(self, level: list[Resource]) -> None:
        while level:
            level = self.next_level(level)

    def next_level(self, level: list[Resource]) -> list[Resource]:
        """Place what this level links to. Of equally near pages, the URL's own section wins."""
        claims: dict[Node, tuple[int, Resource]] = {}
        for parent in self.originals(level):
            section = _section(parent.content.final_url)
            for node in self.unplaced(itertools.chain(parent.content.links, parent.content.extras)):
                fit = len(section) if node.url.startswith(section) else 0
                if node not in claims or fit > claims[node][0]:
                    claims[node] = fit, parent
        return [self.place(node, parent) for node, (_, parent) in claims.items()]

    def unplaced(self, numbers: Iterable[int]) -> list[Node]:
        nodes = filter(None, map(self.open.get, numbers))
        return [node for node in nodes if node.url not in self.placed]

    def originals(self, level: list[Resource]) -> list[Resource]:
        """Those that are not another way to a page already in the tree."""
        for resource in sorted(level, key=lambda r: r.url != r.node.final_url):
            answer = self.graph.answers.get(resource.node.final_url)
            if answer is resource.content and answer.outcome in ("page", "file"):
                first = self.first.setdefault(resource.node.final_url, resource)
                resource.duplicate_of = None if first is resource else first.url
        return [resource for resource in level if not resource.duplicate_of]

    def place(self, node: Node, parent: Resource | None) -> Resource:
        resource = Resource(
            node, self.graph.content(node), parent, parent.depth + 1 if parent else 0
        )
        (parent.children if parent else self.roots).append(resource)
        self.placed[node.url] = resource
        if (number := self.graph.ids.get(node.url)) is not None:
            self.open.pop(number, None)
        return resource

    def adopt(self, node: Node) -> Resource:
        resource = self.place(node, self.placed.get(node.seed or ""))
        resource.linked = False
        return resource


def _section(url: str) -> str:
    """What the URLs under a page tend to start with: `/blog` for `/blog/` and `/blog.html`."""
    return _PAGE_ENDING.sub("", url.partition("?")[0])
