"""Pages that are only another view of a page: sorted or filtered."""

import re
from collections import defaultdict

from acrawl.content.outline import plain

#: What a view of a table may say of itself, such as "11 rows where kind is pump", in characters.
MAX_CAPTION = 300

_SEPARATOR = re.compile("[&;]")
_LINK = re.compile(r"\[[^\[\]\n]*\]\([^\s)]*\)")
_TABLE_HEAD = re.compile(r"^(\|.*\|)\n\|[ |:-]+$", re.MULTILINE)


def parameters(url: str) -> dict[str, str]:
    pairs = (pair.partition("=") for pair in _SEPARATOR.split(url.partition("?")[2]) if pair)
    return {name: value for name, _, value in pairs}


class Variants:
    """The queries of one path, shown to it in order of their number of parameters.

    Pages with the same parameters may be products that differ in one line, so a page is a view
    only if it has no line of its own, or is a table with sort links and has no row of its own.
    """

    def __init__(self, path: str) -> None:
        # The targets of links to the path itself differ in every view.
        self._own_link = re.compile(rf"\]\({re.escape(path)}(?:[?#][^\s)]*)?\)")
        self._orders: set[int] = set()
        #: Each line that is kept, with the parameters of the pages that have it.
        self._shown: defaultdict[int, set[frozenset[str]]] = defaultdict(set)
        self._titles: set[str | None] = set()

    def is_view(self, url: str, title: str | None, markdown: str) -> bool:
        """A page that is not is remembered, as one that others may be views of."""
        names = frozenset(parameters(url))
        lines = list(filter(None, self._own_link.sub("]()", markdown).splitlines()))
        order = hash((title, *sorted(lines)))
        is_part = title in self._titles and all(self._is_in_wider(line, names) for line in lines)
        if lines and (is_part or order in self._orders or self._has_old_rows(lines)):
            return True
        self._orders.add(order)
        self._titles.add(title)
        for line in lines:
            self._shown[hash(line)].add(names)
        return False

    def _is_in_wider(self, line: str, names: frozenset[str]) -> bool:
        return any(other < names for other in self._shown.get(hash(line), ()))

    def _has_old_rows(self, lines: list[str]) -> bool:
        heads = _TABLE_HEAD.findall("\n".join(lines))
        if not (self._orders and any(head.count("]()") > 1 for head in heads)):
            return False
        new = [line for line in lines if hash(line) not in self._shown and line not in heads]
        caption = sum(len(plain(_LINK.sub("", line))) for line in new)
        return caption <= MAX_CAPTION and not any(line.startswith("|") for line in new)
