"""The nodes of the site tree."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from acrawl.analysis.linkgraph import Node

_KINDS = {"file": "MediaWebResource", "broken": "BrokenLink"}


class Resource(msgspec.Struct, eq=False):
    """A URL in its place in the tree."""

    node: Node
    #: The line that holds what the URL answered. It is `node` unless that is a duplicate.
    content: Node
    parent: Resource | None
    #: Links from a seed, by the shortest path. A URL that no link leads to counts as 1.
    depth: int
    #: False for a URL that hangs under its seed because no path of links leads to it.
    linked: bool = True
    #: Of several URLs that end at one page, the one nearest a seed has the children.
    duplicate_of: str | None = None
    children: list[Resource] = []
    #: How many URLs are under this one, at any depth.
    below: int = 0

    @property
    def url(self) -> str:
        return self.node.url

    @property
    def title(self) -> str | None:
        return self.content.title

    @property
    def data(self) -> Any:
        """What a handler returned as `data`."""
        return None if self.content.data is None else msgspec.json.decode(self.content.data)

    @property
    def is_page(self) -> bool:
        """Whether this is where the tree shows an HTML page that was read."""
        return self.content.outcome == "page" and not self.duplicate_of

    @property
    def kind(self) -> str:
        """What a handler called it; else PageWebResource, MediaWebResource or BrokenLink."""
        return self.content.kind or _KINDS.get(self.content.outcome, "PageWebResource")

    def __repr__(self) -> str:
        return f"<{self.kind} {self.url} with {self.below} below>"


def walk(roots: Sequence[Resource], depth: int | None = None) -> Iterator[Resource]:
    """Every resource down to `depth`, each before those under it."""
    stack = list(reversed(roots))
    while stack:
        yield (resource := stack.pop())
        if depth is None or resource.depth < depth:
            stack += reversed(resource.children)
