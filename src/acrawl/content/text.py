"""Visible text, a line per block."""

from collections.abc import Iterable

from selectolax.lexbor import LexborNode

#: Elements that start and end a line.
BLOCKS = frozenset(
    """address article aside blockquote body br caption center dd details dialog dir div dl dt
    fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li listing main
    menu nav ol optgroup option p pre search section summary table tbody td textarea tfoot th thead
    tr ul xmp""".split()  # noqa: SIM905
)
#: Elements whose content a reader never sees as text.
INVISIBLE = frozenset(
    """script style template noscript noframes noembed iframe title desc datalist audio video canvas
    rp annotation annotation-xml""".split()  # noqa: SIM905
)


def squeeze(text: str) -> str:
    """Each run of white space as one space, and none at the ends."""
    return " ".join(text.split())


def block_text(roots: Iterable[LexborNode]) -> str:
    """The text under the nodes. The tree is left as it is."""
    pieces: list[str] = []
    for root in roots:
        stack: list[LexborNode | None] = [root]
        while stack:
            node = stack.pop()
            if node is None:
                pieces.append("\0")
            elif (tag := node.tag) == "-text":
                pieces.append(node.text_content or "")
            elif tag not in INVISIBLE:
                if tag in BLOCKS:
                    pieces.append("\0")
                    stack.append(None)
                stack.extend(reversed(list(node.iter(include_text=True))))
    return "\n".join(filter(None, map(squeeze, "".join(pieces).split("\0"))))
