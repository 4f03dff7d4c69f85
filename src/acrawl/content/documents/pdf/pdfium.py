"""What PDFium finds on a page: words, drawn lines, pictures and links.

PDFium answers about one character or object at a time. So that a page takes a millisecond and not
ten, the frequent calls are mapped over lists and write straight into arrays.
"""

import ctypes
import math
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from ctypes import c_float, c_int, c_uint, c_void_p
from itertools import pairwise, repeat
from statistics import mode
from typing import Any

import pypdfium2
from pypdfium2 import raw

from acrawl.content.documents.pdf.layout import LINE_END_HYPHEN, Box, Font, Graphics, Word

#: A path that is thinner than this is a line.
THIN = 3.0
#: A path as wide as it is high, and smaller than this, may be a bullet.
MAX_DOT = 7.0
#: A page with more paths than this is a map or a drawing, and has no ruled tables.
MAX_PATHS = 20_000
#: A path with more segments than this is no part of a table.
MAX_SEGMENTS = 1000

# PDFium joins the lines at a hyphen, and marks the place with one of these.
_WORD = re.compile(r"[^\s\x00\x02\ufffe]+[\x02\ufffe]?")
_HYPHENS = ("\x02", "\ufffe", "\xad")
_RIGHT_TO_LEFT = re.compile(
    "[\u05d0-\u05ea\u0621-\u064a\u066e-\u06d3\ufb1d-\ufdff\ufe70-\ufefc]{2}"
)
_DIGITS = "0123456789"
_SUPERSCRIPTS = str.maketrans(_DIGITS, "⁰¹²³⁴⁵⁶⁷⁸⁹")
_BOLD = re.compile(r"(?i:bold|black|heavy|demi)|-Medi\b|-MediI|BX|CMB\d|TBI?$")
_MONO = re.compile(
    r"(?i:mono(?!type)|courier|consol|menlo|monaco|typewriter|sourcecode|firacode|nimbusmon|cursor)"
    r"|^(?:CM|SF|EC)\w?[TI]T\d|xtt"
)


def _direct(function: Any, result: Any, *arguments: Any) -> Callable[..., Any]:
    """A PDFium function that takes and returns addresses as plain numbers."""
    return ctypes.PYFUNCTYPE(result, *arguments)(_address(function))


def _address(pointer: Any) -> int:
    return ctypes.cast(pointer, c_void_p).value or 0


_unicode = _direct(raw.FPDFText_GetUnicode, c_uint, c_void_p, c_int)
_origin = _direct(raw.FPDFText_GetCharOrigin, c_int, c_void_p, c_int, c_void_p, c_void_p)
_char_box = _direct(raw.FPDFText_GetLooseCharBox, c_int, c_void_p, c_int, c_void_p)
_char_matrix = _direct(raw.FPDFText_GetMatrix, c_int, c_void_p, c_int, c_void_p)
_font_size = _direct(raw.FPDFText_GetFontSize, ctypes.c_double, c_void_p, c_int)
_text_object = _direct(raw.FPDFText_GetTextObject, c_void_p, c_void_p, c_int)
_font = _direct(raw.FPDFTextObj_GetFont, c_void_p, c_void_p)
_page_object = _direct(raw.FPDFPage_GetObject, c_void_p, c_void_p, c_int)
_form_object = _direct(raw.FPDFFormObj_GetObject, c_void_p, c_void_p, ctypes.c_ulong)
_object_type = _direct(raw.FPDFPageObj_GetType, c_int, c_void_p)
_bounds = _direct(raw.FPDFPageObj_GetBounds, c_int, *[c_void_p] * 5)


def _ask(
    function: Callable[..., Any], inputs: list[Any], kind: str, width: int, pointers: int = 1
) -> list[Sequence[float]]:
    """Map a function that writes `width` numbers over the inputs. Returns the numbers by column."""
    out = array(kind, [0]) * (width * len(inputs[-1]))
    start, size = out.buffer_info()[0], out.itemsize
    end = start + len(out) * size
    places = [range(start + size * n, end, size * width) for n in range(pointers)]
    list(map(function, *inputs, *places))
    return [out[n::width] for n in range(width)]


class PdfPage:
    """A loaded page. Its results are turned so that most of its text is upright."""

    def __init__(self, page: pypdfium2.PdfPage) -> None:
        self._page = page
        self._load_text()
        self._turns = self._quarter_turns()
        if page.get_rotation() != 90 * self._turns:  # PDFium orders text as the page is shown
            page.set_rotation(90 * self._turns)
            self._load_text()
        self.box = self._upright(*page.get_bbox())

    def _load_text(self) -> None:
        self._text_page = self._page.get_textpage()
        self._chars = _address(self._text_page.raw)
        text = self._text()
        self._found = list(_WORD.finditer(text))
        self._has_right_to_left = _RIGHT_TO_LEFT.search(text) is not None

    def _text(self) -> str:
        """One character for each of PDFium's, so that the indices are the same."""
        count = self._text_page.count_chars()
        buffer = (ctypes.c_ushort * (count + 1))()
        written = raw.FPDFText_GetText(self._text_page, 0, count, buffer) - 1
        text = bytes(buffer)[:-2].decode("utf-16-le", "surrogatepass")
        if written == count == len(text):
            return text
        codes = map(_unicode, repeat(self._chars), range(count))
        return "".join([chr(code) if code < 0x110000 else "\ufffd" for code in codes])

    def _quarter_turns(self) -> int:
        sample = [word.start() for word in self._found[:: len(self._found) // 15 + 1]]
        a, b, *_ = _ask(_char_matrix, [repeat(self._chars), sample], "f", 6)
        angles = [angle for angle in map(math.atan2, b, a) if not math.isnan(angle)]
        return mode([round(angle * 2 / math.pi) % 4 for angle in angles] or [0])

    def _turn(self, xs: Sequence[float], ys: Sequence[float]) -> tuple[Sequence[float], ...]:
        for _ in range(self._turns):
            xs, ys = ys, [-x for x in xs]
        return xs, [-y for y in ys]

    def _upright(self, x1: float, y1: float, x2: float, y2: float) -> Box:
        xs, ys = self._turn((x1, x2), (y1, y2))
        return Box(min(xs), min(ys), max(xs), max(ys))

    def words(self) -> list[Word]:
        """The words in the order in which they are drawn, which is mostly that of reading."""
        found, chars = self._found, repeat(self._chars)
        firsts, lasts = [word.start() for word in found], [word.end() - 1 for word in found]
        starts, baselines = self._turn(*_ask(_origin, [chars, firsts], "d", 2, pointers=2))
        x1, y1, x2, y2 = _ask(_char_box, [chars, lasts], "f", 4)
        edges = self._turn(x1, y1)[0], self._turn(x2, y2)[0]
        lefts, rights = map(min, starts, *edges), map(max, starts, *edges)
        sizes, fonts = self._styles([(word.start() + word.end() - 1) // 2 for word in found])
        texts = [word[0] for word in found]
        words = list(map(Word, texts, lefts, rights, baselines, sizes, fonts))
        for word, first in zip(words, firsts, strict=True):
            if not word.text.isalpha():
                self._mark(word, first)
        if self._has_right_to_left:
            _mend_right_to_left(words, starts)
        return [word for word in words if math.isfinite(word.left + word.right + word.baseline)]

    def _styles(self, indices: list[int]) -> tuple[Iterator[float], Iterator[Font]]:
        """The size and font of each character. They are asked for once for each text object."""
        chars = repeat(self._chars)
        objects = list(map(_text_object, chars, indices))
        sample = dict(zip(objects, indices, strict=True))
        a, b, c, d, _, _ = _ask(_char_matrix, [chars, sample.values()], "f", 6)
        scales = map(_height_scale, a, b, c, d)
        sizes = {
            each: round(min(1e4, abs(size) * scale), 1) or 1.0
            for each, size, scale in zip(
                sample, map(_font_size, chars, sample.values()), scales, strict=True
            )
        }
        handles = dict(zip(sample, map(_font, sample), strict=True))
        fonts = {handle: _describe(handle) for handle in set(handles.values())}
        return map(sizes.__getitem__, objects), (fonts[handles[each]] for each in objects)

    def _mark(self, word: Word, first: int) -> None:
        """Mark a hyphen that ends a line, and raised digits: 10² is not 102."""
        text = word.text
        if text.endswith(_HYPHENS):
            word.text = text[:-1] + LINE_END_HYPHEN
        elif len(text) > 1 and (text[0] in _DIGITS or text.rstrip(".,:;)")[-1:].isdigit()):
            self._raise_digits(word, range(first, first + len(text)))

    def _raise_digits(self, word: Word, indices: range) -> None:
        chars = repeat(self._chars)
        sample = indices[0], indices[len(word.text.rstrip(".,:;)")) - 1]
        if len(set(map(_text_object, chars, sample))) == 1:
            return
        _, baselines = self._turn(*_ask(_origin, [chars, indices], "d", 2, pointers=2))
        # A word may start with a footnote's number, but what ends it lower is a subscript.
        word.baseline = max(baselines) if word.text[0] in _DIGITS else baselines[0]
        word.text = "".join(
            char.translate(_SUPERSCRIPTS) if word.baseline - y > 0.2 * word.size else char
            for char, y in zip(word.text, baselines, strict=True)
        )

    def links(self) -> Iterator[tuple[Box, str]]:
        position, link, rect = c_int(), raw.FPDF_LINK(), raw.FS_RECTF()
        url = ctypes.create_string_buffer(1024)  # ctypes makes a class for each size of buffer
        while raw.FPDFLink_Enumerate(self._page, position, link):
            action, document = raw.FPDFLink_GetAction(link), self._page.pdf
            if action and (size := raw.FPDFAction_GetURIPath(document, action, None, 0)) > 1:
                if size > len(url):
                    url = ctypes.create_string_buffer(size)
                raw.FPDFAction_GetURIPath(document, action, url, size)
                raw.FPDFLink_GetAnnotRect(link, rect)
                box = self._upright(rect.left, rect.top, rect.right, rect.bottom)
                yield box, url.value.decode("utf-8", "replace")

    def graphics(self) -> Graphics:
        count = raw.FPDFPage_CountObjects(self._page)
        objects = list(map(_page_object, repeat(_address(self._page.raw)), range(count)))
        drawn = Graphics([], [])
        for kind, rect in _graphics(objects):
            box = self._upright(*rect)
            short, long = sorted((box.right - box.left, box.bottom - box.top))
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                drawn.picture_area += short * long
            elif 2 < short <= long < min(1.2 * short, MAX_DOT):
                drawn.dots.append(box)
            elif short < THIN < long < math.inf:
                drawn.rules.append(box)
        return drawn


def _mend_right_to_left(words: list[Word], starts: Sequence[float]) -> None:
    """PDFium spells some Arabic and Hebrew words backwards: their first letter is on the left."""
    for word, start in zip(words, starts, strict=True):
        if (
            start == word.left
            and word.right - start > word.size
            and _RIGHT_TO_LEFT.search(word.text)
        ):
            word.text = word.text[::-1]


def _height_scale(a: float, b: float, c: float, d: float) -> float:
    """How much a matrix enlarges a letter's height. Slanting it does not count."""
    return abs(a * d - b * c) / (math.hypot(a, b) or 1)


def _describe(handle: int | None) -> Font:
    font, buffer = ctypes.cast(handle or 0, raw.FPDF_FONT), ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    name = buffer.value.decode("latin-1").rpartition("+")[2]
    return Font(bool(_BOLD.search(name)), bool(_MONO.search(name)))


Rect = tuple[float, float, float, float]


def _graphics(objects: list[int]) -> Iterator[tuple[int, Rect]]:
    """The type and bounds of each picture, small path, and straight piece of a stroked path."""
    kinds = dict(zip(objects, map(_object_type, objects), strict=True))
    drawn = [each for each in objects if kinds[each] != raw.FPDF_PAGEOBJ_TEXT][:MAX_PATHS]
    bounds = zip(*_ask(_bounds, [drawn], "f", 4, pointers=4), strict=True)
    for address, (x1, y1, x2, y2) in zip(drawn, bounds, strict=True):
        kind, (short, long) = kinds[address], sorted((x2 - x1, y2 - y1))
        if kind == raw.FPDF_PAGEOBJ_IMAGE or short < THIN or long < MAX_DOT:
            yield kind, (x1, y1, x2, y2)
        elif kind in (raw.FPDF_PAGEOBJ_PATH, raw.FPDF_PAGEOBJ_FORM):
            yield from _pieces(address, kind)


def _pieces(address: int, kind: int) -> Iterator[tuple[int, Rect]]:
    handle, matrix = ctypes.cast(address, raw.FPDF_PAGEOBJECT), raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(handle, matrix)
    place = pypdfium2.PdfMatrix.from_raw(matrix).on_rect
    if kind == raw.FPDF_PAGEOBJ_PATH:
        yield from ((kind, place(*rect)) for rect in _strokes(handle))
    else:
        inner = map(_form_object, repeat(address), range(raw.FPDFFormObj_CountObjects(handle)))
        yield from ((each, place(*rect)) for each, rect in _graphics(list(inner)))


def _strokes(path: Any) -> Iterator[Rect]:
    fill, stroke, count = c_int(), c_int(), raw.FPDFPath_CountSegments(path)
    raw.FPDFPath_GetDrawMode(path, fill, stroke)
    if stroke.value and count <= MAX_SEGMENTS:
        points = [_point(raw.FPDFPath_GetPathSegment(path, n)) for n in range(count)]
        for (_, x1, y1), (kind, x2, y2) in pairwise(points):
            if kind == raw.FPDF_SEGMENT_LINETO:
                yield x1, y1, x2, y2


def _point(segment: Any) -> tuple[int, float, float]:
    x, y = c_float(), c_float()
    raw.FPDFPathSegment_GetPoint(segment, x, y)
    return raw.FPDFPathSegment_GetType(segment), x.value, y.value
