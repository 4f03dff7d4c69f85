"""A page's Markdown, cut at its headings."""

import pytest
from test_markdown import URL, convert

from acrawl.content.html.document import Document
from acrawl.content.markdown import to_blocks
from acrawl.content.sections import to_sections

PAGE = """<p>Intro</p><h1 id=top>Guide</h1><p>a</p><h3>Deep</h3><h2>Install</h2>
<pre># not a heading</pre><blockquote><h2>Quoted</h2></blockquote><h3>Linux</h3><h1>End</h1>"""


def sections(html):
    doc = Document(html, URL)
    return to_sections(to_blocks([doc.tree.body], doc))


def test_each_heading_opens_a_section_under_the_higher_ones_before_it():
    assert [(s["heading"], s["level"], s["path"]) for s in sections(PAGE)] == [
        (None, 0, []),
        ("Guide", 1, ["Guide"]),
        ("Deep", 3, ["Guide", "Deep"]),
        ("Install", 2, ["Guide", "Install"]),
        ("Linux", 3, ["Guide", "Install", "Linux"]),
        ("End", 1, ["End"]),
    ]


def test_the_sections_add_up_to_the_page():
    parts = [section["markdown"] for section in sections(PAGE)]
    assert parts[:2] == ["Intro", "# Guide\n\na"]
    assert "\n\n".join(parts) == convert(PAGE)


def test_a_page_without_text_has_no_sections():
    assert sections("<h1> </h1>") == []


def test_a_heading_is_plain_text():
    [section] = sections(
        "<h1><a href='/f(x)'><code>a\\*b</code></a> <i>[c]</i>&lt;sup&gt;<sup>2</sup>"
        " <img src=i.png alt=d></h1>"
    )
    assert section["heading"] == "a\\*b [c]<sup>2 d"


@pytest.mark.parametrize(
    ("html", "anchor"),
    [
        ("<section id=no><h2 id=yes>T</h2></section>", "yes"),
        ("<h2><span id=yes>T</span></h2>", "yes"),
        ("<h2><a name=yes></a>T</h2>", "yes"),
        ("<div id=no><a name=yes></a>\n<!-- c --><h2>T</h2></div>", "yes"),
        ("<p><a id=yes></a></p><h2>T</h2>", "yes"),
        ("<section id=yes>\n<header><div><h2>T</h2></div></header></section>", "yes"),
        ("<section id=é><span id=no></span><h2>T<a href='#%C3%A9'>¶</a></h2></section>", "é"),
        ("<section id=no><p>text</p><h2>T</h2></section>", None),
        ("<p id=no>text</p><h2>T</h2>", None),
        ("<body id=no><h2>T</h2>", None),
    ],
)
def test_the_anchor_leads_to_the_heading(html, anchor):
    assert sections(html)[-1]["anchor"] == anchor


@pytest.mark.parametrize(
    "inside",
    [
        "Title<a class=headerlink href=#t>¶</a>",
        "<a href=#t>#</a> Title",
        "Title<a href=/a/b#t>\u200b</a>",
        "Title <a class=heading-anchor href=#t><span class=sr-only>Permalink</span></a>",
        "<a class=anchor href=#t>Title</a>",
    ],
)
def test_a_permalink_is_not_part_of_the_heading(inside):
    [section] = sections(f"<h2 id=t>{inside}</h2>")
    assert (section["heading"], section["markdown"]) == ("Title", "## Title")
