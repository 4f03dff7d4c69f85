"""What a page may cost to parse, judged from its bytes. A parse cannot be interrupted.

The parser's time grows with the square of the nesting. And it copies a formatting element that is
left open into each block after it, so a tree can take memory in proportion to size times tags.
"""

import re

#: A page within both limits is quick to parse, unless it is built to have elements copied.
LIGHT_SIZE = 64 * 1024
LIGHT_TAGS = 2000
#: The bytes that could be copied, times tags. Below it, no tree is over a few hundred MiB.
SAFE_PRODUCT = 8_000_000

_FORMATTING = b"b big code em font i nobr s small strike strong tt u".split()
_ATTRIBUTE = rb"""[ /]*+[^ />][^ />=]*+(?: *+= *+(?:"[^"]*+"?|'[^']*+'?|[^ >]*+))?+"""
# Each start tag of a formatting element, cut as the HTML tokenizer cuts it. It looks ahead from
# each `<`, so a tag inside a comment or an attribute can add to the total but never hide another.
_FORMATTING_TAG = re.compile(
    rb"<(?=((a|%s)(?=[ />])(?:%s)*+))" % (b"|".join(_FORMATTING), _ATTRIBUTE)
)
_SPACES = bytes.maketrans(b"\t\n\f\r", b"    ")


def is_light(body: bytes) -> bool:
    """Whether the page is sure to be cheap, however it is built."""
    if len(body) > LIGHT_SIZE or (tags := body.count(b"<")) > LIGHT_TAGS:
        return False
    return tags * len(body) <= SAFE_PRODUCT or _copies_at_most(body, SAFE_PRODUCT // tags)


def _copies_at_most(body: bytes, limit: int) -> bool:
    """Whether all the tags that the parser could copy are within so many bytes."""
    if b"\0" in body or b"\x1b" in body:  # an encoding in which tags are not plain bytes
        return False
    total = longest_link = 0
    for found in _FORMATTING_TAG.finditer(body.lower().translate(_SPACES)):
        size = len(found[1])
        if found[2] == b"a":  # one link closes another
            longest_link = max(longest_link, size)
        else:
            total += size + 2
        if total + longest_link > limit:
            return False
    return True
