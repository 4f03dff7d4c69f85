"""The CSS selectors that users give."""

#: The parts that are made of the main content.
MAIN_PARTS = frozenset({"content", "markdown", "sections", "content_html"})
#: The `detail` of a page on which `select` matches nothing.
NOTHING_SELECTED = "Nothing on this page matches --select, so it has no main content."
LONGEST = 1000


def check_selector(selector: str) -> str:
    """The selector, trimmed. Raises ValueError if the HTML parser cannot use it."""
    from selectolax.lexbor import SelectolaxError

    from acrawl.base.parser import parse_html

    if len(selector) > LONGEST:
        raise ValueError(f"a CSS selector has at most {LONGEST:,} characters")
    try:
        # The parser closes an open bracket or string at the end, but not ahead of another selector.
        if [node.tag for node in parse_html("<x-end>").css(f"{selector}, x-end")][-1:] == ["x-end"]:
            return selector.strip()
    except (SelectolaxError, UnicodeError):
        pass
    raise ValueError(f"{selector!r} is not a CSS selector such as 'main .post'")
