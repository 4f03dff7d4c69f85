"""Each part of the record, through `acrawl.parse`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sites import reply
from wire import fetched

import acrawl
from acrawl.base.page import FIXED_KEYS, PARTS

URL = "https://site.test/a/b"


def parse(html, *parts):
    return acrawl.parse(html, url=URL, extract=parts)


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<div>red<h3>green<br>blue</h3>tan<i> </i>gr<b>ey</b></div>",
            "red\ngreen\nblue\ntan grey",
        ),
        ("<p>a</p><script>f()</script><style>p{}</style><p>b</p>", "a\nb"),
        ("<title>T</title><p><template>x</template><noscript>y</noscript><!--z-->a", "a"),
        ("<p> a \n\t b&nbsp;&amp;&#x1F600;</p>", "a b &😀"),
        ("<ul><li>a<li>b</ul><table><tr><td>c<td>d</table>", "a\nb\nc\nd"),
        ("<pre>if x:\n  y()</pre>", "if x:\n  y()"),
        ('a<p hidden>x</p><p style="color:red; DISPLAY: none">y</p>', "a"),
        ('<p style="border:none">a<p hidden="until-found">b', "a\nb"),
        ('<div style="display:none">all there is</div>', "all there is"),
        ("<my-widget>a</my-widget>b<svg><title>icon</title></svg>", "ab"),
        ("<frameset><frame src=a></frameset>", ""),
        ("", ""),
    ],
)
def test_text_is_what_a_reader_sees_a_line_per_block(html, text):
    assert parse(html).text == text


@pytest.mark.parametrize(
    ("html", "title"),
    [
        ("<svg><title>icon</title></svg>", None),
        ("<svg><title>icon</title></svg><title>Real</title>", "Real"),
        ("<title> A &amp;\n B </title><title>second</title>", "A & B"),
        ("<title> </title>", None),
    ],
)
def test_the_title_is_the_documents_own(html, title):
    assert parse(html).title == title


def test_the_meta_part():
    page = parse("""<html lang=" de-CH "><base href="/v2/">
        <meta name="Description" content=" First "><meta name="description" content="second">
        <meta property="og:title" content="OG"><meta name="robots" content="NOINDEX,follow">
        <meta name="empty"><link rel="Canonical" href="c#x"><link rel="shortcut icon" href="/i.ico">
        <link rel="alternate" hreflang="fr" href="/fr"><link rel="alternate" href="/feed">
        <h1>One <em>two</em><a href="#one">¶</a></h1><h2> </h2><h3>a<br>b</h3><p>a<p>b""")
    assert (page.lang, page.description, page.noindex, page.paragraphs) == (
        "de-CH",
        "First",
        True,
        2,
    )
    assert (page.canonical, page.favicon) == ("https://site.test/v2/c", "https://site.test/i.ico")
    assert page.hreflang == {"fr": "https://site.test/fr"}
    assert page.meta == {"description": "First", "og:title": "OG", "robots": "NOINDEX,follow"}
    assert page.headings == [{"level": 1, "text": "One two"}, {"level": 3, "text": "a b"}]


@pytest.mark.parametrize(
    ("header", "noindex"),
    [
        ("noindex", True),
        ("NONE", True),
        ("acrawl: noarchive, noindex", True),
        ("max-snippet: 20, noindex", True),
        ("otherbot: noindex", False),
        ("max-image-preview: none", False),
    ],
)
async def test_noindex_comes_from_the_header_too(serve, header, noindex):
    assert (await fetched(await serve({"/": reply("a", X_Robots_Tag=header)}))).noindex == noindex


def test_anchors_have_the_text_that_names_them():
    html = """<a href="x" rel="next">go <b>on</b></a><a href="x"><img alt="Logo"></a>
        <a href="/m" aria-label="Menu"></a>
        <a href="mailto:a@b">mail</a><area href="/z" alt="Zone">"""
    assert [tuple(anchor.values()) for anchor in parse(html, "anchors").anchors] == [
        ("https://site.test/a/x", "go on", "next"),
        ("https://site.test/a/x", "Logo", None),
        ("https://site.test/m", "Menu", None),
        ("https://site.test/z", "Zone", None),
    ]


def test_images_tell_a_missing_alt_from_an_empty_one():
    html = """<img src="/1" alt=" A "><img src="/1"><img src="/2" alt><img src="data:,x">
        <img src="data:,x" data-src="/3"><img srcset="/4\n1x, /5 2x"><img src="">"""
    found = [(image["url"][-1], image["alt"]) for image in parse(html, "images").images]
    assert found == [("1", "A"), ("2", ""), ("3", None), ("4", None)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('{"a": "x\ny"}', [{"a": "x y"}]),
        ('[{"a": 1}, {"b": 2}]', [{"a": 1}, {"b": 2}]),
        ('//<![CDATA[\n{"a": 1}\n//]]>', [{"a": 1}]),
        ('/* <![CDATA[ */ {"a": 1} /* ]]> */', [{"a": 1}]),
        ('<!-- {"a": "-->"} -->', [{"a": "-->"}]),
        ('{"a": 1};', [{"a": 1}]),
        *((bad, []) for bad in ("{a:", "", '{"a": 1e999}', '"\\ud800"')),
        pytest.param('{"a":' * 900 + "1" + "}" * 900, [], id="deep"),
        pytest.param("[" * 100_000, [], id="deeper"),
    ],
)
def test_jsonld_keeps_what_parses(source, expected):
    blocks = (source, '{"last": true}')
    html = "".join(f'<script type="application/LD+json">{block}</script>' for block in blocks)
    assert parse(html, "jsonld").jsonld == [*expected, {"last": True}]


def test_html_is_the_decoded_source_and_a_string_is_never_decoded_again():
    html = "<meta charset=koi8-r><p>Да"
    assert parse(html.encode("koi8-r"), "html").html == parse(html, "html").html == html


@pytest.mark.parametrize("part", PARTS)
def test_a_part_adds_exactly_its_keys(part):
    others = [name for name in ("meta", "text") if name != part]
    for url in (URL, "not a url"):
        record = acrawl.parse("<p>a", url, extract=part, omit=others).to_dict()
        assert tuple(record) == FIXED_KEYS + PARTS[part]


@pytest.mark.parametrize(
    "body",
    [
        b"<title>T</title><base href=/v/><meta name=robots content=none><style>p{color:red}</style>"
        b"<nav><a href=n>N</a></nav><main><h1>H</h1><p>Text <img src=i.png alt=I></main>",
        b"<meta charset=windows-1251><p>\xc4\xe0",
        b"<title>Just a moment...</title>",
        b"%PDF-1.4\n\x00",
        b"",
    ],
)
async def test_parse_gives_the_content_that_fetch_does(serve, body):
    site = await serve({"/": reply(body, Content_Type="text/html")})
    parts = [part for part in PARTS if part not in ("headers", "timing")]
    got = (await fetched(site, extract=parts, documents=False)).to_dict()
    parsed = acrawl.parse(body, site.url(), extract=parts).to_dict()
    of_the_request = {"status", "size", "detail", "seed", "max_depth", "fetched_at", "elapsed_ms"}
    of_the_request |= {"made_by", "settings"}
    assert {key for key in got if got[key] != parsed[key]} <= of_the_request


def test_the_dom_is_whole_after_the_main_content_was_found():
    page = parse("<nav><a class=x href=/>Home</a></nav><main><p>Body</p></main>", "content")
    assert page.dom.css_first(".x").text() == "Home"


TAGS = (
    "p,/p,a href=x,a href,/a,b,table,td,svg,title,/title,pre,h1,select,template,frameset,img src,"
    "meta name content,base href,link rel href,ol,li,!--"
)
SOUP = [*(f"<{tag}>" for tag in TAGS.split(",")), "x", "&#0;", *"\0\x01\ud800\u2028"]


@settings(max_examples=150)
@given(st.lists(st.sampled_from(SOUP), max_size=25).map(" ".join))
def test_any_tag_soup_gives_one_good_line(html):
    page = parse(html, *PARTS)
    assert (page.error, b"\n" in page.to_json()) == (None, False)
