import asyncio
import itertools
import json
import re
import subprocess
import sys

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import reply

import acrawl
from acrawl.base.page import Page
from acrawl.content.design import profile as module
from acrawl.content.design.profile import SiteDesign, finish_design, page_design
from acrawl.content.html.document import Document
from acrawl.pipeline import stylesheet_stage
from acrawl.pipeline.stylesheet_stage import Stylesheets

SITE = "http://site.test"
WORDS = "Enough words to make a block of text that a reader would call a column of the page."


def draft(html):
    # As it arrives from a child process.
    return json.loads(msgspec.json.encode(page_design(Document(html, SITE + "/a/"))))


def design(html):
    return finish_design(draft(html), [])


def colors(found):
    return [entry["color"] for entry in found["colors"]]


def fonts(found):
    return [entry["font"] for entry in found["fonts"]]


def link(href):
    return f'<link rel="stylesheet" href="{href}">'


class Files:
    """A `fetch_text` that keeps a log."""

    def __init__(self, files):
        self.files, self.log = files, []

    async def __call__(self, url):
        self.log.append(path := url.removeprefix(SITE))
        await asyncio.sleep(0)
        return self.files(path) if callable(self.files) else self.files.get(path)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("#F00", "#ff0000"),
        ("#11223344", None),
        ("#112233ee", "#112233"),
        ("rgb(1, 2, 3)", "#010203"),
        ("rgb(300 -5 0 / 90%)", "#ff0000"),
        ("hsl(120deg 100% 25%)", "#008000"),
        ("RebeccaPurple", "#663399"),
        ("oklch(62.3% 0.214 259.815)", "#2b7fff"),
        ("lab(54.29 80.8 69.89)", "#ff0000"),
        ("var(--missing, teal)", "#008080"),
        ("var(--alias)", "#0a141e"),
        ("rgba(var(--channels), 1)", "#0a141e"),
        ("var(--loop)", None),
        ("transparent", None),
        ("color()", None),
        ("oklch(1 1e300 0)", None),
        ("'</style><script>'", None),
    ],
)
def test_colours_leave_as_hex(value, expected):
    variables = "--channels: 10, 20, 30; --alias: rgb(var(--channels)); --loop: var(--loop)"
    found = design(f'<style>:root {{ {variables} }}</style><p style="color: {value}">Text')
    assert colors(found) == ([expected] if expected else [])


@pytest.mark.parametrize(
    "css",
    [
        "p { color: blue } .unused, table p { color: red }",
        ".x { color: blue } p { color: red }",
        "p { color: red } p { color: blue }",
        "p { color: blue !important } #y { color: red }",
        "p { color: blue } p:hover, p::before, h1 + p { color: red }",
        "p { color: blue } @media print { p { color: red } }",
        "p { color: blue } @media (prefers-color-scheme: dark) { p { color: red } }",
        "@media (min-width: 48em) { p {color: blue} } @media (width <= 600px) { p {color: red} }",
        "p { color: blue } @layer base { #y { color: red } }",
        "main > p { color: blue } body > p.x { color: red }",
        "p:not(.z) { color: blue } p:not(.x) { color: red }",
        ":is(main, aside) p { color: blue } :where(#y) { color: red }",
        "main { color: red; & .x { color: blue } }",
        ":root { --c: red } main { --c: blue } p { color: var(--c) }",
        "p { color: blue } [data-theme=dark] p { color: red }",
        r".md\:big { color: blue }",
        "p { color: blue } aside { display: none; background: red }",
        "main { color: blue } * { border: 0 solid red; border-color: red }",
    ],
)
def test_only_the_rule_that_wins_counts(css):
    body = '<main><p class="x md:big" id="y">Text</p></main><aside></aside>'
    assert colors(design(f"<style>{css}</style>{body}")) == ["#0000ff"]


def test_a_page_has_its_five_most_used_colours():
    html = "".join(f'<p style="color: #00000{n}">{"word " * 10 * n}</p>' for n in range(1, 8))
    assert colors(design(html)) == [f"#00000{n}" for n in (7, 6, 5, 4, 3)]


def test_backgrounds_borders_and_old_attributes_count():
    html = """<body bgcolor="#010101"><font color="navy" face="Verdana, Arial">Text</font>
    <div style="border: 1px solid #020202;
    background: url(red.png) linear-gradient(#030303, red)">"""
    assert set(colors(design(html))) == {"#010101", "#020202", "#030303", "#000080"}
    assert fonts(design(html)) == ["Verdana"]


def test_fonts_rank_by_the_text_set_in_them():
    found = design(f"""<style>
        @font-face {{ font-family: Shipped }}
        :root {{ --head: "Playfair Display", serif }}
        body {{ font: italic 700 1rem/1.5 Open Sans, Arial }}
        h1 {{ font-family: var(--head) }} em {{ font-family: "open sans" }}
        i {{ font-family: Icons }}
        </style><h1>Title</h1><p>{WORDS} <em>More</em><i></i><i></i>""")
    assert fonts(found) == ["Open Sans", "Playfair Display"]


@pytest.mark.parametrize(
    ("css", "expected"),
    [
        ("", 1),
        ("main { display: grid; grid-template-columns: repeat(3, 1fr) }", 3),
        ("main { display: grid; grid-template: none }", 1),
        ("main{display:grid; grid-template-columns:repeat(12,1fr)} div{grid-column:span 6}", 2),
        ("main { display: grid; grid-template-columns: repeat(auto-fit, minmax(400px, 1fr)) }", 3),
        ("main { display: flex }", 4),
        ("main { display: flex; flex-direction: column }", 1),
        ("main { display: flex; flex-wrap: wrap } div { flex: 0 0 auto; width: 33.333% }", 3),
        ("div { float: left; width: 50% }", 2),
        ("main { column-count: 2 }", 2),
        ("footer { display: flex }", 1),
    ],
)
def test_columns_are_blocks_of_text_side_by_side(css, expected):
    blocks = f"<div>{WORDS}</div>" * 4
    html = f"<style>{css}</style><main>{blocks}</main><footer>{blocks}</footer>"
    assert design(html)["columns"] == expected


def test_layout_and_images_are_counted():
    found = design("""<meta name=viewport content="width=device-width"><section></section><section>
        <img src="a.JPG?v=1" alt="A"><img src="b.jpeg" alt=""><img src="http://a.gif/c">
        <img src="data:image/gif;base64,AA" data-src="d.png.webp"><img src="t.gif" width="1">""")
    assert (found["responsive"], found["sections"]) == (True, 2)
    types = {"jpeg": 2, "other": 1, "webp": 1}
    assert found["images"] == {"total": 4, "missing_alt": 2, "types": types}
    assert not design("<p>Text")["responsive"]


async def test_the_sites_own_sheet_overrides_its_framework():
    framework = ":root { --primary: blue } .btn { background: var(--primary) }" + "".join(
        f".alert-{n} {{ color: red }}" for n in range(100)
    )
    files = Files(
        {"/lib/all.css": framework, "/s.css": "@import 'lib/all.css'; :root{--primary:tan}"}
    )
    found = await Stylesheets(files).complete(draft(link("../s.css") + "<a class=btn>Buy</a>"))
    assert (colors(found), found["unread_stylesheets"]) == (["#d2b48c"], 0)


async def test_each_sheet_is_fetched_once_even_if_it_fails_or_imports_itself():
    files = Files({"/a.css": "@import url(b.css); p{color:red}", "/b.css": '@import url("a.css");'})
    sheets = Stylesheets(files)
    html = (
        link("/a.css") + link("/gone.css") + "<link rel=stylesheet href=p.css media=print><p>Text"
    )
    pages = await asyncio.gather(*(sheets.complete(draft(html)) for _ in range(5)))
    assert sorted(files.log) == ["/a.css", "/b.css", "/gone.css"]
    assert {(*colors(page), page["unread_stylesheets"]) for page in pages} == {("#ff0000", 1)}


async def test_endless_imports_end():
    files = Files(lambda path: f"@import '{path}a'; @import '{path}b';")
    found = await Stylesheets(files).complete(draft(link("/s")))
    assert len(files.log) == module.MAX_SHEETS
    assert found["unread_stylesheets"]


async def test_a_cancelled_page_leaves_the_sheet_to_the_next_and_no_task():
    asked, answer = asyncio.Event(), asyncio.Event()

    async def fetch_text(url):
        asked.set()
        await answer.wait()
        return "p { color: red }"

    sheets, page = Stylesheets(fetch_text), draft(link("/s.css") + "<p>Text")
    first, second = (asyncio.create_task(sheets.complete(page)) for _ in range(2))
    await asked.wait()
    first.cancel()
    answer.set()
    assert colors(await second) == ["#ff0000"]
    assert asyncio.all_tasks() == {asyncio.current_task()}


async def test_a_full_cache_drops_the_sheet_unused_for_longest(monkeypatch):
    monkeypatch.setattr(stylesheet_stage, "MAX_CACHED_RULES", 10)
    files = Files(lambda path: "p { color: red }")
    sheets = Stylesheets(files)
    for n in (*range(5), 0):
        await sheets.complete(draft(link("/shared.css") + link(f"/{n}.css")))
    assert (files.log.count("/shared.css"), files.log.count("/0.css")) == (1, 2)


@pytest.mark.parametrize(
    "css",
    [
        "@media all{" * 3000 + "}" * 3000,
        "i{color:" + "(" * 3000 + ")" * 3000 + "}",
        ":is(" * 3000 + ")" * 3000 + "{color:blue}",
        ":is(a,b,i,u)" * 30 + "{color:blue}",
        "a,b{" * 40 + "color:blue" + "}" * 40,
        "p{--0:x;"
        + "".join(f"--{n + 1}:{f'var(--{n})' * 9};" for n in range(9))
        + "fill:var(--9)}",
        "p{column-count:" + "9" * 900 + ";width:" + "9" * 900 + "px}",
        "@import;@import url();@import foo();",
        r'p:not(.\d800){font-family:"\d800";--\d800:x}',
    ],
    ids=range(9),
)
def test_an_absurd_rule_does_not_cost_the_others(css):
    assert colors(design(f"<style>p{{color:red}} {css}</style><p>{WORDS}")) == ["#ff0000"]


def test_a_deep_page_has_a_small_draft_and_keeps_its_tree():
    doc = Document("<body style='color:red'>" + "<span>" * 5000 + "Text", SITE + "/")
    before = doc.tree.html
    found = page_design(doc)
    assert len(found["boxes"]) < 100
    assert colors(finish_design(found, [])) == ["#ff0000"]
    assert doc.tree.html == before


PIECES = """p { } ( ) [ ] : ; , . & > * " \\ / # % = color: font: background: display:grid;
    grid-template-columns: repeat( var( --a rgb( hsl( oklch( hwb( color( 1 1e999 -1 none
    red #123 @media @import @layer :not( :is( url( !important width"""


@given(st.lists(st.sampled_from([*PIECES.split(), " ", "\0"])).map("".join))
def test_any_css_gives_a_design(css):
    found = design(f"<style>{css}</style><style>p{{color:{css}</style><p style='{css}'>{WORDS}")
    assert all(re.fullmatch("#[0-9a-f]{6}", color) for color in colors(found))


def test_a_site_is_summed_up_in_any_order():
    htmls = [
        '<p style="color: red; font-family: Lato">Text<img src=a.png>',
        '<p style="color: red; font-family: lato">Text<section>',
        '<meta name=viewport content="initial-scale=1"><p style="color: blue">Text',
    ]
    pages = [Page(url=SITE, final_url=SITE, design=design(html)) for html in htmls]
    summaries = []
    for order in itertools.permutations([*pages, Page(url=SITE, final_url=SITE, error="dns")]):
        site = SiteDesign()
        for page in order:
            site.add(page)
        summaries.append(site.summary())
    assert len(set(map(json.dumps, summaries))) == 1
    assert summaries[0] == {
        "pages": 3,
        "colors": [
            {"color": "#ff0000", "share": 0.667, "pages": 2},
            {"color": "#0000ff", "share": 0.333, "pages": 1},
        ],
        "fonts": [{"font": "Lato", "share": 1.0, "pages": 2}],
        "responsive_pages": 1,
        "columns": {"1": 3},
        "sections_per_page": 0.3,
        "images": {"total": 1, "missing_alt": 1, "types": {"png": 1}},
        "pages_with_unread_stylesheets": 0,
    }
    assert SiteDesign().summary()["pages"] == 0


def test_a_colour_or_font_counts_on_every_page_that_uses_it():
    body = "<body style='color: #222; font-family: Lato'>"
    loud = "".join(
        f"<p style='color: #00{n}; background: #{n}f0; font-family: F{n}'>{WORDS}" for n in range(6)
    )
    site = SiteDesign()
    for html in [body + WORDS] * 2 + [body + "Hi" + loud] * 10:
        site.add(Page(url=SITE, final_url=SITE, design=design(html)))
    found = site.summary()
    assert {one["color"]: one["pages"] for one in found["colors"]}["#222222"] == 12
    assert {one["font"]: one["pages"] for one in found["fonts"]}["Lato"] == 12


@pytest.mark.parametrize(
    ("part", "package"), [("design", "tinycss2"), ("business", "phonenumbers")]
)
def test_a_missing_package_names_the_extra(part, package):
    code = f"import sys; sys.modules[{package!r}] = None; import acrawl.content.{part}.profile"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "pip install 'acrawl[report]'" in result.stderr.splitlines()[-1]


async def test_a_crawl_reads_each_stylesheet_once_and_obeys_robots(serve):
    html = link("/s.css") + link("/private.css") + '<p>Text<a href="/b"></a><a href="/c"></a>'
    site = await serve(
        {
            **dict.fromkeys(("/", "/b", "/c"), html),
            "/s.css": reply("p { color: red }", Content_Type="text/css"),
            "/robots.txt": "User-agent: *\nDisallow: /private",
        }
    )
    async with acrawl.crawl([site.url()], extract=["design"], rate=0) as pages:
        found = [page.design async for page in pages]
    assert [(colors(one), one["unread_stylesheets"]) for one in found] == [(["#ff0000"], 1)] * 3
    assert sorted(site.paths) == ["/", "/b", "/c", "/s.css"]
