"""A paragraph's text, from pieces to finished Markdown.

How emphasis, code or a link must be written depends on the characters around it. So each is first
set between marks (control characters, which page text no longer has), and `render` replaces those
when the paragraph is complete.
"""

import re
import string
import unicodedata

from acrawl.content.html.text import LineJoiner, squeeze
from acrawl.content.markdown.escape import escape_start

#: What goes before and after a stretch of text.
Style = tuple[str, str]

BOLD: Style = ("\x01", "\x02")
ITALIC: Style = ("\x03", "\x04")
STRUCK: Style = ("\x05", "\x06")
CODE: Style = ("\x0e", "\x0f")
SUPERSCRIPT: Style = ("<sup>", "</sup>")
SUBSCRIPT: Style = ("<sub>", "</sub>")
QUOTED: Style = ("“", "”")
#: A link's opening bracket.
LINK = "\x10"
#: A line break. Python counts it as white space, so it moves out of a style like a space.
BREAK = "\x1f"

_OPENS, _CLOSES = "\x01\x03\x05", "\x02\x04\x06"
_DELIMITERS = (("\x01", "\x02", "**"), ("\x03", "\x04", "*"), ("\x05", "\x06", "~~"))
_ALNUM = r"[^\W_]"
_SIGNS = r"[^\w\s\\`\[\]()<>$\x00-\x1f]{1,4}"
_MARKS = re.compile("([\x01-\x06]+)")
_DOUBTFUL = re.compile(
    rf"""[\x01-\x06] (?: [\x01-\x06]
      | (?<=[^ (][{_OPENS}]) (?!{_ALNUM})
      | (?<=[\W_][{_CLOSES}]) [^ .,:;)] )""",
    re.VERBOSE,
)
_SIGNS_AT_START = re.compile(f"([{_OPENS}](?<={_ALNUM}.)[{_OPENS}]*)({_SIGNS})(?={_ALNUM})")
_SIGNS_AT_END = re.compile(f"(?<={_ALNUM})({_SIGNS})([{_CLOSES}]+)(?={_ALNUM})")
_CODE_SPAN = re.compile("\x0e([^\x0f]*)\x0f")
_DEFINITION = re.compile(r"\[(?:\\.|[^\\\[\]])*+\]:")
_MARKUP = re.compile(
    r"""\x0e([^\x0f]*)\x0f | \\([!-/:-@\[-`{-~]) | [\x01-\x06\x10] | !\[ | </?su[bp]>
      | \]\( (?: \\. | [^\\()] | \([^()]*\) )*+ \)""",
    re.VERBOSE,
)
_LINES = LineJoiner(
    closing=r"(?:[\x01-\x06\x0e-\x10]|</?su[bp]>|\]\(\S*?\)(?![!-~]))*+",
    opening=r"(?:[\x01-\x06\x0e-\x10]|</?su[bp]>)*+",
)


def styled(text: str, style: Style) -> str:
    """The text in a style, with its outer white space left outside."""
    core = text.strip()
    if not core or (style is SUPERSCRIPT and LINK in core):  # a footnote's link is clear as it is
        return text
    if core is text:
        return f"{style[0]}{text}{style[1]}"
    start = text.index(core[0])
    return f"{text[:start]}{style[0]}{core}{style[1]}{text[start + len(core) :]}"


def render(marked: str) -> str:
    """A paragraph as Markdown; empty if it has no text."""
    if not marked.isascii():
        marked = _LINES.join(marked)
    if BREAK not in marked:
        return escape_start(_unmark(" ".join(marked.split())))
    text = _unmark("\n".join(filter(None, map(squeeze, marked.split(BREAK)))))
    return "  \n".join(map(escape_start, text.split("\n")))


def render_line(marked: str) -> str:
    """Text as Markdown for the inside of one line."""
    return _unmark(squeeze(_LINES.join(marked)))


def plain(marked: str) -> str:
    """The words alone, without markup or escapes."""
    return squeeze(_MARKUP.sub(lambda match: match[1] or match[2] or "", _LINES.join(marked)))


def backticks(code: str, least: int) -> str:
    """A run of backticks that is longer than any in the code."""
    runs = re.findall("`+", code) if "`" in code else ()
    return "`" * max(least, 1 + max(map(len, runs), default=0))


def code_span(code: str) -> str:
    ticks = backticks(code, 1)
    pad = " " if code[0] == "`" or code[-1] == "`" else ""
    return f"{ticks}{pad}{code}{pad}{ticks}"


def _unmark(text: str) -> str:
    if "\x01" in text or "\x03" in text or "\x05" in text:
        text = _write_emphasis(text)
    if LINK in text:
        text = text.replace("!\x10", "\\![").replace(LINK, "[")
    return _write_code(text) if "\x0e" in text else text


def _write_code(text: str) -> str:
    text = text.replace("\x0f\x0e", "")
    if "`" in text:
        text = _CODE_SPAN.sub(lambda match: code_span(match[1]), text)
    else:
        text = text.replace("\x0e", "`").replace("\x0f", "`")
    # A link around code that holds "]:" would be read as a link's definition, and vanish.
    return "&#32;" + text if "]:" in text and _DEFINITION.match(text) else text


def _write_emphasis(text: str) -> str:
    if _DOUBTFUL.search(text):
        text = _without_unwritable(_tidy_emphasis(text))
    for opening, closing, delimiter in _DELIMITERS:
        if opening in text:
            text = text.replace(opening, delimiter).replace(closing, delimiter)
    return text


def _tidy_emphasis(text: str) -> str:
    for opening, closing, _ in _DELIMITERS:
        text = text.replace(closing + opening, "")
    # "**Note:**text" is not emphasis in CommonMark, but "**Note**:text" is.
    return _SIGNS_AT_END.sub(_swapped, _SIGNS_AT_START.sub(_swapped, text))


def _swapped(match: re.Match[str]) -> str:
    return match[2] + match[1]


def _without_unwritable(text: str) -> str:
    """Drop each pair of marks whose delimiters a parser would show as text or pair wrongly."""
    parts = _MARKS.split(f" {text} ")
    opened: list[tuple[int, str, bool]] = []
    dropped: list[tuple[int, str]] = []
    for at in range(1, len(parts), 2):
        before, run, after = parts[at - 1][-1], parts[at], parts[at + 1][0]
        for mark in run:
            if mark in _OPENS:
                # Inside "***", a delimiter that touches anything before it would close that.
                inside_run = any(start < at and len(parts[start]) > 1 for start, _, _ in opened)
                stands_apart = before.isspace() and len(run) == 1
                is_clear = run[0] in _OPENS and (stands_apart or not inside_run)
                opened.append((at, mark, is_clear and _flanks(after, run, before)))
            else:
                start, opening, can_open = opened.pop()
                if not (can_open and _flanks(before, run, after)):
                    dropped += (start, opening), (at, mark)
    for at, mark in dropped:
        parts[at] = parts[at].replace(mark, "")
    return "".join(parts)[1:-1]


def _flanks(inside: str, run: str, outside: str) -> bool:
    """CommonMark's flanking rule, by the stricter reading wherever its versions differ."""
    tildes_and_stars = len(run) > 1 and ("\x05" in run or "\x06" in run)
    if inside > " " and unicodedata.category(inside)[0] not in "PS" and not tildes_and_stars:
        return True
    return (
        outside <= " " or outside in string.punctuation or unicodedata.category(outside)[0] == "P"
    )
