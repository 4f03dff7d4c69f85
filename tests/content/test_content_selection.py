"""`select` and `drop`, through each interface."""

import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import command, links

import acrawl

PAGE = """<title>Tea</title><nav><a href="/plain">Home</a></nav>
<main><h1>Tea</h1><p class="lead">Green tea is steamed. <span class="ad">Buy it!</span></p>
<p>Black tea is not.<span hidden>Secret</span></p>
<table><tr><th>Kind<th>Price<tr class="row"><td>Green<td><b>4</b><tr><td>Black<td><b>3</b></table>
</main><footer><p>Imprint</p></footer>"""


def content(html=PAGE, **options):
    return acrawl.parse(html, **options).content


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"select": "footer"}, "Imprint"),
        ({"select": ["footer", "h1"]}, "Tea\nImprint"),
        ({"select": "b"}, "4\n3"),
        ({"select": ".lead, .ad, p.lead"}, "Green tea is steamed. Buy it!"),
        ({"select": "main > p", "drop": ".ad"}, "Green tea is steamed.\nBlack tea is not."),
        ({"select": "p", "drop": "main"}, "Imprint"),
        ({"select": "main > :nth-child(2)", "drop": "h1"}, "Green tea is steamed. Buy it!"),
        ({"select": "[hidden]"}, "Secret"),
        ({"select": "html", "drop": "main"}, "Home\nImprint"),
        ({"drop": ["p", "table", ".absent"]}, "Tea"),
        ({"drop": "*"}, ""),
    ],
)
def test_the_selectors_overrule_the_main_content(options, wanted):
    assert content(**options) == wanted


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ({"select": "h1, .lead", "drop": ".ad"}, "# Tea\n\nGreen tea is steamed."),
        ({"select": "b"}, "**4**\n\n**3**"),
        ({"select": "footer", "full_page": True}, "Imprint"),
        ({"drop": "nav, p:not(footer p), table", "full_page": True}, "# Tea\n\nImprint"),
    ],
)
def test_they_shape_markdown_too(options, wanted):
    assert acrawl.parse(PAGE, extract="markdown", **options).markdown == wanted


def test_selected_code_keeps_its_lines():
    assert content("<pre><code>if a:\n  b()</code></pre>", select="code") == "if a:\n  b()"


def test_the_rest_of_the_record_covers_the_whole_page():
    page = acrawl.parse(PAGE, select="h1", drop="nav")
    assert page.text == acrawl.parse(PAGE).text
    assert page.links == ["http://localhost/plain"]


@pytest.mark.parametrize("options", [{"select": ".absent"}, {"select": "b", "drop": "table"}])
def test_no_match_gives_no_content_and_says_so(options):
    page = acrawl.parse(PAGE, extract=["content", "markdown"], **options)
    assert (page.ok, page.content, page.markdown) == (True, None, None)
    assert "--select" in page.detail


@pytest.mark.parametrize("option", ["select", "drop"])
@pytest.mark.parametrize("selector", ["", "p::text", "//div", "a[href", "a,", "a" * 1001])
def test_a_bad_selector_is_refused(option, selector):
    with pytest.raises(acrawl.OptionError, match=f"{option}.*CSS selector"):
        acrawl.Config(**{option: selector})


NAMES = st.sampled_from(["div", ".a", ".b", "p"])
PIECES = st.sampled_from(["<div>", "<div class=a>", "<div class=b>", "</div>", "<p>", None, None])


@given(st.lists(PIECES, max_size=30), st.lists(NAMES, min_size=1), st.lists(NAMES, max_size=1))
def test_each_selected_word_comes_once_and_in_order(pieces, select, drop):
    html = "".join(piece or f"<i>{n} </i>" for n, piece in enumerate(pieces))
    tree = acrawl.parse(html).dom
    inside, gone = (
        {int(word.text()) for name in names for word in tree.css(f"{name} i")}
        for names in (select, drop)
    )
    found = content(html, select=select, drop=drop) or ""
    assert [*map(int, found.split())] == sorted(inside - gone)


@pytest.fixture
async def site(serve):
    return await serve({"/": links("/tea"), "/tea": PAGE, "/plain": links()})


async def test_a_crawl_goes_on_past_pages_without_a_match_and_counts_them(site):
    done = await command("run", site.url(), "--rate=0", "--select", ".lead", "--drop", ".ad")
    found = {line["url"]: line["content"] for line in done.records}
    assert found == {
        site.url(): None,
        site.url("/tea"): "Green tea is steamed.",
        site.url("/plain"): None,
    }
    assert "--select matched nothing on 2 pages" in done.err


async def test_fetch_prints_the_selection_or_fails(site):
    done = await command("fetch", site.url("/tea"), "--select", "h1")
    assert (done.status, done.out) == (0, "# Tea\n")
    done = await command("fetch", site.url("/tea"), "--select", ".absent")
    assert (done.status, done.out) == (1, "")
    assert "Nothing on this page matches --select" in done.err


async def test_a_bad_selector_costs_no_request(site):
    done = await command("run", site.url(), "--select", "a[")
    assert (done.status, site.paths) == (2, [])


async def test_read_adds_the_selection_or_the_reason(site):
    urls = site.url("/tea"), site.url("/plain")
    done = await command("read", *urls, "--rate=0", "--select", "footer")
    tea, plain = csv.DictReader(io.StringIO(done.out))
    assert (tea["page_content"], tea["page_error"]) == ("Imprint", "")
    assert plain["page_error"].startswith("select: Nothing")
