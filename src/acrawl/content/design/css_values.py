"""What CSS values mean: colours, fonts, variables, widths and media queries."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from acrawl.base.errors import needs_extra

with needs_extra("report"):
    import tinycss2
    from tinycss2.color4 import parse_color

#: One of tinycss2's component values.
Token = Any

#: The screen that pages are judged on, in pixels.
SCREEN_WIDTH = 1280
#: Longer values are embedded images, or variables that multiply each other.
MAX_VALUE = 1000

_VAR = re.compile(r"var\(\s*(--[^\s,()]+)\s*(?:,((?:[^()]|\([^()]*\))*))?\)", re.IGNORECASE)
_LENGTH = re.compile(r"(\d*\.?\d+)(%|px|r?em|vw)")
_PIXELS = {"px": 1, "em": 16, "rem": 16, "%": SCREEN_WIDTH / 100, "vw": SCREEN_WIDTH / 100}
_OTHER_MEDIA = re.compile(
    r"print|speech|handheld|dark|portrait|forced|contrast|coarse|hover\s*:\s*none|reduce|ratio|resol"
)
_TO_LINEAR_RGB = {
    "xyz-d65": (
        (3.24097, -1.537383, -0.498611),
        (-0.969244, 1.875968, 0.041555),
        (0.05563, -0.203977, 1.056972),
    ),
    "xyz-d50": (
        (3.134136, -1.617386, -0.490662),
        (-0.978795, 1.916254, 0.033443),
        (0.071955, -0.228977, 1.405386),
    ),
}
_NOT_FONTS = frozenset(("", "inherit", "initial", "unset", "revert", "revert-layer"))
_SYSTEM_FONTS = frozenset(("-apple-system", "blinkmacsystemfont", "ui-sans-serif", "system-ui"))
_FONT_SIZES = re.compile(r"(x+-)?(small|large)r?|smaller|medium|normal")
# Next.js renames each font that it serves: `__Open_Sans_1a2b3c`.
_BUNDLED_FONT = re.compile(r"__(\w+)_[0-9a-f]{6}")


def split(tokens: list[Token], separator: str) -> Iterator[list[Token]]:
    """The runs of tokens between separators."""
    start = 0
    for at, token in enumerate(tokens):
        if token.type == "literal" and token.value == separator:
            yield tokens[start:at]
            start = at + 1
    yield tokens[start:]


def substitute(value: str, variables: Mapping[str, str]) -> str:
    """The value with each `var()` replaced; empty where they never end."""

    def lookup(match: re.Match[str]) -> str:
        known = variables.get(match[1], "initial")
        return match[2] or "" if known == "initial" else known

    for _ in range(10):
        value, replaced = _VAR.subn(lookup, value)
        if len(value) > MAX_VALUE:
            break
        if not replaced:
            return value.strip()
    return ""


@lru_cache(maxsize=4096)
def color_in(value: str) -> str | None:
    """The first colour in a value that is at least half opaque, as #rrggbb."""
    pending = _tokens(value)[::-1]
    while pending:
        token = pending.pop()
        if token.type == "function" and token.lower_name.endswith(("gradient", "light-dark")):
            pending.extend(token.arguments[::-1])
        elif color := _hex(token):
            return color
    return None


def _hex(token: Token) -> str | None:
    try:
        color = parse_color(token)
        if color is None or isinstance(color, str) or color.alpha < 0.5:
            return None
        return "#" + "".join(f"{round(min(max(c, 0), 1) * 255):02x}" for c in _srgb(color))
    except (ValueError, ArithmeticError, AttributeError, NotImplementedError):
        # tinycss2 raises for `color()`, for infinite numbers and for spaces it cannot convert.
        return None


def _srgb(color: Any) -> list[float]:
    if color.space in ("srgb", "hsl", "hwb"):
        return list(color.to("srgb").coordinates)
    space = "xyz-d50" if color.space in ("lab", "lch", "xyz-d50") else "xyz-d65"
    xyz = color.to(space).coordinates
    linear = (sum(a * b for a, b in zip(row, xyz, strict=True)) for row in _TO_LINEAR_RGB[space])
    return [12.92 * c if c <= 0.0031308 else 1.055 * c ** (1 / 2.4) - 0.055 for c in linear]


@lru_cache(maxsize=4096)
def font_in(value: str) -> str | None:
    """The first family of a `font-family` or `font` value."""
    words: list[str] = []
    for token in next(split(_tokens(value), ",")):
        if token.type == "string":
            words = [token.value]
        elif token.type == "ident" and not _FONT_SIZES.fullmatch(token.lower_value):
            words.append(token.value)
        else:
            words = []  # the shorthand's size: the family follows it
    name = " ".join(" ".join(words).split())[:80]
    if bundled := _BUNDLED_FONT.fullmatch(name):
        return bundled[1].replace("_", " ")
    if name.lower() in _NOT_FONTS or not name.isprintable():
        return None
    return "system-ui" if name.lower() in _SYSTEM_FONTS else name


def pixels(value: str) -> float | None:
    """The first length in a value. A percentage is of the screen."""
    length = _LENGTH.search(value)
    return float(length[1]) * _PIXELS[length[2]] if length else None


@lru_cache(maxsize=1024)
def tracks_in(value: str) -> int:
    """How many columns a `grid-template-columns` value makes."""
    count = 0
    for token in _tokens(value):
        if token.type == "function" and token.lower_name == "repeat":
            times, _, size = tinycss2.serialize(token.arguments).partition(",")
            fitting = int(SCREEN_WIDTH / max(pixels(size) or SCREEN_WIDTH, 1))
            count += int(times) if times.strip().isdecimal() else fitting
        elif token.type != "[] block":
            count += 1
    return max(count, 1)


@lru_cache(maxsize=1024)
def on_screen(media: str) -> bool:
    """Whether a media query list holds on a desktop screen in light mode."""
    return any(map(_query_holds, media[:MAX_VALUE].lower().split(",")))


def _query_holds(query: str) -> bool:
    widths = all(map(_width_holds, re.findall(r"\(([^()]*width[^()]*)\)", query)))
    holds = widths and not _OTHER_MEDIA.search(query.replace("reduced-motion", ""))
    return holds != query.lstrip().startswith("not")


def _width_holds(test: str) -> bool:
    before, _, after = test.partition("width")
    if (limit := pixels(after)) is not None:
        is_upper = "max-" in before or "<" in after
        if limit < SCREEN_WIDTH if is_upper else limit > SCREEN_WIDTH:
            return False
    limit = pixels(before)
    return limit is None or (limit <= SCREEN_WIDTH if "<" in before else limit >= SCREEN_WIDTH)


def _tokens(value: str) -> list[Token]:
    tokens = tinycss2.parse_component_value_list(value, skip_comments=True)
    return [token for token in tokens if token.type != "whitespace"]
