"""Page text made safe: nothing in it is read as Markdown or HTML, and little else is touched."""

import re

from acrawl.content.html.text import SOFT_HYPHEN

# Control characters are taken out of a page's text, which frees them to serve as marks.
_CONTROLS = rf"\x00-\x08\x0e-\x1f\x7f-\x84\x86-\x9f{SOFT_HYPHEN}"
_CONTROL = re.compile(f"[{_CONTROLS}]")

#: Finds a character that `escape` may have to change, or that may start a formula.
find_special = re.compile(rf"[\\`*_\[\]<&~${_CONTROLS}]").search

# What follows a text node is not known yet, so its end counts as the worst that could follow.
_SYNTAX = re.compile(
    r"""[\\`*_\[\]<&~] (?:
        (?<=[\\`*\[\]~])
      | (?<=_) (?! (?<=[^\W_]_) [^\W_] )    # not in snake_case
      | (?<=<) (?! =?\s )                   # not in a < b
      | (?<=&) (?= \#?\w* (?:;|\Z) )        # only where it could start an entity
    )""",
    re.VERBOSE,
)
_BLOCK_START = re.compile(
    r"""\d{1,9} (?= [.)] (?:[ ]|$) )
      | (?= > | (?: \#{1,6} | [-+] ) (?:[ ]|$) | =+$ | [|: ]*+-[-|: ]*$ )""",
    re.VERBOSE,
)
_BLOCK_INITIALS = frozenset("0123456789>#-+=|:")
_URL_SYNTAX = re.compile(r"[\\ <>()]|&(?=#?\w+;)")
_URL_ESCAPES = {" ": "%20", "<": "%3C", ">": "%3E", "&": "&amp;"}
_PLAIN_URL = re.compile(r"[^\\ <>()&]*+(?:(?:\([^\\ <>()&]*+\)|&(?!#?\w+;))[^\\ <>()&]*+)*+")


def without_controls(text: str) -> str:
    return text if text.isprintable() else _CONTROL.sub("", text)


def escape(text: str) -> str:
    """Text that is safe anywhere but at the start of a line."""
    return _SYNTAX.sub(_backslashed, without_controls(text)) if find_special(text) else text


def _backslashed(match: re.Match[str]) -> str:
    return "\\" + match[0]


def escape_start(line: str) -> str:
    """A line that cannot open a heading, list or quote, or underline the line before it."""
    if line[:1] in _BLOCK_INITIALS and (match := _BLOCK_START.match(line)):
        return f"{match[0]}\\{line[match.end() :]}"
    return line


def escape_url(url: str) -> str:
    """A URL that can stand between a link's parentheses."""
    if _PLAIN_URL.fullmatch(url):
        return url
    return _URL_SYNTAX.sub(lambda match: _URL_ESCAPES.get(match[0]) or _backslashed(match), url)
