"""`acrawl read` on text tables, and `acrawl.read`."""

import asyncio
import csv
import io
import json
import os
import signal
import sys
import tracemalloc
from contextlib import closing
from pathlib import Path

import pytest
from sites import command, links, redirect, reply

import acrawl
from acrawl.apps.tables.columns import Columns
from acrawl.apps.tables.results import Results
from acrawl.apps.tables.table import from_records, open_table
from acrawl.apps.tables.write import write_table

ADDED = ["title", "description", "text", "links", "status", "content_type", "error", "final_url"]
ADDED = [f"page_{key}" for key in ADDED]
A, B = "https://a.test/x", "https://b.test/y"


@pytest.fixture
async def site(serve):
    return await serve(
        {
            "/a": '<meta name=description content="About A">' + links("/b", "/c", title="Ä"),
            "/b": links(title="B"),
            "/formula": "<title>=1+1</title><p>@SUM(A1)",
            "/to-a": redirect("/a"),
            "/away": redirect("http://127.0.0.1:1/"),
            "/file": reply(b"GIF8", Content_Type="image/gif"),
            "/hangs": reply(delay=60),
            "/robots.txt": "User-agent: *\nDisallow: /private",
        }
    )


def grid(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def dicts(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


async def test_rows_come_back_in_order_with_their_pages(site):
    rows = [{"n": 1, "URL": site.url("/b")}, {"n": 2, "URL": site.url("/a")}]
    first, second = await acrawl.read(iter(rows))
    assert first["page_title"] == "B"
    assert list(second) == ["n", "URL", *ADDED]
    assert second.pop("page_text").startswith("Ä")
    assert second == {
        **rows[1],
        "page_title": "Ä",
        "page_description": "About A",
        "page_links": [site.url("/b"), site.url("/c")],
        "page_status": 200,
        "page_content_type": "text/html",
        "page_error": None,
        "page_final_url": site.url("/a"),
    }
    assert list(rows[0]) == ["n", "URL"]
    assert sorted(site.paths) == ["/a", "/b"]


@pytest.mark.parametrize("order", [1, -1])
async def test_rows_that_land_on_one_page_are_all_filled(site, order):
    typed = [site.url(path) for path in ("/to-a", "/a", "/a#top", "/a")]
    typed += [f' "{site.url("/a")}" ', site.url("/a").replace("//", "//ann:secret@")]
    rows = await acrawl.read(typed[::order])
    assert {(row["page_title"], row["page_error"]) for row in rows} == {("Ä", None)}
    assert {row["page_final_url"] for row in rows} == {site.url("/a")}


async def test_bare_host_is_filled_from_whatever_answered(site):
    [row] = await acrawl.read([f"127.0.0.1:{site.port}/b"])
    assert (row["page_title"], row["page_final_url"]) == ("B", site.url("/b"))


async def test_reseed_fills_a_row_from_the_other_host(site, serve):
    old = await serve({"/": redirect(site.url("/to-a"))})
    rows = await acrawl.read([f"127.0.0.1:{old.port}", site.url("/a")], reseed=True)
    assert [row["page_title"] for row in rows] == ["Ä", "Ä"]


async def test_every_empty_row_has_its_reason(site):
    reasons = dict.fromkeys([None, float("nan"), "", "n/a", "TBD", "http://[x"], "invalid_url")
    reasons |= {site.url("/private"): "robots", site.url("/away"): "offsite_redirect"}
    reasons |= {site.url("/gone"): "http", site.url("/file"): "not_html"}
    rows = await acrawl.read({"url": url} for url in reasons)
    assert [row["page_error"].partition(":")[0] for row in rows] == list(reasons.values())
    assert not any(row["page_text"] or row["page_links"] for row in rows)
    assert "http://127.0.0.1:1/" in rows[-3]["page_error"]
    assert rows[-2]["page_status"] == 404


@pytest.mark.parametrize("between", [" ", ", ", "\n", " or "])
async def test_two_urls_in_a_cell_are_not_requested_as_one(site, between):
    [row] = await acrawl.read([site.url("/a") + between + site.url("/b")])
    assert row["page_error"].startswith("invalid_url: This cell has several URLs.")
    assert site.log == []


async def test_rows_past_the_page_limit_say_so(site):
    rows = await acrawl.read([site.url("/a"), site.url("/b")], max_pages=1)
    assert rows[0]["page_error"] is None
    assert rows[1]["page_error"].startswith("max_pages")


async def test_caps_cut_and_parts_come_and_go(site):
    [row] = await acrawl.read([site.url("/a")], max_text=2, max_links=1, extract=["anchors"])
    assert (len(row["page_text"]), row["page_links"]) == (2, [site.url("/b")])
    assert [anchor["text"] for anchor in row["page_anchors"]] == ["x", "x"]
    [row] = await acrawl.read([site.url("/a")], links=False, meta=False)
    assert set(ADDED) - set(row) == {"page_links", "page_description"}


async def test_tables_own_page_columns_are_not_replaced(site):
    [row] = await acrawl.read([{"url": site.url("/b"), "page_title": "Mine"}])
    assert (row["page_title"], row["page2_title"]) == ("Mine", "B")


async def test_library_refuses_what_is_not_rows_and_options_of_a_crawl():
    assert await acrawl.read([]) == []
    for rows, options in [("x", {}), ([1], {}), ([], {"max_depth": 2}), ([], {"max_text": 0})]:
        with pytest.raises(acrawl.InputError):
            await acrawl.read(rows, **options)


async def test_saved_table_keeps_its_cells_rows_and_separator(site, tmp_path):
    saved = (
        "Kunden März\r\n\r\nPLZ;Größe;Webseite\r\n"
        f'01067;"1,5\nm²";{site.url("/a")}\r\n;;\r\n=B2;kurz\r\n007; x ;{site.url("/b")};mehr\r\n'
    )
    (tmp_path / "in.csv").write_bytes(saved.encode("cp1252"))
    result = await command("read", tmp_path / "in.csv", "-o", tmp_path / "out.csv")
    assert (result.status, result.out) == (0, "")
    assert "Filled 2 of 3 rows" in result.err
    written = (tmp_path / "out.csv").read_bytes().decode()
    assert written.startswith("\ufeff")
    before, after = grid(saved, ";"), grid(written[1:], ";")
    assert [new[: len(old)] for old, new in zip(before, after, strict=True)] == before
    assert after[2][4:] == ADDED
    assert [row[4:5] for row in after[3:]] == [["Ä"], [], [""], ["B"]]
    assert json.loads(after[3][7]) == [site.url("/b"), site.url("/c")]


async def test_urls_as_arguments_give_csv_in_which_no_text_is_a_formula(site):
    result = await command("read", site.url("/formula"), "--quiet")
    [row] = dicts(result.out)
    assert (row["page_title"], row["page_text"], result.err) == ("'=1+1", "'@SUM(A1)", "")


async def test_json_lines_on_stdin_keep_their_own_keys_and_types(site):
    rows = [{"id": 10**20, "site": site.url("/formula"), "tags": {"a": [1]}}, {"note": "\ud83d"}]
    result = await command("read", "-", stdin="\n".join(map(json.dumps, rows)).encode())
    assert [{k: v for k, v in row.items() if k not in ADDED} for row in result.records] == rows
    assert result.records[0]["page_title"] == "=1+1"


async def test_columns_without_a_name_of_their_own_survive_in_json(site, tmp_path):
    table = f"a\ta\t\turl\n1\t2\t3\t{site.url('/b')}\n"
    await command("read", "-", "-o", tmp_path / "out.json", stdin=table.encode())
    [row] = json.loads((tmp_path / "out.json").read_text())
    assert list(row.items())[:3] == [("a", "1"), ("a_2", "2"), ("column_3", "3")]


@pytest.mark.parametrize(("saved", "heading"), [("", ["url"]), ("name,site\n", ["name", "site"])])
async def test_empty_table_gives_an_empty_table(saved, heading):
    result = await command("read", "-", stdin=saved.encode())
    assert (result.status, grid(result.out)) == (0, [heading + ADDED])


async def test_no_page_read_is_status_1_and_still_a_table(site):
    result = await command("read", site.url("/gone"))
    assert (result.status, dicts(result.out)[0]["page_status"]) == (1, "404")


@pytest.mark.parametrize(
    ("saved", "column", "heading", "urls"),
    [
        (f"logo,Url\n{B},{A}\n", None, ["logo", "Url"], [A]),
        (f"logo,site\n{B},{A}\n", " SITE", ["logo", "site"], [A]),
        (f"logo,site\n{B},{A}\n", "2", ["logo", "site"], [A]),
        ("mail,domain\na@b.test,a.test\n", None, ["mail", "domain"], ["a.test"]),
        (f"site,page_final_url\n{A},{B}\n", None, ["site", "page_final_url"], [A]),
        (f"Acme,{A}\nBolt,{B}\n", None, ["column_1", "url"], [A, B]),
        (f",name,www\n0,Acme,n/a\n1,Bolt,{B}\n", None, ["", "name", "www"], ["n/a", B]),
        (f"kind,site\nfile,{A}\nurl,\n", None, ["kind", "site"], [A, ""]),
        (f'Shops\n\nWebsite\n"{A},1"\n{B},2\n', None, ["Website"], [f"{A},1", f"{B},2"]),
        (f'name, url\n"A, Inc", "{A}"\n', None, ["name", "url"], [A]),
    ],
)
def test_heading_and_url_column_are_found(tmp_path, saved, column, heading, urls):
    (tmp_path / "in.csv").write_text(saved)
    table = open_table(tmp_path / "in.csv", column, None, None)
    assert (table.heading, list(table.urls())) == (heading, urls)


@pytest.mark.parametrize(
    ("saved", "options", "message"),
    [
        ("site,logo\n{0},{0}\n", [], "several columns of URLs. Name one: 'site', 'logo'"),
        (
            "site,n\n{0},1\n",
            ["--url-column", "web"],
            "no column 'web'. Its columns are 'site', 'n'",
        ),
        ("name,n\nAcme,1\n", [], "no column of URLs"),
        ('url,n\n{0},"1\n{0},2\n', [], "line 2: a quote"),
        ("url\n{0}\n", ["-o", "in.csv"], "--overwrite"),
        ("url\n{0}\n", ["-o", "out.xls"], "Cannot write a .xls file"),
        ("url\n{0}\n", ["--encoding", "x"], "not an encoding"),
    ],
)
async def test_bad_input_is_refused_before_any_request(site, tmp_path, saved, options, message):
    (tmp_path / "in.csv").write_text(saved.format(site.url("/a")))
    result = await command("read", "in.csv", *options, cwd=tmp_path)
    assert (result.status, site.log) == (2, [])
    assert message in result.err


@pytest.mark.skipif(sys.platform == "win32", reason="Ctrl-C cannot be sent to one process")
async def test_ctrl_c_writes_every_row_with_what_was_read(site, tmp_path):
    urls = [site.url("/a"), site.url("/b"), site.url("/hangs")]
    arguments = ["read", *urls, "--per-host", "1", "--rate", "4", "-o", tmp_path / "out.csv"]
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "acrawl", *arguments)
    async with asyncio.timeout(60):
        while "/hangs" not in site.paths:
            await asyncio.sleep(0.02)
        process.send_signal(signal.SIGINT)
        assert await process.wait() == 130
    rows = dicts((tmp_path / "out.csv").read_text("utf-8"))
    assert [row["url"] for row in rows] == urls
    assert rows[0]["page_title"] == "Ä"
    assert rows[2]["page_error"].startswith("interrupted")


async def test_table_that_cannot_be_written_is_saved_elsewhere(serve, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    site = await serve({"/": lambda request: folder.rmdir() or links(title="Kept")})
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    result = await command("read", site.url(), "-o", folder / "out.csv", env=environment)
    assert result.status == 1
    spare = Path(result.err.partition("The table is in ")[2].rstrip(".\n"))
    assert dicts(spare.read_text())[0]["page_title"] == "Kept"


@pytest.mark.parametrize("kind", ["csv", "jsonl", "xlsx"])
async def test_text_of_all_pages_is_never_in_memory_at_once(tmp_path, kind):
    import acrawl.apps.tables.xlsx

    urls = [f"https://a.test/{n}" for n in range(300)]

    async def pages():
        for url in urls:
            yield acrawl.Page(url=url, final_url=url, status=200, text=url + "x" * 30_000)

    tracemalloc.start()
    with closing(Results(Columns(acrawl.Config()))) as results, (tmp_path / "o").open("wb") as file:
        await results.collect(pages())
        write_table(file, kind, from_records(urls, None), results)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000
