"""Whatever the page holds, a real Markdown parser gives back its text and its structure."""

from html import escape
from urllib.parse import unquote

from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from test_markdown import URL, convert

from acrawl.base import urls
from acrawl.base.parser import parse_html
from acrawl.content.html.text import block_text

render = MarkdownIt("commonmark", {"maxNesting": 100}).enable(["table", "strikethrough"]).render

SYNTAX = [
    *"\\`*_[]()<>!#&;|~-+=:.\"'$/",
    *["a", "b", "1", " ", " ", "\n", "é", "。", "€", "\xa0", "中", "ि"],
    *["```", "~~~", "---", "1. ", "- ", "<b>", "<!--", "&amp;", "&#35;", "amp;", "]: ", "](x)"],
    *["<a@b.c>", "http://a.test/~b_c", "    "],
]
STYLES = {"b": "strong", "i": "em", "s": "s", "code": "code", "a": "a", "sub": "sub"}

raw = st.lists(st.sampled_from(SYNTAX), min_size=1, max_size=4).map("".join)
words = raw.map(escape)
filled = raw.filter(str.strip).map(escape)


def element(tags, content):
    def write(tag, inner):
        return f"<{tag}{' href=/to' * (tag == 'a')}>{inner}</{tag}>"

    return st.builds(write, st.sampled_from(tags), content)


def several(parts, most=3):
    return st.lists(parts, min_size=1, max_size=most).map("".join)


def styled(leaves, most):
    def wrap(inner):
        return element([*STYLES, "span"], several(inner))

    return several(st.recursive(leaves, wrap, max_leaves=most))


inlines = styled(words | st.just("<br>"), 8)
texts = st.tuples(filled, styled(words, 2)).map("".join)
tables = element(
    ["table"], several(element(["tr"], several(element(["td", "th"], texts | st.just("")))))
)
leaves = element(["p"], texts) | element(["pre"], filled)


def containers(inner):
    items = several(element(["li"], several(inner, 2)))
    return element(["ul", "ol"], items) | element(["blockquote"], several(inner))


structures = several(
    st.recursive(leaves, containers, max_leaves=8) | element(["h1", "h3", "h6"], texts)
)
anything = several(
    st.recursive(
        inlines | tables | st.just("<hr>"),
        lambda inner: element(
            ["div", "h2", "ul", "ol", "li", "dt", "blockquote", "b", "i", "a", "code"],
            several(inner),
        ),
        max_leaves=6,
    )
)


def there_and_back(html):
    return parse_html(html).body, parse_html(render(convert(html))).body


def ancestors(node):
    while (node := node.parent) is not None:
        yield node.tag


def characters(body, tags):
    """Each visible character, with those of the elements around it that are in `tags`."""
    return [
        (character, [tags[tag] for tag in ancestors(node) if tag in tags])
        for node in body.traverse(include_text=True)
        for character in "".join((node.text_content or "").split())
    ]


@given(anything)
def test_the_words_come_back_unchanged(html):
    source, result = there_and_back(html)
    assert block_text([result]).split() == block_text([source]).split()


@settings(max_examples=300)
@given(inlines)
def test_no_character_gains_a_style_and_none_loses_its_link_or_code(html):
    source, result = there_and_back(html)
    same = {tag: tag for tag in STYLES.values()}
    for (_, had), (_, has) in zip(
        characters(source, STYLES), characters(result, same), strict=True
    ):
        assert {"a", "code"} & set(had) <= set(has) <= set(had)


@given(structures)
def test_every_character_stays_in_its_headings_lists_and_quotes(html):
    source, result = there_and_back(html)
    tags = {tag: tag for tag in ("h1", "h3", "h6", "ul", "ol", "li", "blockquote", "pre")}
    assert characters(result, tags) == characters(source, tags)
    assert len(result.css("li, ul, ol")) == len(source.css("li, ul, ol"))


@given(several(raw | st.sampled_from("\t\n"), 6).filter(str.strip), st.sampled_from(range(3)))
def test_code_is_exact_at_any_depth(code, depth):
    html = "<ol><li><blockquote><ul><li>" * depth + f"<pre><code>{escape(code)}\n</code></pre>"
    assert there_and_back(html)[1].css_first("pre").text() == code + "\n"


@settings(max_examples=50)
@given(st.lists(st.tuples(texts, texts), min_size=2, max_size=2))
def test_every_cell_keeps_its_place(rows):
    source, result = there_and_back(
        "<table>" + "".join(f"<tr><th>{a}<td>{b}" for a, b in rows) + "</table>"
    )
    cells = [cell.text().split() for cell in result.css("th, td") if cell.text()]
    assert cells == [cell.text().split() for cell in source.css("th, td")]


@given(raw, st.sampled_from(["/p", "/?", "/#x", "mailto:"]), filled)
def test_a_link_or_image_keeps_its_url(tail, start, alt):
    href = escape(start + tail)
    _, result = there_and_back(f'<a href="{href}">x</a><img src="{href}x" alt="{alt}">')
    assert unquote(result.css_first("a").attrs["href"]) == unquote(urls.join(URL, start + tail))
    assert len(result.css("img")) == 1
