"""What a crawl leaves out by default: much of an application, and no real page."""

import itertools
import random
import re
import secrets
from datetime import date, timedelta
from types import SimpleNamespace
from urllib.parse import urlencode

import pytest
from running import by_path, crawled, sitemap
from sites import command, graph, pages_of

import acrawl
from acrawl.base import urls
from acrawl.export import changes, chunks
from acrawl.frontier.learning.memory import Memory
from acrawl.frontier.learning.patterns import Classifier

WORDS = ["".join(parts) for parts in itertools.product(*["bdklmnprstvz", "aeiou"] * 2)]
MENU = '<nav><a href="/">Home</a></nav><p>The Pump Shop sells pumps. All rights reserved.</p>'
NOINDEX = '<meta name="robots" content="noindex">'


def prose(seed, words=80):
    rng = random.Random(seed)
    return "".join(f"<p>{' '.join(rng.choices(WORDS, k=10))}.</p>" for _ in range(words // 10))


def page(title, body="", hrefs=(), head=""):
    anchors = "".join(f'<li><a href="{href}">More</a>' for href in hrefs)
    return f"<title>{title}</title>{head}{MENU}{body}<ul>{anchors}</ul>"


def article(n, hrefs=(), head=""):
    return page(WORDS[n], f"{prose(n)}<p>MARK{n}X</p>", hrefs, head)


def markers(pages):
    return {int(n) for page in pages for n in re.findall(r"MARK(\d+)X", page.text or "")}


def wiki(size=120):
    """Each article has an edit form and three old revisions."""
    pages = {"/": page("Home", prose("home"), [f"/wiki/{WORDS[n]}" for n in range(30)])}
    for n in range(size):
        tools = [f"/w?title={WORDS[n]}&action=edit"]
        tools += [f"/w?title={WORDS[n]}&oldid={3 * n + old}" for old in range(3)]
        pages[f"/wiki/{WORDS[n]}"] = article(n, [*tools, f"/wiki/{WORDS[(n + 30) % size]}"])
        pages |= {url: page("Old", prose(n) + prose(url, 40), head=NOINDEX) for url in tools}
    return pages


async def test_an_applications_views_are_sampled_and_explained(serve):
    site = await serve(wiki())
    pages, summary = await crawled(site.url())
    assert (markers(pages), len(pages) < 160) == (set(range(120)), True)
    assert summary["left_out"] == {"low_yield": 601 - len(pages)}
    assert sum(found["left_out"] for found in summary["low_yield"]) == 601 - len(pages)
    assert summary["low_yield"][0]["pattern"] == "/w?oldid&title"
    assert "noindex" in summary["low_yield"][0]["evidence"]


async def test_a_page_limit_buys_the_best_pages(serve):
    pages, summary = await crawled((await serve(wiki())).url(), max_pages=140)
    assert markers(pages) == set(range(120))
    assert sum(summary["left_out"].values()) == 601 - len(pages)


@pytest.mark.parametrize("stop", [10, 90, 1000])
async def test_resume_learns_the_same_and_exhaustive_adds_the_rest(serve, tmp_path, stop):
    site, out = await serve(wiki()), tmp_path / "crawl.jsonl"
    await crawled(site.url(), output=out)
    out.write_bytes(b"".join(out.read_bytes().splitlines(True)[:stop]))
    added, _ = await crawled(site.url(), output=out, resume=True)
    lines = by_path(acrawl.load(out)).values()
    assert (markers(lines), len(lines) < 160, not added) == (set(range(120)), True, stop == 1000)
    await crawled(site.url(), output=out, resume=True, exhaustive=True)
    assert by_path(acrawl.load(out)).keys() == wiki().keys()


async def test_since_never_calls_a_left_out_url_removed(serve, tmp_path):
    site, old = await serve(wiki()), tmp_path / "old.jsonl"
    await crawled(site.url(), output=old, exhaustive=True)
    _, summary = await crawled(site.url(), since=old)
    assert summary["changes"] == {"unchanged": 601}


async def test_since_a_crawl_that_left_urls_out_loses_none_of_its_pages(serve, tmp_path):
    site, old = await serve(wiki()), tmp_path / "old.jsonl"
    await crawled(site.url(), output=old, extract="markdown")
    before = list(acrawl.load(old))
    after, summary = await crawled(site.url(), since=old, extract="markdown")
    assert by_path(after).keys() >= by_path(before).keys()
    assert summary["changes"].keys() <= {"unchanged", "new"}
    assert (len(after) < 200, list(changes(after, before))) == (True, [])


async def test_a_sitemap_outweighs_what_was_learned(serve):
    site = await serve(wiki())
    listed = [path for path in site.pages if "oldid" in path][::7]
    site.pages["/sitemap.xml"] = sitemap(*(site.url(p).replace("&", "&amp;") for p in listed))
    assert by_path((await crawled(site.url()))[0]).keys() >= set(listed)


async def test_the_command_names_the_patterns(serve):
    result = await command("run", (await serve(wiki())).url(), "--rate=0")
    assert re.search(
        r"like /w\?oldid&title: \d+ of the \d+ that were read were noindex", result.err
    )


async def test_a_check_is_not_made_on_a_sample(serve):
    result = await command("run", (await serve(wiki())).url(), "--rate=0", "--fail-on=broken-links")
    assert len(result.out.splitlines()) == 601


def stubs(is_real, stub, paged=False):
    def item(n):
        return article(n) if is_real(n) else stub(n)

    ids = [f"/item?id={n}" for n in range(600)]
    pages = {url: item(n) for n, url in enumerate(ids)}
    for at in range(0, 600, 50 if paged else 600):
        listed = ids[at : at + 50] + [f"/?from={at + 50}"] * (at < 550) if paged else ids
        pages[f"/?from={at}" if at else "/"] = page("Items", hrefs=listed)
    return pages, set(filter(is_real, range(600)))


def products():
    shared = prose("pump", 200)
    skus = [f"/product?sku={n}" for n in range(300)]
    pages = {url: page("Pump", f"{shared}<p>MARK{n}X</p>") for n, url in enumerate(skus)}
    return pages | {"/": page("Shop", hrefs=["/product", *skus]), "/product": page("Pump", shared)}


def prices():
    """They differ in a number alone."""
    return {url: re.sub(r"MARK(\d+)X", r"Price \1.99", html) for url, html in products().items()}


def pager(address):
    pages = {f"/a/{WORDS[n]}": article(n) for n in range(200)}
    known = list(pages)[:120]
    for number in range(1, 41):
        listed = list(pages)[5 * number - 5 : 5 * number] + [address(number + 1)] * (number < 40)
        pages[address(number)] = page("All", hrefs=listed)
    return pages | {"/": page("Home", hrefs=[*known, address(1)])}, set(range(200))


def staging(head):
    pages = {
        f"/?title={WORDS[n]}": article(n, [f"/?title={WORDS[n + 1]}"] * (n < 199), head)
        for n in range(200)
    }
    return pages | {"/": page("Home", prose(""), list(pages)[::5], head)}, set(range(200))


def noindex_lists():
    lists = [f"/list?letter={WORDS[n]}" for n in range(40)]
    pages = {f"/a/{WORDS[n]}": article(n) for n in range(200)}
    paths = list(pages)
    pages |= {
        url: page("List", hrefs=paths[5 * n :][:5], head=NOINDEX) for n, url in enumerate(lists)
    }
    pages["/lists"] = page("Lists", hrefs=lists, head=NOINDEX)
    return pages | {"/": page("Home", prose(""), [*paths[:30], "/lists"])}, set(range(200))


STUBS = {
    "same": lambda n: page("Item", "<p>There is nothing here yet.</p>"),
    "echo": lambda n: page(f"Item {n}", f"<p>Item {n} has no description.</p>"),
    "noindex": lambda n: page("Item", "<p>There is nothing here yet.</p>", head=NOINDEX),
    "404": lambda n: None,
}
PLACES = {
    "last": lambda n: n >= 540,
    "spread": lambda n: n % 10 == 9,
    "scattered": lambda n: random.Random(n).random() < 0.1,
    "first and last": lambda n: not 30 <= n < 570,
}
GUARDED = {
    **{f"{p}, {s}": stubs(PLACES[p], STUBS[s]) for p, s in itertools.product(PLACES, STUBS)},
    **{f"paged, {s}": stubs(PLACES["last"], STUBS[s], paged=True) for s in STUBS},
    "products": (products(), set(range(300))),
    "query pager": pager(lambda n: f"/all?page={n}"),
    "path pager": pager(lambda n: f"/all/page/{n}/"),
    "offset pager": pager(lambda n: f"/all?sort=name&start={5 * n}"),
    "all noindex": staging(NOINDEX),
    "one canonical": staging('<link rel="canonical" href="/">'),
    "noindex lists": noindex_lists(),
}


@pytest.mark.parametrize("name", GUARDED)
async def test_no_real_page_is_lost(serve, name):
    pages, wanted = GUARDED[name]
    read, _ = await crawled((await serve(pages)).url(), extract="markdown")
    assert markers(read) == wanted
    assert markers(SimpleNamespace(text=chunk["text"]) for chunk in chunks(read)) == wanted


async def test_pages_that_differ_in_a_number_are_all_read_and_indexed(serve):
    pages, _ = await crawled((await serve(prices())).url(), extract="markdown")
    found = {price for chunk in chunks(pages) for price in re.findall(r"\d+\.99", chunk["text"])}
    assert (len(pages), len(found)) == (302, 300)


def test_the_further_pages_of_a_folders_lists_share_a_pattern():
    classifier = Classifier(Memory(), "site", set())
    paths = ["/tag/tea/page/2/", "/tag/rice/page/3", "/tag/tea/", "/2024/05/7"]
    found = [classifier.pager_pattern(f"http://site{path}", 0) for path in paths]
    assert [pattern and pattern.text for pattern in found] == ["/tag/*/*/#"] * 2 + [None] * 2


def repository():
    """All is in the query, as in gitweb. Each file has two old revisions and a second branch."""
    commits, pages, files = [f"{n:040x}" for n in (1, 2)], {}, []
    for n in range(60):
        refs = [f"/?a=blob;f={WORDS[n]}.txt;hb={ref}" for ref in (*commits, "main", "next")]
        files.append(f"/?a=blob;f={WORDS[n]}.txt;h={100 + n:040x};hb=main")
        pages |= {url: page("File", prose(n), refs) for url in refs[:2]}
        pages |= {url: article(n, refs) for url in (files[-1], *refs[2:])}
    trees = {f"/?a=tree;f={n};hb=main": page("Tree", hrefs=files[n::6]) for n in range(6)}
    return pages | trees | {"/": page("Home", prose(""), [*files[:24], *trees])}


async def test_a_repositorys_files_are_read_on_one_branch(serve):
    pages, _ = await crawled((await serve(repository())).url())
    assert (markers(pages), len(pages) < 160) == (set(range(60)), True), len(pages)


async def test_a_view_that_gives_new_items_is_not_left_out(serve):
    fields = {"revision": {"fields": {"text": {"css": "p", "all": True}}}}
    assert len((await crawled((await serve(wiki(40))).url(), fields=fields))[0]) == 201


async def test_a_site_of_dull_pages_is_read_whole(serve):
    assert len((await crawled((await serve(pages_of(graph(1500)))).url()))[0]) == 1500


def endless_pager(request):
    return page("Events", "<p>None.</p>", [f"/{int(request.path[1:] or 0) + 1}"])


def sessions(form):
    def answer(request):
        name = re.sub(r"^/s/\w+|;.*", "", request.path).strip("/") or WORDS[0]
        n = WORDS.index(name) if name in WORDS else 0
        targets = (WORDS[other % 40] for other in (0, 1, 2, n + 1, 2 * n))
        return article(n, [form.format(path, secrets.token_hex(10)) for path in targets])

    return answer


def multiplying(request):
    return page(
        "Folder", prose("folder") + f"<p>You are in {request.path}</p>", ["a/", "b/", "c/", "d/"]
    )


def calendar(form):
    def answer(request):
        numbers = re.findall(r"\d+", request.raw_path)
        day = date(*map(int, numbers)) if numbers else date(2027, 1, 1)
        others = [day + timedelta(days) for days in (-31, -1, 1, 31)]
        return page(f"{day:%A %d %B %Y}", "<p>No events.</p>", [f"{d:{form}}" for d in others])

    return answer


def facets(request):
    chosen = list(request.query.items())
    free = [
        name for name in ("colour", "size", "brand", "sort", "stock") if name not in request.query
    ]
    options = [f"/?{urlencode([*chosen, (name, WORDS[n])])}" for name in free for n in range(4)]
    found = random.Random(request.raw_path).sample(range(30), 30 >> len(chosen))
    shown = f"<p>{len(found)} results for {' and '.join(request.query.values())}</p>"
    return page("Shop", shown, [*options, *(f"/a/{WORDS[n]}" for n in found)])


@pytest.mark.parametrize(
    ("answer", "wanted"),
    [
        (sessions("/{}?visitor={}"), 40),
        (sessions("/{};token={}"), 40),
        (sessions("/s/{1}/{0}"), 40),
        (multiplying, 0),
        (endless_pager, 0),
        (calendar("/events?day=%Y-%m-%d"), 0),
        (calendar("/events?y=%Y&m=%m&d=%d"), 0),
        (calendar("/events/%Y/%m/%d/"), 0),
        (facets, 30),
    ],
)
async def test_an_endless_run_of_nothing_ends(serve, answer, wanted):
    articles = {f"/a/{WORDS[n]}": article(n) for n in range(30)} if answer is facets else {}
    site = await serve({"*": answer, "/robots.txt": "", **articles})
    pages, summary = await crawled(site.url(), max_pages=2000, sitemap_xml=False)
    assert (len(markers(pages)), len(pages) < 350) == (wanted, True), len(pages)
    assert summary["left_out"]["low_yield"] > 0


@pytest.mark.parametrize("form", ["/{};jsessionid={}", "/{}?sid={}", "/{}?utm_source={}&fbclid=1"])
async def test_known_session_and_tracking_parameters_cost_no_request(serve, form):
    pages, _ = await crawled((await serve({"*": sessions(form)})).url())
    assert {urls.path_of(page.url) for page in pages} == {"/", *(f"/{w}" for w in WORDS[:40])}


@pytest.mark.parametrize(
    ("hrefs", "options", "expected"),
    [
        (["/a?x=1&UTM_Source=2&y=", "/a?gclid=3#top"], {}, ["/a?x=1&y=", "/a"]),
        (["/a;jsessionid=1/b?q=utm_source=2"], {}, ["/a/b?q=utm_source=2"]),
        (["/story?sid=1", "/story?sid=2", "/print?sid=1", "/about"], {}, None),
        (["/a?ref=1&utm_id=2"], {"strip_param": "re*", "keep_param": "utm_id"}, ["/a?utm_id=2"]),
        (["/a?utm_id=2;x", "/b?"], {"keep_param": "*"}, None),
    ],
)
async def test_which_parameters_are_stripped(serve, hrefs, options, expected):
    site = await serve({"/": "".join(f'<a href="{href}">x</a>' for href in hrefs)})
    found = await acrawl.fetch(site.url(), extract="anchors", **options)
    assert found.links == [site.url(path) for path in expected or hrefs]
    assert [anchor["url"].partition("#")[0] for anchor in found.anchors] == found.links
