"""The main content of pages as people write them."""

from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import acrawl
from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text

URL = "https://site.test/a/page"
PROSE = [
    f"Paragraph {n} tells how the river was surveyed, what the party found along its banks, and "
    "why the maps that they drew were still in use a century later."
    for n in range(30)
]
SOCIAL = '<meta property="og:title" content="The river">'
NAV = '<nav><a href="/">Home</a> <a href="/shop">Shop</a></nav>'
COOKIES = (
    '<div class="cookie-banner"><p>We use cookies to improve your visit. Accept them?</p></div>'
)
FOOTER = "<footer><p>Copyright 2024 Rivers Ltd. All rights reserved.</p></footer>"


def paragraphs(texts):
    return "".join(f"<p>{text}</p>" for text in texts)


def lines(html):
    return (acrawl.parse(html, url=URL, extract=["content"]).content or "").splitlines()


def markdown(html):
    return acrawl.parse(html, url=URL, extract=["markdown"]).markdown


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("<h1>Hi</h1><p>One line.</p>", ["Hi", "One line."]),
        ("Just text", ["Just text"]),
        ("<p>a</p><script>f()</script><style>p{}</style><p>b</p>", ["a", "b"]),
        ("<div>red<h3>green</h3>tan</div>", ["red", "green", "tan"]),
        ('<p>Intro.</p><a href="/next">Next</a>', ["Intro.", "Next"]),
        ('<a href="/b">Back</a><h1>Hi</h1><p>One line.</p>', ["Hi", "One line."]),
        ("<h2>A</h2><h3>B</h3><p>c</p><h2>D</h2>", ["A", "B", "c", "D"]),
        (NAV, ["Home Shop"]),
        ("", []),
        ("<frameset><frame src=a></frameset>", []),
    ],
)
def test_a_tiny_page_keeps_what_it_says(html, wanted):
    assert lines(html) == wanted


@pytest.mark.parametrize("head", ["", SOCIAL])
@pytest.mark.parametrize("wrapper", ["main", "article", "div"])
@pytest.mark.parametrize("body", [["Short."], PROSE[:2], PROSE], ids=["tiny", "short", "long"])
def test_what_surrounds_the_content_is_gone(head, wrapper, body):
    html = f"""{head}<header><a href="/">Rivers Ltd</a>{NAV}</header>{COOKIES}
        <{wrapper}><h1>The river</h1>
        <div class="share-bar"><a href="/t">Tweet this</a> <a href="/f">Share this</a></div>
        {paragraphs(body)}</{wrapper}>
        <aside><h3>Popular</h3><ul><li><a href="/1">Lakes</a><li><a href="/2">Seas</a></ul></aside>
        <div id="sidebar"><p>Buy our atlas today, and get a second one free.</p></div>{FOOTER}"""
    assert lines(html) == ["The river", *body]


@pytest.mark.parametrize("head", ["", SOCIAL])
def test_nothing_is_missing_from_the_middle_of_an_article(head):
    middle = """<h2>Links</h2><ul><li><a href="/x">First</a><li><a href="/y">Second</a></ul>
        <p>No.</p><p><a href="/z">A paragraph that is a link</a></p><pre>x = 1</pre><p>No.</p>
        <table><tr><th>Name<th>Miles<tr><td><a href="/n">Nile</a><td>4132<tr><td>Po<td>405</table>
        <blockquote><p>Onward.</p><footer>The captain</footer></blockquote>"""
    article = f"<h1>The river</h1>{paragraphs(PROSE[:15])}{middle}{paragraphs(PROSE[15:])}"
    found = lines(f"{head}{NAV}<article>{article}</article>{FOOTER}")
    assert found == Document(article, URL).text.splitlines()


def test_a_table_keeps_every_row():
    rows = "".join(f'<tr><td><div><a href="/{n}">Item {n}</a></div><td>{n}' for n in range(200))
    found = lines(f"{SOCIAL}<h1>Stock</h1>{paragraphs(PROSE)}<table>{rows}</table><p>{PROSE[0]}")
    assert all(f"Item {n}" in "\n".join(found) for n in range(200))


def test_a_page_laid_out_with_a_table_loses_its_menu():
    menu = "<br>".join(f'<a href="/{n}">Section {n}</a>' for n in range(12))
    html = f"<table><tr><td>{menu}<td><h1>The river</h1>{paragraphs(PROSE[:5])}</table>"
    assert lines(html) == ["The river", *PROSE[:5]]


@pytest.mark.parametrize("head", ["", SOCIAL])
@pytest.mark.parametrize("item", ["<li>{}</li>", "<li><div>{}</div></li>"])
def test_an_index_keeps_its_links(head, item):
    names = [f"Chapter {n}" for n in range(60)]
    items = "".join(item.format(f'<a href="/{name}">{name}</a>') for name in names)
    assert lines(f"{head}{NAV}<h1>Index</h1><ul>{items}</ul>{FOOTER}") == ["Index", *names]


@pytest.mark.parametrize("head", ["", SOCIAL])
def test_text_without_spaces_is_content(head):
    body = [f"第{n}段：这条河流经三个省份，沿岸的居民世代以捕鱼为生。" for n in range(25)]
    menu = "".join(f'<div><a href="/{n}">栏目{n}</a></div>' for n in range(20))
    html = f"{head}<div>{menu}</div><div><h1>河流</h1>{paragraphs(body)}</div>{FOOTER}"
    assert lines(html) == ["河流", *body]


def test_hidden_text_is_gone_and_a_closed_tab_is_not():
    html = """<h1>Hi</h1><p hidden>a</p><div style="DISPLAY: none"><p>b</p><p>c</p></div>
        <p>Seen<span hidden>d</span>.</p><div role="tabpanel" hidden><p>Second tab.</p></div>"""
    assert lines(html) == ["Hi", "Seen.", "Second tab."]


@pytest.mark.parametrize(
    "html",
    [
        '<div class="has-sidebar"><h1>The river</h1>{}</div>',
        '<h1>The river</h1><div class="post tag-cookies">{}</div>',
        '<h1>The river</h1><section id="cookie-objects">{}</section>',
        '<p>Loading</p><div style="display:none"><main><h1>The river</h1>{}</main></div>',
        "<div id=app></div><noscript><h1>The river</h1>{}</noscript>",
        "<nav><a href=/>Home</a><h1>The river</h1>{}",
        "<form><h1>The river</h1>{}</form>",
    ],
)
def test_content_survives_a_misleading_wrapper(html):
    assert lines(html.format(paragraphs(PROSE[:6])))[-7:] == ["The river", *PROSE[:6]]


def test_a_manual_keeps_the_sidebars_in_its_text():
    html = f"""<meta name="generator" content="DocBook XSL"><div class="chapter"><h1>The river</h1>
        <p>{PROSE[0]}</p><div class="sidebar"><p>{PROSE[1]}</p></div><p>{PROSE[2]}</p></div>
        <div class="navfooter"><a href="/next">Next</a></div>"""
    assert lines(html) == ["The river", *PROSE[:3]]


def test_an_empty_shell_falls_back_to_its_json_ld():
    data = f'{{"@type": "Article", "articleBody": "{PROSE[0]}\\n<b>{PROSE[1]}</b>"}}'
    html = f'<script type="application/ld+json">{data}</script><div id="app"></div>'
    assert lines(html) == PROSE[:2]
    assert markdown(html).strip() == "\n\n".join(PROSE[:2])


@pytest.mark.parametrize("head", ["", SOCIAL])
def test_pictures_in_the_article_stay_and_others_go(head):
    figure = '<figure><img src="map.png" alt="Map"><figcaption>The map</figcaption></figure>'
    found = markdown(
        f"""{head}<header><img src="logo.png" alt="Logo"></header><h1>The river</h1>
        {paragraphs(PROSE[:15])}{figure}<p><img src="boat.png" alt="Boat"></p>
        <div class="share"><img src="icon.png" alt="Icon"></div>{paragraphs(PROSE[15:])}"""
    )
    pictures = [name for name in ("logo", "map", "boat", "icon") if f"/{name}.png" in found]
    assert pictures == ["map", "boat"]


@pytest.mark.parametrize("opening", ["<span>", "<div>", "<ul><li>", "<table><tr><td>", "<div>x"])
def test_a_deep_page_is_read(opening):
    assert lines(opening * 2000 + f"<div><p>{PROSE[0]}</p></div>")[-1] == PROSE[0]


TAGS = "div p main article nav aside a span ul li table tr td h1 h2 pre figure figcaption noscript"
PIECES = st.sampled_from(
    [
        *(f"<{tag}>" for tag in TAGS.split()),
        *(f"</{tag}>" for tag in TAGS.split()),
        *("<div hidden>", '<div class="share">', "<div class>", "<img>", "<!-- -->", "<svg>", " "),
        *[None] * 12,
    ]
)


@given(st.lists(PIECES, max_size=60))
def test_any_markup_gives_words_of_the_page_once_and_in_order(pieces):
    html = "".join(piece or f" {n} " for n, piece in enumerate(pieces))
    numbers = [int(word) for word in " ".join(lines(html)).split()]
    in_tree = [int(word) for word in Document(html, URL).tree.root.text().split()]
    assert numbers == [number for number in in_tree if number in numbers]


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("postgresql-doc-15/html/sql-createindex.html", ".refentry"),
        ("postgresql-doc-15/html/sql-commands.html", ".reference"),
        ("postgresql-doc-15/html/datatype-numeric.html", ".sect1"),
        ("python3.11/html/library/http.cookies.html", "[role=main]"),
        ("python3.11/html/library/index.html", "[role=main]"),
        ("python3.11/html/tutorial/errors.html", "[role=main]"),
        ("openjdk-17-jre-headless/api/java.base/java/io/Flushable.html", "main"),
        ("openjdk-17-jre-headless/api/java.base/java/net/package-summary.html", "main"),
    ],
)
def test_a_manual_keeps_its_whole_body_and_nothing_else(path, body):
    file = Path("/usr/share/doc", path)
    if not file.exists():
        pytest.skip(f"{file} is not installed")
    doc = Document(file.read_bytes(), URL)
    doc.tree.strip_tags(["button"])
    html = doc.tree.html
    assert lines(html) == block_text(doc.tree.css(body)).splitlines()


STORY = PROSE[:2]
REMARKS = [
    f"Reader {n} has walked those banks too, and says that the maps are wrong." for n in range(100)
]
TEASERS = "".join(
    f'<div><h3><a href="/{n}">The lake that {n} parties could not find</a></h3><p>{text}</p></div>'
    for n, text in enumerate(PROSE[10:22])
)


def remarks(item):
    return "".join(item.format(n=n, text=text) for n, text in enumerate(REMARKS))


NAMED = remarks('<div class="comment"><b>Ann {n}</b><p>{text}</p></div>')
UNNAMED = remarks('<div class="x1"><div>Ann {n}</div><p>{text}</p></div>')


@pytest.mark.parametrize("head", ["", SOCIAL])
@pytest.mark.parametrize("wrapper", ["main", "article", "div"])
@pytest.mark.parametrize(
    "after",
    [
        f'<section id="comments"><h2>What you say</h2>{NAMED}</section>',
        NAMED,
        f"<ol class=commentlist>{remarks('<li><p>{text}</p>')}</ol>",
        f"<section><h2>Kommentare</h2><div>{UNNAMED}</div></section>",
        f"<h2>100 comments</h2>{paragraphs(REMARKS)}",
        f"<section><h2>Trending</h2>{TEASERS}</section><div><h2>Most read</h2>{TEASERS}</div>",
        f"<div><header><h2>Les plus lus</h2><p><a href=/>Tout</a></header>{TEASERS}</div>",
        f"<h3>Читайте также</h3>{TEASERS.replace('<div>', '').replace('</div>', '')}",
    ],
    ids=["named", "loose", "list", "labelled", "counted", "teasers", "french", "flat"],
)
def test_a_short_story_is_not_swamped_by_what_follows_it(head, wrapper, after):
    html = f"{head}{NAV}<{wrapper}><h1>The river</h1>{paragraphs(STORY)}{after}</{wrapper}>"
    assert lines(html) == ["The river", *STORY]


@pytest.mark.parametrize("head", ["", SOCIAL])
def test_a_story_goes_on_after_a_list_of_others(head):
    links = "".join(f'<li><a href="/{n}">The lake that {n} parties missed</a>' for n in range(4))
    html = f"""{head}<article><h1>The river</h1>{paragraphs(PROSE[:4])}
        <h3>Related articles</h3><ul>{links}</ul>{paragraphs(PROSE[4:9])}</article>"""
    assert lines(html) == ["The river", *PROSE[:9]]


@pytest.mark.parametrize("head", ["", SOCIAL])
@pytest.mark.parametrize("heading", ["Comments", "2. Comments", "Related work"])
def test_a_chapter_with_a_misleading_heading_stays(head, heading):
    html = f"""{head}<main><h1>The river</h1>{paragraphs(PROSE[:4])}
        <section><h2>{heading}</h2>{paragraphs(PROSE[4:20])}</section></main>"""
    assert lines(html) == ["The river", *PROSE[:4], heading, *PROSE[4:20]]


def test_a_forum_keeps_its_replies():
    html = f"<main><h1>The river</h1>{paragraphs(STORY)}{NAMED}</main>"
    page = acrawl.parse(html, url="https://site.test/forum/the-river", extract=["content"])
    assert set(REMARKS) <= set(page.content.splitlines())


@pytest.mark.parametrize(
    ("line", "stays"),
    [
        ('<p>Read more: <a href="/x">The lake that nobody could find</a></p>', False),
        ('<p><b>Czytaj też:</b> <a href="/x">Jezioro, którego nikt nie znalazł</a></p>', False),
        ("<p>Advertisement</p>", False),
        ("<p>Foto: Ann Lee</p>", False),
        ("<figure><img src=a><figcaption>A boat. © Getty Images</figcaption></figure>", False),
        ("<figure><img src=a><figcaption>Figure 2: the delta</figcaption></figure>", True),
        ('<p>Source: <a href="/x">The surveyor general of the colony</a></p>', True),
        ("<p>Read more books about rivers.</p>", True),
    ],
)
def test_interruptions_of_a_story(line, stays):
    html = f"{SOCIAL}<h1>The river</h1>{paragraphs(PROSE[:9])}{line}{paragraphs(PROSE[9:18])}"
    assert len(lines(html)) == 19 + stays


def test_a_closing_plea_is_gone():
    plea = '<p>Did you like this story? <a href="/n">Sign up</a> for our newsletter today.</p>'
    html = f"{SOCIAL}<article><h1>The river</h1>{paragraphs(PROSE[:9])}{plea}</article>"
    assert lines(html) == ["The river", *PROSE[:9]]


def test_the_main_of_a_manual_needs_no_model(monkeypatch):
    monkeypatch.delattr("acrawl.content.main.prune.predictor")
    html = f"""<meta name="generator" content="Sphinx">{NAV}<main><h1>The river</h1>
        <button>Copy</button>{paragraphs(PROSE[:5])}<aside><p>{PROSE[5]}</p></aside></main>"""
    assert lines(html) == ["The river", *PROSE[:6]]
