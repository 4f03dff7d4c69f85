"""Visible text, a line per block."""

import re
from collections.abc import Container, Iterable, Mapping
from typing import TypeVar

from selectolax.lexbor import LexborHTMLParser, LexborNode

#: Elements that start and end a line.
BLOCKS = frozenset(
    """address article aside blockquote body br button caption center dd details dialog dir div dl
    dt fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing
    main menu nav ol optgroup option p pre search section summary table tbody td textarea tfoot th
    thead tr ul xmp""".split()  # noqa: SIM905
)
#: Elements whose content a reader never sees as text.
INVISIBLE = frozenset(
    """script style template noscript noframes noembed iframe title desc datalist audio video canvas
    rp rt rtc annotation annotation-xml""".split()  # noqa: SIM905
)


# Chinese characters, kana, and their punctuation. Korean has spaces.
_UNSPACED = r"[\u2e80-\u312f\u31a0-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff]"

#: It shows only at the end of a line, and keeps a search from finding its word.
SOFT_HYPHEN = "\xad"

#: A tag that the parser does not know has an address for its number, in each tree another.
_KNOWN_TAGS = 1024

T = TypeVar("T")


def squeeze(text: str) -> str:
    """Each run of white space as one space, and none at the ends."""
    return " ".join(text.split())


class LineJoiner:
    """Takes out the line ends of the source where a script has no spaces between its words.

    `closing` and `opening` are patterns of markup that may stand on either side of a line end.
    """

    def __init__(self, closing: str = "", opening: str = "") -> None:
        line_start = rf"\n[ \t]*+(?={opening}{_UNSPACED})"
        self._may_have_one = re.compile(line_start).search
        self._line_end = re.compile(rf"({_UNSPACED}{closing})[ \t\n]*{line_start}")

    def join(self, text: str) -> str:
        return self._line_end.sub(r"\1", text) if self._may_have_one(text) else text


def by_tag_id(values: Mapping[str, T]) -> dict[int, T]:
    """A table by the numbers of tags, which cost a walk less than their names."""
    tree = LexborHTMLParser("")
    numbered = ((tree.create_node(tag).tag_id, value) for tag, value in values.items())
    return {number: value for number, value in numbered if number < _KNOWN_TAGS}


_INLINE, _BLOCK, _PREFORMATTED, _SKIPPED = range(4)
_KIND_BY_NAME = {
    **dict.fromkeys(BLOCKS, _BLOCK),
    **dict.fromkeys(INVISIBLE, _SKIPPED),
    **dict.fromkeys(("pre", "listing", "xmp"), _PREFORMATTED),
}
_KIND_BY_NUMBER = by_tag_id(_KIND_BY_NAME)
_KINDS = [_KIND_BY_NUMBER.get(number, _INLINE) for number in range(_KNOWN_TAGS)]

# These stand for a line end and for a space in code while other white space is collapsed.
_BREAK, _KEPT = "\0", "\1"
_SPACES = re.compile("  +")
_LINES = LineJoiner()


def block_text(roots: Iterable[LexborNode], hidden: Container[int] = ()) -> str:
    """The text under the nodes, less those whose `mem_id` is hidden. The tree is left as it is."""
    pieces: list[str] = []
    for root in roots:
        kind = _KIND_BY_NAME.get(root.tag or "", _INLINE)
        if root.is_text_node:
            pieces.append(root.text_content or "")
        elif kind == _PREFORMATTED:
            pieces.append(_code(root, hidden))
        elif kind != _SKIPPED:
            edge = _BREAK if kind else ""
            pieces += (edge, _inner(root, hidden, in_code=False), edge)
    text = _BREAK.join(filter(None, map(str.strip, "".join(pieces).split(_BREAK))))
    if not text.isascii():
        text = _LINES.join(text.replace(SOFT_HYPHEN, ""))
    for space in "\n\t\r\f\xa0":
        text = text.replace(space, " ")
    return _SPACES.sub(" ", text).replace(_BREAK, "\n").replace(_KEPT, " ")


def _inner(root: LexborNode, hidden: Container[int], in_code: bool) -> str:
    """The text inside a node, with a break at each end of each block."""
    pieces: list[str] = []
    #: Where to go on after each open element. A block also leaves None, for its closing break.
    stack: list[LexborNode | None] = []
    node, kinds = root.first_child, _KINDS
    while True:
        while node is not None:
            if (text := node.text_content) is not None:
                pieces.append(text)
                node = node.next
                continue
            try:
                kind = kinds[node.tag_id]
            except IndexError:
                kind = _KIND_BY_NAME.get(node.tag or "", _INLINE)
            if (after := node.next) is not None:
                stack.append(after)
            if hidden and node.mem_id in hidden:
                break
            if kind:
                if kind != _BLOCK and (kind == _SKIPPED or not in_code):
                    pieces.append("" if kind == _SKIPPED else _code(node, hidden))
                    break
                pieces.append(_BREAK)
                stack.append(None)
            node = node.first_child
        if not stack:
            return "".join(pieces)
        if (node := stack.pop()) is None:
            pieces.append(_BREAK)


def _code(node: LexborNode, hidden: Container[int]) -> str:
    """Code keeps its lines and their indentation."""
    lines = _inner(node, hidden, in_code=True).replace(_BREAK, "\n").expandtabs(4).split("\n")
    return _BREAK.join(["", *map(str.rstrip, lines), ""]).replace(" ", _KEPT)
