"""Links are found and requested as a browser would."""

import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import links, redirect, reply, shared_data
from wire import crawled

import acrawl
from acrawl.base import urls
from acrawl.content.markdown.escape import escape_url

SITE = "http://site.test"


def found(source, page="/a/b"):
    return [url.removeprefix(SITE) for url in acrawl.parse(source, SITE + page).links]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ('<base href="/v2/"><a href="p.html">', ["/v2/p.html"]),
        (f'<!--{"x" * 5000}--><base href="/v2/"><a href="p.html">', ["/v2/p.html"]),
        ('<a href="p"></a><base target=_top><base href="/1/"><base href="/2/">', ["/1/p"]),
        ('<base href="http://[bad"><a href="p">', ["/a/p"]),
        ('<a href="\n  /ne\tws \n">', ["/news"]),
        ('<a href="\\x\\y"><a href="/a b#c d"><a href="/%2e%2e/z">', ["/x/y", "/a%20b", "/z"]),
        ('<a href="?a=1&amp;b=2&copy=3">', ["/a/b?a=1&b=2&copy=3"]),
        ('<a href="/é?é">', ["/%C3%A9?%C3%A9"]),
        ('<a href="HTTP://SITE.test:80/X"><a href="//b.test">', ["/X", "http://b.test/"]),
        ('<a href="/z#1"><a href="/y"><a href="/z#2"><a href="#top">', ["/z", "/y", "/a/b"]),
        ('<a href="mailto:a@b"><a href="javascript:f()"><a href="ftp://a/"><a name=x>', []),
        ('<a href="http://[your-site]/"><a href="http://site.test:port/"><a href="/ok">', ["/ok"]),
        ('<a href="http://my_shop.site.test/">', ["http://my_shop.site.test/"]),
        ('<a href="http://☃.test/">', ["http://xn--n3h.test/"]),
        ('<a href="http://BÜCHER.test/">', ["http://xn--bcher-kva.test/"]),
        ('<a href="http://user:secret@site.test/p">', ["/p"]),
        ('<map><area href="/m"></map><iframe src="/i"></iframe><iframe></iframe>', ["/m", "/i"]),
        ('<frameset><frame src="/f"></frameset>', ["/f"]),
        ('<link href="/s.css"><img src="/i"><script>"<a href=/s>"</script><!--<a href=/c>-->', []),
        ('<link rel="Next" href="/2"><link rel=prev href="/0"><a href="/0">', ["/0", "/2"]),
        ('<link rel=alternate hreflang=de href="/de"><link rel=canonical href=c>', ["/de", "/a/c"]),
        ('<link rel=canonical href="b"><link rel=shortlink href="/?p=1">', []),
        ('<link rel=alternate type="application/rss+xml" hreflang=de href="/feed">', []),
        ('<link rel="alternate stylesheet" href="/s"><link rel=alternate media=x href=/m>', []),
        ('<?xml version="1.0"?><html><a href="/x">', ["/x"]),
    ],
)
def test_links_resolve_as_in_a_browser(source, expected):
    assert found(source) == expected


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        *((c, ["/n"]) for c in ("0; URL='/n'", "0;url=/n", "1.5, /n", ' 3 ; Url = "/n" x')),
        *((c, []) for c in ("30", "soon; url=/n", "0; url=", "5; ")),
    ],
)
def test_meta_refresh_is_a_link(content, expected):
    assert found(f'<meta content="{html.escape(content)}" http-equiv="Refresh">') == expected


async def test_a_refresh_header_is_a_link_that_ignores_the_base(serve):
    page = reply('<base href="/v2/"><a rel=nofollow href="x">', Refresh="0; url=next")
    site = await serve({"/": page, "/next": links()})
    lines = await crawled(site)
    assert (list(lines), lines["/"].nofollow) == (["/", "/next"], [site.url("/v2/x")])


async def test_a_page_that_only_the_head_leads_to_is_crawled(serve):
    site = await serve({"/": '<link rel="next" href="/2">one', "/2": "two"})
    assert list(await crawled(site)) == ["/", "/2"]


@pytest.mark.parametrize(
    ("charset", "query", "expected"),
    [
        ("latin1", "café €", "caf%E9%20%80"),
        ("latin1", "&#945;é", "%26%23945%3B%E9"),
        ("windows-1251", "чай", "%F7%E0%E9"),
        ("shift_jis", "茶ソ", "%92%83%83\\"),
        ("iso-2022-jp", "茶a", "%1B$BCc%1B(Ba"),
        ("utf-16", "é", "%C3%A9"),
    ],
)
def test_a_query_takes_the_encoding_of_its_page(charset, query, expected):
    href = f"/&eacute;?q={query}"
    source = f'<meta charset={charset}><a href="{href}#&eacute;">a</a><img src="{href}">'
    body = source.encode(charset.replace("latin1", "cp1252"))
    page = acrawl.parse(body, SITE, extract="anchors,images,markdown")
    url = f"{SITE}/%C3%A9?q={expected}"
    assert page.links == [page.anchors[0]["url"]] == [page.images[0]["url"]] == [url]
    assert f"[a]({escape_url(url)}#%C3%A9)" in page.markdown


async def test_a_link_in_a_legacy_encoding_is_requested_as_a_browser_would(serve):
    page = reply('<a href="/?cat=café">'.encode("latin1"), Content_Type="text/html; charset=latin1")
    site = await serve({"/": page, "/?cat=caf%E9": "here"})
    assert (await crawled(site))["/?cat=caf%E9"].text == "here"


@given(st.lists(st.sampled_from([b"\xc3", b"\xe2\x82", b"\xff", b"\xc3\xa9", b"a ", b"&amp;"])))
def test_invalid_utf_8_reads_as_if_it_were_decoded_first(pieces):
    body = b'<meta charset=utf-8><title>%b</title><a href="/%b">%b</a>' % (3 * (b"".join(pieces),))
    raw, decoded = (
        acrawl.parse(source, SITE, extract="markdown,html")
        for source in (body, body.decode("utf-8", "replace"))
    )
    for key in ("title", "text", "links", "markdown", "html"):
        assert getattr(raw, key) == getattr(decoded, key)


def test_a_refresh_in_noscript_leaves_the_page_its_text():
    source = "<noscript><meta http-equiv=refresh content='0;url=/n'></noscript><p>Kept"
    assert (found(source), acrawl.parse(source).text) == (["/n"], "Kept")


def test_the_web_platform_url_set():
    wrong, cases = [], 0
    for case in json.loads(shared_data("url/urltestdata.json").read_text()):
        if isinstance(case, str) or any(
            c == "\0" or "\ud800" <= c <= "\udfff" for c in case["input"]
        ):
            continue  # an HTML attribute cannot hold these
        base, href = case["base"] or "", case.get("href", "")
        if base.startswith(urls.WEB_SCHEMES) or (not base and href.startswith(urls.WEB_SCHEMES)):
            # A base of another scheme leaves `http:a` absolute, as no base does.
            base = base or ("http://b.test/" if href.startswith("https") else "https://b.test/")
            is_web = href.startswith(urls.WEB_SCHEMES)
            expected = [urls.without_login(href.partition("#")[0])] if is_web else []
            cases += 1
            if acrawl.parse(f'<a href="{html.escape(case["input"])}">', base).links != expected:
                wrong.append(case["input"])
    # Ada refuses a host label that starts with xn-- and is no valid Punycode.
    assert ([href for href in wrong if "xn--" not in href.lower()], cases > 300) == ([], True)


PIECES = st.sampled_from([*"ab/?#. \\", "..", "//", "http:", "https:", "site.test", "%2e"])
HREFS = st.lists(st.lists(PIECES, max_size=4).map("".join), max_size=6)


@given(HREFS, st.lists(st.sampled_from(["/", "/a", "/b?q", "/a/", "/a/b", "/a/a?/"]), max_size=4))
def test_what_other_pages_resolved_never_changes_a_pages_links(hrefs, pages):
    for page in pages:
        expected = dict.fromkeys(filter(None, (urls.resolve(SITE + page, h) for h in hrefs)))
        assert acrawl.parse(links(*hrefs), SITE + page).links == list(expected)


@pytest.mark.parametrize(
    "path",
    ["/r%26d?t=a%2Fb", "/i.php?/t/9/&b=2&a", "/a?", "/a??", "/%7e%7E", "//a//b", "/100%?%zz=[+]"],
)
async def test_a_link_is_requested_once_byte_for_byte(serve, path):
    site = await serve({path: "<p>here", "*": redirect(path), "/robots.txt": None})
    site.pages["/"] = links(html.escape(site.url(path)))
    lines = await crawled(site, sitemap_xml=False)
    assert (site.paths, lines[path].text) == (["/", path], "here")


async def test_spellings_that_a_server_may_tell_apart_are_all_fetched(serve):
    paths = ["/docs/b/", "/docs/b", "/Docs/b/", "/q?a=1&b=2", "/q?b=2&a=1", "/docs/b/index.html"]
    site = await serve({"/docs/a/": links("../b/", *paths[1:], "http://[x]/"), "/docs/b/": "b"})
    lines = await crawled(site.url("/docs/a/"))
    assert sorted(site.paths) == sorted(["/docs/a/", *paths])
    assert (lines["/docs/b/"].status, lines["/docs/b"].status) == (200, 404)


NOFOLLOW = {
    "/": '<a href=/no rel="ugc NoFollow"></a><a href=/meta rel=nofollow></a>'
    + links("/meta", "/header", "/theirs"),
    "/meta": '<meta name=ROBOTS content="none">' + links("/meta/1"),
    "/header": reply(links("/header/1"), X_Robots_Tag="acrawl: nofollow"),
    "/theirs": reply(links("/theirs/1"), X_Robots_Tag="otherbot: noindex, nofollow"),
}


async def test_nofollow_is_listed_and_obeyed(serve):
    site = await serve(NOFOLLOW)
    lines = await crawled(site)
    assert set(lines) == {*NOFOLLOW, "/theirs/1"}
    assert (lines["/"].nofollow, lines.stats.left_out["nofollow"]) == ([site.url("/no")], 3)
    assert [path for path, page in lines.items() if page.noindex] == ["/meta"]


@pytest.mark.parametrize("option", [{"follow_nofollow": True}, {"robots": False}])
async def test_nofollow_can_be_lifted(serve, option):
    assert {"/no", "/meta/1", "/header/1"} < set(await crawled(await serve(NOFOLLOW), **option))
