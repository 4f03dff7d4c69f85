"""Hosts, scope and patterns."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import links
from wire import crawled

from acrawl.base import urls

SITE = "http://site.test"
PIECES = [*"a/?#@:.%\\ é[]\t\0\ud800", "..", "//", "www.", "http://", "HTTPS:", ":80", "%2F"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=10).map("".join)


@given(TEXTS)
def test_whatever_resolves_is_a_url_in_its_final_form(href):
    if url := urls.resolve(SITE + "/a/b", href):
        assert url == urls.normalize(url) == urls.resolve("https://b.test/", url)
        assert urls.origin_of(url) + urls.path_of(url) == url
        assert (url.isascii(), "#" in url, "@" in urls.origin_of(url)) == (True, False, False)


@given(TEXTS, TEXTS, st.sampled_from(["http://", "HTTPS://", "ftp://", "//", " ", ""]))
def test_an_invalid_seed_loses_its_password_whatever_that_holds(before, after, scheme):
    assert "secret" not in urls.redacted(f"{scheme}ann:{before}secret{after}@[")


@pytest.mark.parametrize("text", ["mailto:ann@site.test", "not a url", "http://[bad]/"])
def test_text_without_a_password_is_left_as_it_is(text):
    assert urls.redacted(text) == urls.without_login(text) == text


@pytest.mark.parametrize(
    ("seed", "url"),
    [
        (" Site.Test ", "https://site.test/"),
        ("localhost:8000/a#b", "https://localhost:8000/a"),
        ("//site.test", "https://site.test/"),
        ("[::1]:81", "https://[::1]:81/"),
        ("site.test/?to=http://b.test", "https://site.test/?to=http://b.test"),
        ("HTTP://site.test:80", "http://site.test/"),
        *((seed, None) for seed in ("", "file:///etc/passwd", "mailto:a@b", "http://a b/")),
    ],
)
def test_what_a_typed_seed_means(seed, url):
    assert urls.seed_url(seed) == url


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("http://a.org", "https://www.a.org", True),
        ("http://a.org:443", "https://A.ORG:80", True),
        ("http://[::1]", "https://[0:0::1]:443", True),
        ("http://127.0.0.1:81", "http://127.0.0.1:82", False),
        ("http://a.org", "http://a.org:8080", False),
        ("http://a.org", "http://www2.a.org", False),
    ],
)
def test_what_counts_as_one_host(one, other, is_same):
    assert (urls.host_of(urls.normalize(one)) == urls.host_of(urls.normalize(other))) == is_same


def test_subdomains_end_at_a_dot():
    scope = urls.Scope("https://www.a.org/", "subdomains", frozenset(["c.org"]))
    hosts = ["a.org", "x.y.a.org", "c.org", "xa.org", "a.org.evil.test", "x.c.org", "x.a.org:81"]
    assert list(filter(scope.admits_host, hosts)) == hosts[:3]


@pytest.mark.parametrize("seed", ["/docs", "/docs/", "/docs/index.html", "/docs?from=/x/"])
async def test_path_scope_stays_under_the_seeds_folder(serve, seed):
    site = await serve({seed: links("/docs/a", "/docs", "/docs-old/a", "/", "/docs/../x")})
    assert set(await crawled(site.url(seed), scope="path")) == {seed, "/docs/a", "/docs"}


@pytest.mark.parametrize(
    ("pattern", "yes", "no"),
    [
        ("/blog/*", "/blog/a/b?c", "/x/blog/a"),
        ("blog/*", "/blog/", "/blog"),
        ("*.pdf", "/a/b.pdf", "/b.pdf?x"),
        ("*?page=*", "/a?page=2", "/apage=2"),
        ("/a[1].(x)", "/a[1].(x)", "/a1.x"),
        ("/café/*", "/caf%C3%A9/a", "/cafe/a"),
        ("*é*", "/a?%C3%A9", "/e"),
        ("HTTP://SITE.test/a#top", "/a", "/a/"),
        ("http://*.test/a*", "/ab", "/b"),
        (r"re:/\d+$", "/a/12", "/12/a"),
        (re.compile("site.test/A", re.IGNORECASE), "/a", "/b"),
        (lambda url: url.endswith("a"), "/a", "/b"),
    ],
)
def test_each_kind_of_pattern(pattern, yes, no):
    matches = urls.matcher([pattern])
    assert (bool(matches(SITE + yes)), bool(matches(SITE + no))) == (True, False)


@given(st.text("ab/?*", max_size=7), st.text("ab/?", max_size=7))
def test_a_glob_matches_as_its_regular_expression_does(glob, path):
    expected = re.fullmatch(".*".join(map(re.escape, f"/{glob}".split("*"))), f"/{path}")
    assert urls.matcher([f"/{glob}"])(f"{SITE}/{path}") == bool(expected)


def test_no_glob_is_slow():
    assert not urls.matcher(["/" + "a*" * 50 + "b"])(SITE + "/" + "a" * 4000)


async def test_exclude_beats_include_and_neither_stops_a_seed(serve, tmp_path):
    site = await serve({"/": links("/blog/a", "/blog/draft", "/blog/old", "/shop")})
    (tmp_path / "list").write_text("\ufeff# old\r\n/blog/old\r\n", "utf-8")
    lines = await crawled(site, include="/blog/*", exclude="*draft", exclude_from=tmp_path / "list")
    assert set(lines) == {"/", "/blog/a"}
    assert lines.stats.left_out == {"excluded": 2, "not_included": 1}
