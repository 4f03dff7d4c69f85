"""Where an image comes from, however it is loaded lazily."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from acrawl.content.html.nodes import Attributes, element_before, elements_after

_LAZY_NAME = re.compile(r"(?!.*(?:fallback|error|hover|thumb|low))(?:.+src|data-(?:original|lazy))")
_PLACEHOLDER = re.compile(
    r"\Z|data:|about:|#|(?:[^/?]*+/)*+"
    r"(?:blank|spacer|1x1|transparent|placeholder|lazy(?:load)?|loading)\.(?:gif|png|svg)\b"
)
_IMAGE_FILE = re.compile(r"\S*/\S+\.(?:jpe?g|png|gif|webp|avif|svg)(?:\?\S*)?", re.IGNORECASE)
_MAX_SOURCES = 16


def source_of(image: LexborNode, attributes: Attributes) -> str | None:
    """The address as it is written. A placeholder counts only if there is nothing else."""
    sources = (source.strip() for source in _sources(image, attributes) if source)
    return next((s for s in sources if not _PLACEHOLDER.match(s)), attributes.get("src"))


def _sources(image: LexborNode, attributes: Attributes) -> Iterator[str | None]:
    yield from (attributes[name] for name in attributes if _is_lazy(name))
    yield attributes.get("src")
    yield from _firsts_of_sets(attributes)
    if (picture := image.parent) is not None and picture.tag == "picture":
        for source in islice(picture.iter(), _MAX_SOURCES):
            yield from _firsts_of_sets(source.attributes)
    for name, value in attributes.items():
        if name.startswith("data-") and value and _IMAGE_FILE.fullmatch(value):
            yield value
    for node in _neighbours(image):
        if node.tag == "noscript" and (fallback := node.css_first("img")):
            yield fallback.attributes.get("src")


def _is_lazy(name: str) -> bool:
    return "-" in name and _LAZY_NAME.fullmatch(name) is not None


def _firsts_of_sets(attributes: Attributes) -> Iterator[str]:
    for name, value in attributes.items():
        if name.endswith("srcset") and value and not value.isspace():
            yield value.split(maxsplit=1)[0].rstrip(",")


def _neighbours(node: LexborNode) -> list[LexborNode]:
    """The elements on either side, where an image and its `noscript` twin find each other."""
    return [*filter(None, (next(elements_after(node), None), element_before(node)))]


def only_in(noscript: LexborNode) -> LexborNode | None:
    """The image in a `noscript`, if a script would have made the only other one."""
    children = [*islice(noscript.iter(), 2)]
    if [child.tag for child in children] != ["img"]:
        return None
    attributes = children[0].attributes
    # A visitor counter has neither a size nor the name of a picture.
    is_picture = "width" in attributes or _IMAGE_FILE.fullmatch(attributes.get("src") or "")
    nearby = (n for other in _neighbours(noscript) for n in islice(other.traverse(), _MAX_SOURCES))
    return children[0] if is_picture and all(node.tag != "img" for node in nearby) else None


def is_spacer(attributes: Attributes) -> bool:
    """Whether an image is a tracking pixel or a shim."""
    is_tiny = attributes.get("width") in ("0", "1") and attributes.get("height") in ("0", "1")
    return is_tiny and not any(map(_is_lazy, attributes))
