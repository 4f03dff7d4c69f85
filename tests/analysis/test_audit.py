import json

import pytest
from crawls import SITE, bare, broken, line, saved, url
from sites import command

from acrawl import Page
from acrawl.analysis.audit import CHECKS, Audit
from acrawl.base.facts import CrawlFacts
from acrawl.base.page import PARTS


def audit_of(pages):
    audit = Audit()
    for page in pages:
        audit.add(page)
    return audit


def found(pages):
    """Each check that found something, to its findings' URLs and the pages that they name."""
    results = json.loads(json.dumps(audit_of(pages).results()).replace(SITE, ""))
    return {r["name"]: {f["url"]: f["pages"] for f in r["findings"]} for r in results if r["count"]}


def test_a_sound_site_passes_every_check():
    audit = audit_of([line("/", "/a"), line("/a", "/")])
    audit.site.add_facts(CrawlFacts({}, lambda url: None, sitemaps_off=False, problems=[]))
    results = audit.results()
    assert [(r["status"], r["not_checked"]) for r in results] == [("passed", None)] * len(CHECKS)


@pytest.mark.parametrize(
    ("check", "faulty", "sound"),
    [
        ("missing-title", {"title": None}, {"title": "x"}),
        ("long-title", {"title": "x" * 61}, {"title": "x" * 60}),
        ("missing-description", {"description": ""}, {"description": "x"}),
        ("long-description", {"description": "x" * 161}, {"description": "x" * 160}),
        ("missing-h1", {"headings": [{"level": 2, "text": "x"}]}, {}),
        ("noindex", {"noindex": True}, {}),
        ("slow-pages", {"elapsed_ms": 1001.0}, {"elapsed_ms": 1000.0}),
        ("heavy-pages", {"size": 1_000_001}, {"size": 1_000_000}),
        ("needs-js", {"needs_js": True, "headings": []}, {}),
    ],
)
def test_a_fault_on_one_page_fails_just_its_check(check, faulty, sound):
    pages = [line("/", "/bad", "/good"), line("/bad", **faulty), line("/good", **sound)]
    assert found(pages) == {check: {"/bad": []}}


def test_a_broken_link_names_the_pages_that_hold_it():
    pages = [
        line("/", "/a", "/gone", "/moved", "https://dead.test/"),
        line("/a", "/gone", images=[{"url": url("/x.png"), "alt": None}]),
        broken("/gone"),
        bare("/gone", via=["/moved"], skipped="duplicate", status=None),
        broken("/x.png", source="check"),
        broken("https://dead.test/", None, error="dns", source="check"),
    ]
    assert found(pages)["broken-links"] == {
        "/gone": ["/", "/a"],
        "/moved": ["/"],
        "/x.png": ["/a"],
        "https://dead.test/": ["/"],
    }


def test_a_link_on_every_page_is_named_with_them_all():
    pages = [broken("/gone"), *(line(f"/{n}", "/gone") for n in range(250))]
    [finding] = audit_of(pages).result("broken-links")["findings"]
    assert (finding["page_count"], len(finding["pages"])) == (250, 250)


def test_a_server_that_turns_the_crawler_away_leaves_its_link_unverified():
    refused = [
        broken(f"https://far.test/{status}", status, source="check") for status in (403, 429)
    ]
    pages = [*refused, broken("/wall", 503, error="bot_wall"), broken("/own", 403)]
    results = found([line("/", *(page.url for page in pages)), *pages])
    assert list(results["broken-links"]) == ["/own"]
    assert len(results["unverified-links"]) == 3


def test_an_invalid_seed_is_a_broken_link():
    page = Page(url="not a url", final_url="not a url", error="invalid_url")
    assert found([line("/"), page]) == {"broken-links": {"not a url": []}}


def test_two_redirects_are_a_chain_and_a_cookie_bounce_is_none():
    pages = [
        line("/", "/1", "/one", "/bounce"),
        line("/3", via=["/1", "/2"]),
        line("/two", via=["/one"]),
        line("/bounce", via=["/bounce", "/set"]),
    ]
    assert found(pages) == {
        "redirect-chains": {"/1": ["/"]},
        "redirected-links": {"/1": ["/"], "/one": ["/"]},
    }


def test_copies_are_duplicates_unless_the_site_says_which_one_counts():
    same = {"title": "Same", "description": "Same", "text": "Same"}
    pages = [
        line("/", "/a", "/b", "/a?print", "/draft"),
        line("/a", **same),
        line("/b", **same),
        line("/a?print", canonical=url("/a"), **same),
        line("/draft", noindex=True, **same),
        line("https://other.test/", source="seed", **same),
    ]
    duplicates = {
        f"duplicate-{what}": {"/a": ["/b"]} for what in ("title", "description", "content")
    }
    assert found(pages) == duplicates | {"noindex": {"/draft": []}}


@pytest.mark.parametrize(
    ("target", "fault"),
    [
        (broken("/t"), "cannot be read (404)"),
        (line("/u", via=["/t"]), "redirects to"),
        (line("/t", noindex=True), "is noindex"),
        (line("/t", canonical=url("/v")), "whose own canonical"),
    ],
)
def test_a_canonical_url_must_be_a_page_that_stands_for_itself(target, fault):
    pages = [line("/", canonical=url("/t")), line("/fine", canonical=url("/v")), line("/v"), target]
    [finding] = audit_of(pages).result("canonical-conflicts")["findings"]
    assert finding["url"] == url("/")
    assert fault in finding["detail"]


def test_an_orphan_is_listed_in_a_sitemap_and_no_path_of_links_leads_to_it():
    listed = {"source": "sitemap"}
    pages = [
        line("/", "/old", "/nofollow", nofollow=[url("/nofollow")]),
        line("/orphan", "/orphan", "/its-child", **listed),
        line("/its-child", **listed),
        line("/new", via=["/old"]),
        bare("/new", skipped="duplicate", **listed),
    ]
    assert found(pages)["orphans"] == {"/orphan": [], "/its-child": []}


def test_orphans_are_not_guessed_from_part_of_a_site():
    result = audit_of([line("/", "/unread"), line("/a", source="sitemap")]).result("orphans")
    assert result["count"] == 0
    assert "1 linked URL" in result["not_checked"]


def test_depth_is_the_shortest_path_not_the_crawlers_route():
    chain = [line(f"/{n}", f"/{n + 1}", depth=n) for n in range(1, 7)]
    assert list(found([line("/", "/1"), *chain])["deep-pages"]) == ["/6", "/5"]
    assert "deep-pages" not in found([line("/", "/1", "/4"), *chain])


@pytest.mark.parametrize(
    ("checks", "status", "said"),
    [
        ("broken-links", 3, f"  {SITE}/gone  404\n      on {SITE}/\n"),
        ("missing-title,needs-js", 3, "Check needs-js is partial. The crawl left out 1 linked"),
        ("all", 3, "Check noindex failed"),
        ("orphans", 3, "Check orphans could not run"),
        ("broken", 2, "there is no check 'broken'; use broken-links, "),
    ],
)
async def test_fail_on_sets_the_exit_status(tmp_path, checks, status, said):
    pages = [line("/", "/gone", "/unread", noindex=True), broken("/gone")]
    result = await command("report", saved(tmp_path / "c.jsonl", pages), "--fail-on", checks)
    assert (result.status, result.out) == (status, "")
    assert said in result.err


def test_a_part_that_was_not_crawled_is_not_reported_missing():
    record = {"url": url("/"), "final_url": url("/"), "status": 200, "title": "Home"}
    results = audit_of([Page.from_json(json.dumps(record).encode())]).results()
    assert not any(result["count"] for result in results)
    unchecked = {result["name"] for result in results if result["not_checked"]}
    assert unchecked >= {"missing-description", "missing-h1", "duplicate-content"}


def statuses(pages):
    return {result["name"]: result["status"] for result in audit_of(pages).results()}


def test_no_check_runs_where_no_page_was_read():
    pages = [broken("/", None, error="dns", detail="No host is named site.test.")]
    assert set(statuses(pages).values()) == {"not_run"}
    assert "No host is named" in audit_of(pages).result("missing-title")["not_checked"]


@pytest.mark.parametrize(
    "pages",
    [
        [line("/", "/unread")],
        [line("/", "/unread", nofollow=[url("/unread")])],
        [line("/", "/cart"), bare("/cart", status=None, skipped="robots")],
        [line("/", "/wall"), broken("/wall", 403, error="bot_wall")],
        [line("/", "/down"), broken("/down", 500)],
        [line("/", truncated=True)],
        [line("/"), broken("https://other.test/", 404, source="seed")],
    ],
)
def test_no_check_passes_where_a_page_went_unread(pages):
    assert "passed" not in statuses(pages).values()


def test_links_to_other_hosts_matter_to_the_link_checks_alone():
    found = statuses([line("/", "https://far.test/")])
    assert (found["broken-links"], found["missing-title"]) == ("partial", "passed")


def test_a_crawl_without_references_finds_soft_404s_and_does_not_vouch_for_assets():
    pages = [
        line("/", "/a", "/404.html"),
        line("/a", text="Page not found."),
        line("/404.html", title="404"),
    ]
    records = [
        {k: v for k, v in p.to_dict().items() if k not in PARTS["references"]} for p in pages
    ]
    pages = [Page.from_json(json.dumps(record).encode()) for record in records]
    assert found(pages) == {"soft-404": {"/a": ["/"]}}
    assert "--check-assets" in audit_of(pages).result("broken-links")["not_checked"]
