import csv
import json
import random
import re
import sys

import pytest
from crawls import bare, broken, line, lines_of, saved, url
from sites import command, graph, links, pages_of, redirect, reply

import acrawl
from acrawl.analysis.report import build_report, render_html

SMALL = [
    line("/", "/a", "/old", "/gone", "/a.pdf", "/private", elapsed_ms=50.0),
    line("/a", "/b", elapsed_ms=51.0),
    line("/b", elapsed_ms=3000.0),
    bare("/b", via=["/old"], skipped="duplicate"),
    broken("/gone"),
    bare("/a.pdf", skipped="not_html", content_type="application/pdf"),
    bare("/private", status=None, skipped="robots"),
]


def bars(chart):
    return {bar["label"]: bar["count"] for bar in chart if bar["count"]}


def findings(report, check):
    [result] = [result for result in report["audit"] if result["name"] == check]
    return {finding["url"]: finding["pages"] for finding in result["findings"]}


def test_the_summary_and_charts_count_each_page_once():
    report = build_report(SMALL)
    expected = {"urls": 7, "pages": 3, "files": 1, "broken": 1, "redirects": 1, "median_ms": 51}
    assert report["summary"].items() >= expected.items()
    assert bars(report["charts"]["status"]) == {"200": 4, "301": 1, "404": 1, "robots": 1}
    assert bars(report["charts"]["depth"]) == {"0": 1, "1": 2}
    assert bars(report["charts"]["latency"]) == {"0–50 ms": 1, "50–100 ms": 1, "2.5 s+": 1}


def test_the_order_of_the_lines_changes_nothing():
    pages = [*lines_of(graph(200)), *SMALL[1:]]
    assert build_report(pages) == build_report(random.Random(1).sample(pages, len(pages)))


@pytest.mark.parametrize("pages", [[], [broken("/", None, error="dns")], SMALL])
def test_a_report_read_back_from_json_gives_the_same_page(pages):
    report = build_report(pages)
    assert render_html(json.loads(json.dumps(report))) == render_html(report)


async def test_each_output_takes_the_format_of_its_name(tmp_path):
    html, data = tmp_path / "r.html", tmp_path / "r.json"
    result = await command("report", saved(tmp_path / "c.jsonl", SMALL), "-o", html, "-o", data)
    assert (result.status, result.out) == (0, "")
    assert "3 pages, 1 broken link" in result.err
    assert html.read_text("utf-8") == render_html(json.loads(data.read_bytes()))


async def test_findings_as_csv_have_a_row_for_each_page_and_each_gap(tmp_path):
    pages = [line("/", "/a", "/gone", "/unread"), line("/a", "/gone"), broken("/gone")]
    await command("report", saved(tmp_path / "c.jsonl", pages), "-o", tmp_path / "f.csv")
    rows = csv.DictReader((tmp_path / "f.csv").read_text("utf-8-sig").splitlines())
    assert [(r["status"], r["url"], r["page"]) for r in rows if r["check"] == "broken-links"] == [
        ("partial", "", ""),
        ("failed", url("/gone"), url("/")),
        ("failed", url("/gone"), url("/a")),
    ]


@pytest.mark.parametrize(("budget", "to_home"), [(100, 5), (8, 3)])
def test_each_url_names_the_pages_that_link_to_it(monkeypatch, budget, to_home):
    monkeypatch.setattr("acrawl.analysis.report.MAX_LINKS", budget)
    paths = [f"/{n}" for n in range(5)]
    home, *rest = build_report([line("/", "/", *paths), *(line(p, "/") for p in paths)])[
        "structure"
    ]
    assert (home["inbound"], home["linked_from"]) == (5, [1, 2, 3, 4, 5][:to_home])
    assert [row["linked_from"] for row in rest] == [[0]] * 5


def test_latency_and_weight_are_given_by_section_and_over_the_run():
    def page(path, ms, size, second):
        return line(path, elapsed_ms=ms, size=size, fetched_at=f"2026-03-04T05:06:{second:02}.5Z")

    quick = [page(f"/docs/api/{n}", 10.0, 100, 0) for n in range(30)]
    slow = [page(f"/docs/guide/part/{n}", 200.0, 5000, 2) for n in range(10)]
    failure = broken("/docs/x", 503, fetched_at=slow[0].fetched_at)
    speed = build_report([page("/", 10.0, 100, 0), *quick, *slow, failure])["speed"]
    assert [(s["section"], s["pages"], s["median_ms"], s["bytes"]) for s in speed["sections"]] == [
        (url("/docs/api/"), 30, 10, 3000),
        (url("/docs/guide/"), 10, 200, 50_000),
        (url("/"), 1, 10, 100),
    ]
    run = [(i["at"], i["requests"], i["failed"], i["median_ms"], i["bytes"]) for i in speed["run"]]
    assert run == [(0, 31, 0, 10, 3100), (2, 11, 1, 200, 50_000)]


@pytest.mark.parametrize("earlier", ["old.jsonl", "old.json"])
async def test_since_shows_what_was_fixed_what_broke_and_what_got_slower(tmp_path, earlier):
    shop = [f"/shop/{n}" for n in range(3)]
    home = line("/", "/mended", "/breaks", "/unreached", *shop)
    old = [line("/", "/unlinked", *home.links), line("/breaks"), *map(line, shop)]
    old += map(broken, ["/mended", "/unlinked", "/unreached"])
    new = [home, line("/mended"), broken("/breaks"), *(line(p, elapsed_ms=90.0) for p in shop)]
    await command("report", saved(tmp_path / "old.jsonl", old), "-o", tmp_path / "old.json")
    saved(tmp_path / "new.jsonl", new)

    result = await command("report", "new.jsonl", "--since", earlier, "-o", "r.json", cwd=tmp_path)

    changes = json.loads((tmp_path / "r.json").read_bytes())["changes"]
    assert {one["url"]: one["change"] for one in changes["findings"]} == {
        url("/breaks"): "broke",
        url("/mended"): "fixed",
        url("/unlinked"): "fixed",
        url("/unreached"): "unknown",
    }
    assert [one["url"] for one in changes["slower_pages"]] == list(map(url, shop))
    assert changes["slower_sections"] == [{"url": url("/shop/"), "before_ms": 20, "now_ms": 90}]
    assert "2 fixed, 1 new, 3 pages slower" in result.err


def test_a_link_that_only_one_crawl_checked_neither_broke_nor_was_fixed():
    home = line("/", "https://other.test/")
    checked = [home, broken("https://other.test/", source="check")]
    for old, new, change in [([home], checked, "found"), (checked, [home], "unknown")]:
        [finding] = build_report(new, since=build_report(old))["changes"]["findings"]
        assert finding["change"] == change


def test_an_earlier_versions_report_can_be_compared_with():
    old = build_report(SMALL)
    for result in old["audit"]:
        result["not_checked"] = None
        del result["status"]
        for finding in result["findings"]:
            del finding["texts"]
    changes = build_report([*SMALL[:4], line("/gone"), *SMALL[5:]], since=old)["changes"]
    assert [(one["change"], one["url"]) for one in changes["findings"]] == [("fixed", url("/gone"))]


def test_a_crawl_that_read_nothing_has_fixed_nothing():
    changes = build_report([broken("/", 503)], since=build_report(SMALL))["changes"]
    assert {one["change"] for one in changes["findings"]} == {"unknown"}


async def test_a_crawl_on_stdin_gives_a_page_on_stdout(tmp_path):
    result = await command("report", "-", stdin=saved(tmp_path / "c.jsonl", SMALL).read_bytes())
    assert result.out == render_html(build_report(SMALL))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["c.jsonl", "-o", "new.html", "-o", "old.html"], "old.html exists"),
        (["c.jsonl", "-o", "r.pdf"], "Use .html, .json, .csv or .txt"),
        (["c.jsonl", "--since", "old.html"], "a report as .json"),
        (["c.json", "--since", "none.json"], "none.json"),
        (["c.jsonl", "--max-pages", "5"], "--max-pages works only with a URL"),
        (["typo.jsonl"], "There is no file 'typo.jsonl'"),
        (["c.json", "-o", "c.json", "--overwrite"], "c.json is the crawl"),
    ],
)
async def test_a_mistake_gets_one_line_and_no_file_is_touched(tmp_path, arguments, message):
    for name in ("c.jsonl", "c.json", "old.html"):
        saved(tmp_path / name, SMALL)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    result = await command("report", *arguments, cwd=tmp_path)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert message in result.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_without_the_extra_it_says_what_to_install(monkeypatch):
    from acrawl.analysis.report_html import page_template

    page_template.cache_clear()
    monkeypatch.setitem(sys.modules, "jinja2", None)
    with pytest.raises(acrawl.InputError, match=re.escape("acrawl[report]")):
        render_html(build_report(SMALL))


async def test_a_url_is_crawled_with_the_parts_that_the_report_needs(serve, tmp_path):
    outside = await serve({"/fine": "ok", "/shy": reply(status=403)})
    away = [outside.url(path) for path in ("/fine", "/shy", "/dead")]
    home = '<link rel=stylesheet href=/s.css><a href="mailto:hi@tea.test">Mail</a><img src=/no.png>'
    site = await serve(
        {
            "/": home + links("/old", "/gone", *away),
            "/old": redirect("/new"),
            "/new": links("/", title="New"),
            "/lost": links("/", title="Lost"),
            "/s.css": reply("p { color: #1f5c46 }", Content_Type="text/css"),
        }
    )
    listed = f"<urlset><url><loc>{site.url('/lost')}</loc></url></urlset>"
    site.pages["/sitemap.xml"] = reply(listed, Content_Type="text/xml")
    out, kept = tmp_path / "r.json", tmp_path / "c.jsonl"
    options = ["--check-links", "--rate", 0, "--fail-on", "broken-links", "--crawl-out", kept]

    result = await command("report", site.url(), "-o", out, *options)

    report = json.loads(out.read_bytes())
    assert result.status == 3
    assert "at most 200 pages" in result.err
    assert findings(report, "broken-links") == {
        link: [site.url()] for link in (site.url("/gone"), site.url("/no.png"), away[2])
    }
    assert list(findings(report, "unverified-links")) == [away[1]]
    assert list(findings(report, "orphans")) == [site.url("/lost")]
    assert {"first_byte", "download"} <= {row["phase"] for row in report["speed"]["phases"]}
    assert report["design"]["colors"][0]["color"] == "#1f5c46"
    assert report["business"]["emails"][0]["value"] == "hi@tea.test"
    assert report == build_report(acrawl.load(kept))


async def test_a_large_site_stops_at_200_pages_and_the_report_says_so(serve):
    site = await serve(pages_of(graph(260)))
    result = await command("report", site.url(), "--rate", 0, "--quiet")
    assert (len(site.paths), result.err) == (200, "")
    assert "This is part of the site" in result.out


async def test_a_site_with_no_readable_page_exits_with_1(serve):
    site = await serve({})
    result = await command("report", site.url())
    assert result.status == 1
    assert "No page could be read" in result.err


async def test_suggested_excludes_shrink_a_rerun_from_the_cache(serve, tmp_path):
    posts = [f"/post/{n}" for n in range(6)]
    pages = {post: links("/", "/login") for post in posts}
    site = await serve(pages | {"/": links("/login", *posts), "/login": links("/")})
    crawl = ["run", site.url(), "--rate", 0, "--cache", "cache"]

    await command(*crawl, "-o", "c.jsonl", cwd=tmp_path)
    await command("report", "c.jsonl", "-o", "exclude.txt", cwd=tmp_path)
    site.log.clear()
    rerun = await command(*crawl, "--exclude-from", "exclude.txt", cwd=tmp_path)

    assert sorted(record["url"] for record in rerun.records) == list(map(site.url, ["/", *posts]))
    assert site.log == []
