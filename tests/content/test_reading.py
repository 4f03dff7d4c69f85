"""Text, content and Markdown hold what a reader gets to see, in the order in which it reads."""

import pytest

import acrawl

PROSE = "<p>" + "The pump lifts water from the well to the tank on the roof. " * 8 + "</p>"


def cases(**named):
    return pytest.mark.parametrize("html", named.values(), ids=named)


def read(html, **options):
    source = f"<main><h1>Pump</h1>{PROSE}{html}{PROSE}</main>"
    return acrawl.parse(source, "http://site.test/", extract="content,sections,markdown", **options)


def middle(page):
    """The lines between the two paragraphs, on which all three parts must agree."""
    assert page.text == page.content
    markdown = page.markdown.replace("**", "").replace("#", "").split("\n\n")
    assert [line.strip() for line in markdown] == page.text.split("\n")
    return page.text.split("\n")[2:-1]


RADIOS = "<input type=radio id=a><input type=radio id=b>"
LABELS = "<label for=a>Linux</label><label for=b>macOS</label>"
PANELS = "<div>Use apt.</div><div>Use brew.</div>"


@cases(
    radios_then_boxes=f"<div>{RADIOS}<p class=tabbed-labels>{LABELS}</p><div>{PANELS}</div></div>",
    radios_in_turn="<div class=tab-set><input type=radio><label>Linux</label><div>Use apt.</div>"
    "<input type=radio><label>macOS</label><div>Use brew.</div></div>",
    radios_then_siblings=f"<div class=tabs>{RADIOS}{LABELS}{PANELS}</div>",
    roles_in_order="<ul role=tablist><li role=tab>Linux<li role=tab>macOS</ul>"
    "<div><div role=tabpanel>Use apt.</div><div role=tabpanel hidden>Use brew.</div></div>",
    roles_by_id="<div role=tablist><button role=tab aria-controls=b>macOS</button>"
    "<button role=tab id=t>Linux</button></div><div role=tabpanel aria-labelledby=t>Use apt.</div>"
    '<div role=tabpanel id=b style="display:none">Use brew.</div>',
    bootstrap='<ul><li><a data-toggle=tab href="#a">Linux</a><li><a data-toggle=tab href="#b">macOS'
    "</a></ul><div class=tab-pane id=a>Use apt.</div><div class=tab-pane id=b>Use brew.</div>",
    as_an_accordion="<h3 role=tab id=a>Linux</h3><div role=tabpanel aria-labelledby=a>Use apt."
    "</div><h3 role=tab id=b>macOS</h3><p role=tabpanel aria-labelledby=b hidden>Use brew.",
)
def test_each_tab_stands_before_its_panel(html):
    assert middle(read(html)) == ["Linux", "Use apt.", "macOS", "Use brew."]
    assert read(html, full_page=True).markdown == read(html).markdown


def test_tabs_in_tabs_keep_their_own_panels():
    def tabs(a, first, b, second):
        strip = f"<ul role=tablist><li role=tab>{a}<li role=tab>{b}</ul>"
        return (
            f"{strip}<div><div role=tabpanel>{first}</div><div role=tabpanel>{second}</div></div>"
        )

    html = tabs("Linux", tabs("Debian", "apt", "Fedora", "dnf"), "macOS", "brew")
    assert middle(read(html)) == ["Linux", "Debian", "apt", "Fedora", "dnf", "macOS", "brew"]


def test_tabs_that_filter_one_panel_do_not_label_it():
    tabs = "<p role=tab aria-controls=p>All</p><p role=tab aria-controls=p>New</p>"
    assert "**" not in read(f"{tabs}<div role=tabpanel id=p>Pumps</div>").markdown


@cases(
    controlled="<h3><button aria-controls=p>Noise</button></h3><div><p id=p hidden>It hums.</div>",
    expanded="<h3><button aria-expanded=false>Noise</button></h3><div hidden>It hums.</div>",
    named='<h3>Noise</h3><div class="faq-body" style="display: none">It hums.</div>',
    in_an_accordion="<dl class=accordion><dt>Noise<dd hidden>It hums.</dl>",
    a_question="<h3>Noise?</h3><div hidden>It hums.</div>",
    a_bare_button="<div><button aria-expanded=false>Noise</button><p hidden>It hums.</p></div>",
)
def test_an_accordion_has_its_answers(html):
    assert [line.rstrip("?") for line in middle(read(html))] == ["Noise", "It hums."]


@cases(
    message="<h3>Write to us</h3><div hidden>Secret</div>",
    menu="<p aria-expanded=false>More</p><ul hidden><li><a href=/a>Secret</a></ul>",
    dialog="<p aria-controls=d>More</p><div id=d role=dialog hidden>Secret</div>",
)
def test_what_else_is_hidden_stays_so(html):
    page = read(html)
    assert "Secret" not in page.text + page.content + page.markdown


def test_panels_are_opened_for_markdown_alone():
    assert "It hums." in read("<h3>Noise?</h3><p hidden>It hums.", omit="meta,text").markdown


def test_a_manual_keeps_its_buttons_and_not_the_contents_beside_its_article():
    article = f'<h1>Pump</h1>{PROSE * 2}<p><a class="md-button" href="/buy">Order</a></p>'
    html = f'<main><article>{article}</article><div><ul><li><a href="#a">Noise</a></ul></div>'
    page = acrawl.parse(f"<meta name=generator content=Docusaurus>{html}", extract="content")
    assert page.content.split("\n")[3:] == ["Order"]


def test_a_button_that_only_unfolds_is_not_content():
    page = read("<button aria-expanded=false>Show more</button><p hidden>It hums.</p>")
    assert page.content.split("\n")[2:-1] == ["It hums."]


def test_a_shadow_root_gives_its_text_and_links_with_its_slots_filled():
    inner = "<x-b><template shadowrootmode=closed><p>Inner <slot></slot></template>light</x-b>"
    page = read(
        "<x-a><template shadowrootmode=open><h2><slot name=title>None</slot></h2>"
        f"<p><slot name=other>Fallback</slot><a href=/in></a></p>{inner}</template>"
        "<span slot=title>Title</span></x-a><template><a href=/inert>Inert</a></template>"
    )
    assert middle(page) == ["Title", "Fallback", "Inner light"]
    assert page.links == ["http://site.test/in"]


EDIT = '<span class="mw-editsection">[<a href="/w?action=edit">bearbeiten</a>]</span>'


@cases(
    inside=f"<h2><span id=h>History</span>{EDIT}</h2>",
    beside=f"<div><h2>History</h2>{EDIT}</div>",
    unnamed='<h2>History <small>[<a href="/edit">edit</a>]</small></h2>',
    skip_link='<a href="#main">Skip to content</a><h2>History</h2>',
    wiki='<div id=siteSub>From Wiki</div><a class="mw-jump-link" href="#n">Zur Navigation</a>'
    '<h2>History</h2><div class="printfooter">Retrieved from "<a href="/w">w</a>"</div>',
)
def test_a_pages_controls_are_not_its_text(html):
    page = read(html)
    assert middle(page) == ["History"]
    assert page.sections[-1]["path"] == [each["text"] for each in page.headings]
    assert read(html, full_page=True).markdown == page.markdown


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<ruby>潮<rt>ちょう</rt>位<rp>(</rp><rt>い</rt><rp>)</rp></ruby>", "潮位"),
        ("潮位を\n  測る。\n<b>今日</b>\n<b>は</b>", "潮位を測る。今日は"),
        ("潮位 を\nGPS\nで 한국\n말", "潮位 を GPS で 한국 말"),
        ("Kreisel&shy;pumpe", "Kreiselpumpe"),
        ('<dl><dt>speed<span class="classifier">int</span></dl>', "speed: int"),
    ],
)
def test_words_read_as_they_are_shown(html, expected):
    assert middle(read(f"<div>{html}</div>")) == [expected]


def test_a_lazy_image_is_listed_by_its_real_address():
    html = '<picture><source srcset="/i.webp 2x"><img alt="a"></picture>'
    images = acrawl.parse(html, "http://site.test/", extract="images").images
    assert images == [{"url": "http://site.test/i.webp", "alt": "a"}]
