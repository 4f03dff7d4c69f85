"""Finding and reading a site's own sitemaps."""

import gzip

import pytest
from sites import links, redirect, reply
from wire import crawled

from acrawl.inputs.sitemap_xml import read_sitemap

SITE = "http://site.test"
XML = '<?xml version="1.0" encoding="UTF-8"?>'
NAMESPACE = ' xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"'


def urlset(*urls):
    return f"{XML}<urlset{NAMESPACE}>{''.join(f'<url><loc>{u}</loc></url>' for u in urls)}</urlset>"


def index(*urls):
    return urlset(*urls).replace("urlset", "sitemapindex").replace("url>", "sitemap>")


def xml(body, **headers):
    return reply(body, Content_Type="application/xml", **headers)


A = f"{SITE}/a"


@pytest.mark.parametrize(
    "body",
    [
        "\n  " + urlset(A),
        "\ufeff" + urlset(A),
        urlset(A).encode("utf-16"),
        urlset(A).replace(NAMESPACE, ""),
        "Warning: headers already sent\n" + urlset(A),
        urlset(f"\n  {A}#top\n"),
        urlset(f"<![CDATA[{A}]]>"),
        urlset("/a", "", "mailto:a@b", "http://[x]/"),
        urlset(A, f"{SITE}/cut").partition("ut<")[0],
        f"<s:urlset xmlns:s='x'><s:url><s:loc>{A}</s:loc></s:url></s:urlset>",
        f"<urlset><url><loc>{A}</loc><image:loc>{SITE}/i.png</image:loc></url></urlset>",
        f"<!-- <sitemapindex> --><urlset><!-- <loc>{SITE}/old</loc> --><loc>{A}</loc></urlset>",
        f"<rss><channel><item><link>{A}</link></item></channel></rss>",
        f'<feed><link rel="self" href="/feed"/><entry><link href="{A}"/></entry></feed>',
        f"<rdf:RDF xmlns='http://purl.org/rss/1.0/'><item rdf:about='x'><link>{A}</link></item>",
        f"<rss><item><guid>{A}</guid></item><item><guid>urn:1</guid></item></rss>",
        f"<rss><item><guid isPermaLink='true'>{SITE}/?p=1</guid><link>{A}</link></item></rss>",
        f"<rss><item><link></link><guid>{A}</guid></item><item><guid>17</guid></item></rss>",
        f'<rss><item><link>{A}</link></item><item><guid isPermaLink="false">{SITE}/1</guid></item>',
        f"<rss><item><description><![CDATA[<link>/no</link>]]></description><link>{A}</link></item>",
        f'<feed xml:base="{SITE}/x/y/"><entry xml:base="../"><link href="../a"/></entry></feed>',
        '<feed><entry xml:base="/x/"></entry><entry><link href = "a"/></entry></feed>',
        "<a:feed xml:base='/x/'><a:entry><a:link xml:base='/' href='a'/></a:entry></a:feed>",
        f"\ufeff# pages\r\n\r\n {A} \r\n",
        gzip.compress(urlset(A).encode())[:-8],
    ],
)
def test_sitemaps_as_they_are_really_written_give_their_urls(body):
    listing = read_sitemap(body.encode() if isinstance(body, str) else body, SITE + "/s.xml")
    assert (listing.pages, listing.sitemaps) == ([A], [])


def test_escapes_are_undone_and_a_bare_ampersand_is_kept():
    body = urlset(f"{A}?x=1&amp;y=&#50;", f"{A}?x=1&copy=2").encode()
    assert read_sitemap(body, SITE).pages == [f"{A}?x=1&y=2", f"{A}?x=1&copy=2"]


def test_an_index_after_a_php_warning_is_still_an_index():
    listing = read_sitemap(f"<br /><b>Warning</b>{index(A)}".encode(), SITE)
    assert (listing.pages, listing.sitemaps) == ([], [A])


def test_entities_are_never_expanded(tmp_path):
    (tmp_path / "f").write_text("secret")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    doctype = f'<!DOCTYPE u [<!ENTITY e0 "ha">{laughs}<!ENTITY f SYSTEM "file://{tmp_path}/f">]>'
    listing = read_sitemap((doctype + urlset(A, f"{A}&e12;", f"{A}&f;")).encode(), SITE)
    assert listing.pages == [A, f"{A}&e12;", f"{A}&f;"]


@pytest.mark.parametrize(
    ("zipped", "coding"), [(1, ""), (0, ""), (1, "gzip"), (2, "gzip"), (2, "")]
)
async def test_a_gz_sitemap_is_read_however_it_is_packed(serve, zipped, coding):
    site = await serve({"/": links(), "/robots.txt": "Sitemap: /s.xml.gz"})
    body = urlset(site.url("/a")).encode()
    for _ in range(zipped):
        body = gzip.compress(body)
    site.pages["/s.xml.gz"] = reply(body, Content_Type="application/gzip", Content_Encoding=coding)
    page = (await crawled(site))["/a"]
    assert (page.source, page.depth, page.parent) == ("sitemap", 1, site.url("/s.xml.gz"))


async def test_sitemaps_come_after_links_and_obey_the_same_rules(serve):
    other = await serve()
    site = await serve({"/": links("/linked"), "/robots.txt": "User-agent: *\nDisallow: /no"})
    site.pages["/sitemap.xml"] = redirect("/real.xml")
    site.pages["/real.xml"] = xml(urlset("/only", "/linked", "/no", "/cut", other.url()))
    lines = await crawled(site, exclude="/cut")
    assert site.paths == ["/", "/linked", "/real.xml", "/only"]
    assert (lines["/linked"].source, lines["/no"].skipped, other.log) == ("link", "robots", [])


async def test_a_sitemap_may_be_on_another_host(serve):
    site, store = await serve({"/": links()}), await serve()
    site.pages["/robots.txt"] = f"Sitemap: {store.url('/s')}"
    store.pages["/s"] = xml(urlset(site.url("/a"), store.url("/b")))
    assert set(await crawled(site)) == {"/", "/a"}
    assert "/sitemap.xml" not in [hit.path for hit in site.log]


async def test_an_index_that_lists_itself_is_read_once(serve):
    pages = {"/sitemap.xml": xml(index("/sitemap.xml", "/b", "/b")), "/b": xml(urlset("/a"))}
    site = await serve({"/": links(), **pages})
    assert set(await crawled(site)) == {"/", "/a"}
    assert [hit.path for hit in site.log] == ["/robots.txt", "/", "/sitemap.xml", "/b", "/a"]


async def test_indexes_nested_without_end_are_given_up(serve):
    def deeper(request):
        return index(request.path + "x")

    site = await serve({"/": links(), "/robots.txt": "Sitemap: /s", "*": deeper})
    assert (set(await crawled(site)), site.paths[-1]) == ({"/"}, "/sxxxxx")


@pytest.mark.parametrize("option", [{"sitemap_xml": False}, {"max_depth": 3}])
async def test_sitemaps_are_not_read_when_unwanted(serve, option):
    site = await serve({"/": links(), "/sitemap.xml": xml(urlset("/a"))})
    assert set(await crawled(site, **option)) == {"/"}


@pytest.mark.parametrize(
    ("path", "kind"),
    [("/pages.xml", "text/xml"), ("/s.xml.gz", "application/gzip"), ("/sitemap.txt", "text/plain")],
)
async def test_a_sitemap_is_a_seed_too(serve, path, kind):
    site = await serve({"/a": links("/b")})
    body = (site.url("/a") if kind == "text/plain" else urlset(site.url("/a"))).encode()
    site.pages[path] = reply(gzip.compress(body) if "gz" in kind else body, Content_Type=kind)
    assert set(await crawled(site.url(path))) == {path, "/a", "/b"}
    assert set(await crawled(site.url(path), max_depth=1, sitemap_xml=False)) == {path, "/a"}


@pytest.mark.parametrize("handler", [None, reply(b"\x1f\x8b" + b"\xff" * 20), redirect("/s")])
async def test_a_named_sitemap_that_cannot_be_read_is_a_warning(serve, handler):
    site = await serve({"/": links(), "/robots.txt": "Sitemap: /s\nSitemap: /t", "/s": handler})
    site.pages["/t"] = xml(urlset("/a"))
    lines = await crawled(site)
    assert set(lines) == {"/", "/a"}
    assert [site.url("/s") in warning for warning in lines.stats.warnings] == [True]


@pytest.mark.parametrize("handler", [None, links("/soft-404")])
async def test_having_no_sitemap_is_no_warning(serve, handler):
    lines = await crawled(await serve({"/": links(), "/sitemap.xml": handler}))
    assert (set(lines), lines.stats.warnings) == ({"/"}, [])


@pytest.mark.parametrize("absent", [None, "<p>No such page</p>"])
async def test_an_index_at_its_usual_place_is_found(serve, absent):
    index = "<sitemapindex><sitemap><loc>/posts.xml</loc></sitemap></sitemapindex>"
    pages = {"/posts.xml": "<urlset><url><loc>/post</loc></url></urlset>", "/post": "a", "/": "b"}
    lines = await crawled(
        await serve({"/sitemap.xml": absent, "/sitemap_index.xml": index, **pages})
    )
    assert (list(lines), lines.stats.warnings) == (["/", "/post"], [])
