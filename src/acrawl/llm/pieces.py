"""Cutting text to fit a context whose tokenizer is unknown."""

import re

# Each match is one token. Real tokenizers are thriftier with words, and rarely with anything else.
_TOKEN = re.compile(r" ?(?:[A-Z]?[a-z]{1,4}|[^\sa-z])|\s{1,4}")
#: Where to cut, best first: before a heading, a paragraph, a line, a sentence, a word.
_BREAKS = ("\n#", "\n\n", "\n", ". ", "。", " ")


def tokens(text: str) -> int:
    """An estimate that errs on the high side."""
    wide = len(text.encode(errors="replace")) - len(text)
    return _TOKEN.subn("", text)[1] + wide // 2


def split(text: str, room: int, most: int) -> list[str] | None:
    """Pieces of at most `room` tokens that add up to the text; None if over `most` are needed."""
    pieces: list[str] = []
    start = 0
    while start < len(text):
        if len(pieces) == most:
            return None
        piece = _longest_start(text[start : start + 6 * room], room)
        if start + len(piece) < len(text):
            piece = _to_last_break(piece)
        pieces.append(piece)
        start += len(piece)
    return pieces


def _longest_start(text: str, room: int) -> str:
    while len(text) > 1 and (size := tokens(text)) > room:
        text = text[: max(1, int(len(text) * min(room / size, 0.95)))]
    return text


def _to_last_break(text: str) -> str:
    for mark in _BREAKS:
        if (at := text.rfind(mark, len(text) * 2 // 3)) >= 0:
            return text[: at + len(mark.rstrip("#"))]
    return text
