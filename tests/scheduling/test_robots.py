"""robots.txt, by RFC 9309."""

import gzip
import json

import pytest
from sites import links, redirect, reply, shared_data
from wire import QUICK, closed_port, crawled, fetched, in_turn

import acrawl
from acrawl.base import urls
from acrawl.net.messages import Response
from acrawl.scheduling import robots_txt

PATHS = ["/", "/x", "/x/open", "/tmp/a", "/a.php", "/a.php?q", "/%C3%A9"]
NO_X = "User-agent: *\nDisallow: /x"


@pytest.mark.parametrize(
    ("rules", "forbidden"),
    [
        (b"\xef\xbb\xbf" + NO_X.encode(), ["/x", "/x/open"]),
        (NO_X.encode("utf-16"), ["/x", "/x/open"]),
        (b"# caf\xe9\rUSER-AGENT : * # all\rdisallow:/x$\r", ["/x"]),
        ("User-agent: *\nDisallow: //tmp/*", []),
        ("User-agent: crawl\nDisallow: /\n\nUser-agent: ACRAWL\nDisallow: /x$", ["/x"]),
        ("User-agent: ac\nDisallow: /\nUser-agent: acrawler\nDisallow: /", []),
        ("User-agent: *\nDisallow: /\nUser-agent: acrawl/0.1\nDisallow: /x$", ["/x"]),
        ("User-agent: *\nDisallow: /\nUser-agent: acrawl\nDisallow:", []),
        ("User-agent: acrawl\nUser-agent: b\nDisallow: /x$\nUser-agent: c\nDisallow: /", ["/x"]),
        (f"{NO_X}$\nUser-agent: b\nDisallow: /\nUser-agent: *\nDisallow: /t", ["/x", "/tmp/a"]),
        (f"{NO_X}\nAllow: /x/open", ["/x"]),
        (f"{NO_X}\nAllow: /x", []),
        ("User-agent: *\nDisallow: /*.php$\nDisallow: /é", ["/a.php", "/%C3%A9"]),
        ("Disallow: /", []),
        ("<html><body>Not found</body></html>", []),
        ("User-agent: *\nCrawl-delay: nan\nCrawl-delay: -1", []),
    ],
)
async def test_only_what_the_rules_forbid_is_left_unrequested(serve, rules, forbidden):
    site = await serve({"/robots.txt": reply(rules), "*": links(*PATHS)})
    lines = await crawled(site)
    assert [path for path in PATHS if lines[path].skipped == "robots"] == forbidden
    assert sorted(site.paths + forbidden) == sorted(PATHS)
    assert [hit.path for hit in site.log].count("/robots.txt") == 1


@pytest.mark.parametrize(
    ("rules", "path", "is_allowed"),
    [
        (b"Odd: line\nUser-agent: x\nDisallow: /", "/a", False),
        (b"Crawl-delay: 1\nSitemap: /s\nUser-agent: x\nDisallow: /", "/a", False),
        (b"Disallow:\nUser-agent: x\nDisallow: /", "/a", True),
        (b"Allow: /*?p=\nDisallow: /admin/", "/admin/?p=1", False),
        (b"Allow: /blog/\nDisallow: /*?s=", "/blog/?s=1", True),
        (b"Disallow: /%C4%E3/", "/%B0%A1/", True),
        (b"Disallow: /%C4%E3/", "/%c4%e3/a", False),
        (b"Disallow: /\xc4\xa0\x85/", "/%C4%A0%85/", False),
        (b"Disallow: /\xc4\xe3/\nAllow: /%B0%A1/", "/%C4%E3/", False),
        (b"Disallow: /*?", "/what%3F", True),
        (b"Disallow: /a/b", "/a%2Fb", True),
        (b"Disallow: /~ann/Special:", "/%7Eann/Special%3AEdit", False),
        (b"Disallow: /a%2Ab", "/axb", True),
        (b"Disallow: /a$b", "/a$b", False),
        (b"Disallow: /*a*a$", "/a", True),
        (b"Disallow: /" + b"*a" * 5000 + b"b", "/" + "a" * 4000, True),
    ],
    ids=range(16),
)
def test_groups_end_at_a_rule_and_the_longest_rule_as_written_wins(rules, path, is_allowed):
    rules = robots_txt.Rules(Response(200, body=b"User-agent: *\n" + rules), "acrawl")
    assert (rules.refusal("http://site.test" + path) is None) == is_allowed


def test_a_crawl_delay_is_for_the_crawlers_named_just_before_it():
    text = b"User-agent: %s\nCrawl-delay: %d\n" * 3 % (b"a", 30, b"*", 2, b"b", 9)
    delays = [robots_txt.Rules(Response(200, body=text), name).delay() for name in "abc"]
    assert delays == [30, 9, 2]


def test_the_google_robots_set():
    cases = [
        json.loads(line) for line in shared_data("robots/cases.jsonl").read_text().splitlines()
    ]
    missed = []
    for case in cases:
        response = Response(200, body=case["robots_latin1"].encode("latin-1"))
        rules = robots_txt.Rules(response, case["agent"].lower())
        if (rules.refusal(urls.normalize(case["url"]) or case["url"]) is None) != case["allowed"]:
            missed.append(case)
    # They expect half a byte order mark to be skipped, or a URL to be sent unescaped.
    assert (len(cases), len(missed) <= 5) == (124, True), missed


async def test_each_user_agent_of_one_client_gets_its_own_group(serve):
    site = await serve({"/robots.txt": "User-agent: mybot\nDisallow: /", "/": links()})
    async with acrawl.Client(**QUICK) as client:
        assert (await client.fetch(site.url())).ok
        for agent in ("MyBot/2 (+about)", "Mozilla/5.0 (compatible; MyBot/2)"):
            assert (await client.fetch(site.url(), user_agent=agent)).skipped == "robots"


@pytest.mark.parametrize("status", [500, 503, 429])
async def test_nothing_is_fetched_while_robots_txt_fails(serve, monkeypatch, status):
    monkeypatch.setattr("acrawl.scheduling.retries.back_off", lambda attempt: 0)
    site = await serve({"/robots.txt": reply(status=status), "/": links()})
    page = (await crawled(site, retries=2))["/"]
    assert [hit.path for hit in site.log] == ["/robots.txt"] * 3
    assert (page.skipped, page.status) == ("robots", None)
    assert f"robots.txt answered {status}" in page.detail


async def test_a_retry_that_succeeds_gives_the_rules(serve, monkeypatch):
    monkeypatch.setattr("acrawl.scheduling.retries.back_off", lambda attempt: 0)
    site = await serve({"/robots.txt": in_turn(reply(status=500), NO_X), "/": links("/x")})
    lines = await crawled(site, retries=1)
    assert (lines["/"].ok, lines["/x"].skipped) == (True, "robots")


@pytest.mark.parametrize("status", [401, 403, 404, 410])
async def test_everything_is_allowed_without_robots_txt(serve, status):
    assert (await fetched(await serve({"/robots.txt": reply(NO_X[:-1], status), "/": "a"}))).ok


@pytest.mark.parametrize(("hops", "skipped"), [(5, "robots"), (6, None)])
async def test_robots_txt_is_followed_through_five_redirects_across_hosts(serve, hops, skipped):
    other = await serve({f"/{n}": redirect(f"/{n - 1}") for n in range(2, 7)})
    other.pages["/1"] = reply(gzip.compress(NO_X.encode()), Content_Encoding="gzip")
    site = await serve({"/robots.txt": redirect(other.url(f"/{hops}")), "/x": "a"})
    assert (await fetched(site.url("/x"))).skipped == skipped


@pytest.mark.parametrize("end", ["\n", "\r"])
async def test_a_long_file_counts_up_to_its_last_whole_line(serve, end):
    start, cut = NO_X.replace("\n", end) + end, f"{end}Disallow: /"
    rules = start + "#" * (robots_txt.MAX_SIZE - len(start) - len(cut)) + cut + "private"
    lines = await crawled(await serve({"/robots.txt": rules, "/": links("/x")}))
    assert (lines["/"].ok, lines["/x"].skipped) == (True, "robots")


async def test_a_crawl_delay_too_long_to_wait_for_is_said(serve):
    site = await serve({"/robots.txt": "User-agent: *\nCrawl-delay: 86400", "/": "a"})
    page = await fetched(site)
    assert (page.skipped, site.paths, "86,400 s" in page.detail) == ("robots", [], True)


async def test_a_dead_host_gives_its_real_cause():
    with closed_port() as port:
        page = await fetched(f"http://127.0.0.1:{port}/")
    assert (page.error, page.skipped, "refused" in page.detail) == ("connect", None, True)


async def test_no_robots_does_not_ask(serve):
    site = await serve({"/robots.txt": NO_X, "/x": "a"})
    assert (await fetched(site.url("/x"), robots=False)).ok
    assert [hit.path for hit in site.log] == ["/x"]


async def test_a_long_crawl_reads_robots_txt_again(serve, monkeypatch):
    monkeypatch.setattr("acrawl.scheduling.robots.LIFETIME", 0.5)
    pages = {"/": reply(links("/x"), delay=0.6), "/x": "a"}
    lines = await crawled(await serve({"/robots.txt": in_turn("", NO_X), **pages}))
    assert lines["/x"].skipped == "robots"


@pytest.mark.parametrize("refusal", [NO_X, "User-agent: *\nCrawl-delay: 86400"])
async def test_a_new_crawl_does_not_act_on_an_old_refusal(serve, refusal):
    site = await serve({"/robots.txt": in_turn(refusal, ""), "/x": "a"})
    async with acrawl.Client(**QUICK) as client:
        outcomes = [(await client.fetch(site.url("/x"))).skipped for _ in range(3)]
    assert (outcomes, len(site.log)) == (["robots", None, None], 4)
