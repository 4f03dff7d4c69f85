"""What a page may cost to parse, judged from its bytes. A parse cannot be interrupted.

The parser's time grows with the square of the nesting. And it copies a formatting element that is
left open into each block after it, so a tree can take memory in proportion to size times tags.
"""

import re

#: A page within both limits is quick to parse, unless it is built to have elements copied.
LIGHT_SIZE = 64 * 1024
LIGHT_TAGS = 2000
#: Size times tags. Below it, no page has a tree of more than a few hundred MiB.
SAFE_PRODUCT = 8_000_000
#: For a page that is not light: its depth, and its open formatting elements times its tags.
MAX_NESTING = 400
MAX_COPIES = 1_000_000

_NESTING_TAG = re.compile(
    rb"<(/?)(?!(?:area|base|br|col|dd|dt|embed|hr|img|input|li|link|meta|option|p|param|path|source"
    rb"|t[dhr]|track|use|wbr)[\s/>])([a-z][^\s/<>]*)"
)
_FORMATTING = b"b big code em font i nobr s small strike strong tt u".split()


def is_light(body: bytes, strictly: bool) -> bool:
    if len(body) > LIGHT_SIZE:
        return False
    tags = body.count(b"<")
    return tags <= LIGHT_TAGS and not (strictly and tags * len(body) > SAFE_PRODUCT)


def looks_shallow(body: bytes) -> bool:
    """An estimate, which a page can be built to fool."""
    unclosed: dict[bytes, int] = {}
    depth = 0
    for closing, name in _NESTING_TAG.findall(body.lower()):
        count = unclosed.get(name, 0)
        if not closing:
            unclosed[name], depth = count + 1, depth + 1
            if depth > MAX_NESTING:
                return False
        elif count:  # an end tag without its start closes nothing
            unclosed[name], depth = count - 1, depth - 1
    copied = sum(unclosed.get(name, 0) for name in _FORMATTING)
    return not copied or copied * body.count(b"<") <= MAX_COPIES
