"""The paragraph that is being written, and the styles that are open in it."""

from acrawl.content.markdown.inline import BREAK, CODE, LINK, Style, styled

#: The characters that a page may spend on repeating links in each block that they wrap.
MAX_REPEATED = 1_000_000


class Paragraph:
    __slots__ = ("_repeated", "_starts", "in_code", "pieces", "styles")

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.styles: list[Style] = []
        self.in_code = False
        self._starts: list[int] = []
        self._repeated = 0

    def open(self, style: Style) -> None:
        self.styles.append(style)
        self._starts.append(len(self.pieces))

    def close(self) -> None:
        style, start, pieces = self.styles.pop(), self._starts.pop(), self.pieces
        if len(pieces) == start + 1:
            pieces[start] = styled(pieces[start], style)
        elif len(pieces) > start:
            pieces[start:] = [styled("".join(pieces[start:]), style)]

    # A code span holds nothing but text. It is always the innermost style, and is cut in two
    # around anything else.

    def open_code(self) -> None:
        self.in_code = True
        self.open(CODE)

    def close_code(self) -> None:
        self.in_code = False
        self.close()

    def open_link(self, style: Style) -> None:
        if self.in_code:
            self.close()
        self.open(style)
        if self.in_code:
            self.open(CODE)

    def close_link(self) -> None:
        self.close()
        if self.in_code:
            self.close()
            self.open(CODE)

    def add_markup(self, markup: str) -> None:
        pieces = self.pieces
        if self.in_code:
            if len(pieces) > (start := self._starts[-1]):
                pieces[start:] = [styled("".join(pieces[start:]), CODE)]
            self._starts[-1] = len(pieces) + 1
        pieces.append(markup)

    def ends_in_break(self) -> bool:
        return BREAK in self.pieces[-2:] and self.pieces[-1].isspace()

    def take(self) -> str:
        """The marked text so far. Markdown's styles end with a block, so open ones start again."""
        if self.styles:
            self._restart_styles()
        text = "".join(self.pieces)
        self.pieces.clear()
        return text

    def _restart_styles(self) -> None:
        styles = self.styles.copy()
        while self.styles:
            self.close()
        for style in styles:
            if style[0] == LINK:
                self._repeated += len(style[1])
                style = style if self._repeated < MAX_REPEATED else ("", "")
            self.styles.append(style)
            self._starts.append(0)
