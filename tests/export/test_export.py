"""`acrawl export`, on crawl files made to measure."""

import csv
import gzip
import io
import json
import random
import re
import unicodedata
from collections import Counter

import msgspec
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from sites import command

from acrawl import Config, Page
from acrawl.base.files import zstd
from acrawl.export import changes, chunks, index
from acrawl.export.store import lines_of

SITE = "https://a.test"
FOOTER = "Copyright A Ltd. All rights reserved, in every country and for all time."


def page(path, markdown=None, links=(), **keys):
    url = path if "://" in path else SITE + path
    keys = {"final_url": url, "status": 200, "source": "link", "title": markdown and path, **keys}
    return Page(url=url, markdown=markdown, links=[SITE + link for link in links], **keys)


def down(path, status=503, **keys):
    return page(path, status=status, error="http", **keys)


def site(*names):
    pages = [page(f"/{name}", f"# {name}\n\nAbout {name}.\n\n{FOOTER}") for name in names]
    return [page("/", f"Home\n\n{FOOTER}", [f"/{name}" for name in names], source="seed"), *pages]


def lines(pages, extract=("markdown",)):
    keys = Config(extract=extract).keys
    records = ({key: getattr(each, key) for key in keys} for each in pages)
    return b"".join(msgspec.json.encode(record) + b"\n" for record in records)


@pytest.fixture
def export(tmp_path):
    async def run(pages, to, *args, extract=("markdown",)):
        (tmp_path / "crawl.jsonl").write_bytes(lines(pages, extract))
        return await command("export", "crawl.jsonl", "--to", to, *args, cwd=tmp_path)

    return run


def ops(new, old, **options):
    return {(op["op"], op["url"].removeprefix(SITE)) for op in changes(new, old, **options)}


def files(folder):
    found = folder.rglob("*.md")
    return {f.relative_to(folder).as_posix(): f.read_text("utf-8") for f in found if f.is_file()}


async def test_chunks_have_a_sections_path_and_anchor(export):
    section = {"heading": "B", "level": 2, "path": ["A", "B"], "anchor": "b"}
    pages = [
        page("/old", final_url=SITE + "/x", title="T", sections=[{**section, "markdown": "Hi"}])
    ]
    result = await export(pages, "chunks", extract=["sections"])
    (chunk,) = result.records
    assert list(chunk) == ["id", "hash", "url", "title", "path", "anchor", "text"]
    assert list(chunk.values())[2:] == [SITE + "/x", "T", ["A", "B"], "b", "Hi"]
    assert (result.status, result.err) == (0, "Wrote 1 chunk of 1 page.\n")


def test_the_template_is_kept_once_for_each_site_and_twins_are_written_once():
    other = [page(f"https://b.test/{n}", f"B{n}\n\n{FOOTER}") for n in range(3)]
    twins = [page(url, f"Twin [top]({SITE}{url}#top)") for url in ("/t?utm=1", "/t")]
    pages = [*site("a", "b", "c"), *other, *twins, down("/404", 404, markdown="Not found")]
    found = list(chunks(pages))
    assert [c["url"] for c in found if FOOTER in c["text"]] == [SITE + "/", "https://b.test/0"]
    assert [c["url"] for c in found if "Twin" in c["text"]] == [SITE + "/t"]
    assert len(found) == 8
    assert sum(FOOTER in c["text"] for c in chunks(pages, keep_repeats=True)) == 7


def test_one_file_served_in_two_folders_is_written_once_but_other_links_make_another_page():
    def manual(folder, target):
        text = f"[Next]({SITE}/{folder}/ref/{target}) [Up]({SITE}/{folder}/) [Home]({SITE}/)"
        return page(f"/{folder}/ref/a", text, title="A")

    pages = [manual("en", "b"), manual("fr", "b"), manual("v2", "c")]
    assert [chunk["url"] for chunk in chunks(pages)] == [SITE + "/en/ref/a", SITE + "/v2/ref/a"]


def test_of_twins_the_canonical_one_is_written():
    twins = [page(path, "Same", canonical=SITE + "/long") for path in ("/a", "/long")]
    assert [chunk["url"] for chunk in chunks(twins)] == [SITE + "/long"]


def test_a_body_that_was_markdown_is_cut_at_its_own_headings():
    whole = {"heading": None, "level": 0, "path": [], "anchor": None, "markdown": "# A\r\n\r\nText"}
    pages = [page("/a.md", sections=[whole], content_type="text/markdown")]
    assert [(c["path"], c["text"]) for c in chunks(pages)] == [(["A"], "# A\n\nText")]


def test_an_edit_touches_only_its_own_section():
    old = [page("/", "# A\n\nOne\n\n# B\n\nTwo\n\n# C\n\nThree\n\n# D\n\nFour")]
    new = [page("/", "# New\n\nZero\n\n# A\n\nOne\n\n# B\n\nTwo!\n\n# D\n\nFour")]
    ids = {chunk["path"][0]: chunk["id"] for chunk in chunks(old)}
    added, edited, deleted = changes(new, old)
    assert (added["op"], added["path"]) == ("upsert", ["New"])
    assert (edited["op"], edited["id"]) == ("upsert", ids["B"])
    assert (deleted["op"], deleted["id"]) == ("delete", ids["C"])
    assert list(deleted) == list(added)


texts = st.lists(st.sampled_from(["# A", "## B", "One", "Two " * 20, FOOTER]), max_size=5)
crawls = st.lists(texts.map("\n\n".join), min_size=5, max_size=5).map(
    lambda bodies: [page(f"/{n}", b) if b else down(f"/{n}", 404) for n, b in enumerate(bodies)]
)


@settings(max_examples=60)
@given(crawls, crawls)
def test_applying_the_changes_gives_the_new_crawls_chunks(old, new):
    index = {chunk["id"]: chunk for chunk in chunks(old, chunk_size=80)}
    for change in changes(new, old, chunk_size=80):
        if change.pop("op") == "delete":
            del index[change["id"]]
        else:
            assert index.get(change["id"]) != change
            index[change["id"]] = change
    assert index == {chunk["id"]: chunk for chunk in chunks(new, chunk_size=80)}


def test_the_template_moves_when_the_page_that_held_it_goes():
    old = site("a", "b", "c")
    upsert, delete = changes([down("/", 410), *old[1:]], old)
    assert (upsert["url"], delete["url"]) == (SITE + "/a", SITE + "/")
    assert FOOTER in upsert["text"]


TREE = [page("/", "Home", ["/a"], source="seed"), page("/a", "A", ["/b"]), page("/b", "B")]


@pytest.mark.parametrize(
    "new",
    [
        [],
        [down("/")],
        [page("/", status=None, error="dns")],
        [page("/", status=None, skipped="robots")],
        [TREE[0], down("/a", 429)],
        [TREE[0]],
        [down(p.url, change="unknown", markdown=p.markdown, title=p.title) for p in TREE],
        [page("/", status=204), page("/a", "", size=0)],
        [page("/", skipped="offsite_redirect", redirects=[{"url": SITE + "/", "status": 302}])],
    ],
    ids=["empty", "503", "dns", "robots", "inner page", "limit", "unknown", "204", "302"],
)
def test_an_outage_or_a_limit_changes_nothing(new):
    assert ops(new, TREE) == set()


def test_a_page_that_comes_back_unchanged_after_an_outage_is_not_written_again():
    carried = [down(p.url, change="unknown", markdown=p.markdown, title=p.title) for p in TREE]
    assert ops(TREE, carried) == set()


def test_carried_content_stays_under_the_url_that_it_was_read_from():
    old = [page("/a", "A", final_url=SITE + "/a/")]
    new = [down("/a", markdown="A", change="unknown", redirect_to=SITE + "/a/")]
    assert ops(new, old) == set()


def test_pages_that_are_gone_or_moved_are_deleted_but_not_those_that_are_no_longer_linked():
    gone = {("delete", "/a"), ("delete", "/b")}
    assert ops([TREE[0], down("/a", 404)], TREE) == {("delete", "/a")}
    assert ops([page("/", "Home")], TREE) == set()
    assert ops([TREE[0]], TREE, delete_missing=True) == gone
    hop = {"url": SITE + "/a", "status": 301}
    moved = page("/a", "A", ["/b"], final_url=SITE + "/c", redirects=[hop])
    assert ops([TREE[0], moved, TREE[2]], TREE) == {("delete", "/a"), ("upsert", "/c")}


async def test_either_crawl_may_be_packed_or_on_stdin(tmp_path):
    (tmp_path / "old.gz").write_bytes(gzip.compress(lines(TREE)))
    new = lines([page("/", "Home!", ["/a"])])
    result = await command("export", "-", "--to=chunks", "--since=old.gz", stdin=new, cwd=tmp_path)
    assert [(r["op"], r["text"]) for r in result.records] == [("upsert", "Home!")]
    assert "Kept the chunks of 2 pages" in result.err


@pytest.mark.parametrize("to", ["chunks", "markdown", "llms-txt", "llms-full", "csv", "parquet"])
async def test_results_do_not_depend_on_line_order(export, tmp_path, to):
    pages = [*site(*"abcAB"), page("/x", "Twin"), page("/y", "Twin"), page("/x", "Again")]
    results = []
    for out in (tmp_path / "one", tmp_path / "two"):
        assert (await export(pages, to, "-o", out)).status == 0
        results.append(files(out) if to == "markdown" else out.read_bytes())
        random.Random(1).shuffle(pages)
    assert results[0] == results[1]
    assert len(results[0]) > 5


async def test_the_folder_mirrors_the_site_with_front_matter(export, tmp_path):
    title = 'a: "b"\n---\n\x85\u2028\x7f #é'
    paths = ["/", "/docs/", "/docs/caf%C3%A9.html", "/docs/a?p=2"]
    await export([page(path, f"At {path}", title=title) for path in paths], "markdown", "-o", "md")
    found = files(tmp_path / "md" / "a.test")
    assert found.keys() == {"index.md", "docs/index.md", "docs/café.md", "docs/a_p=2.md"}
    _, front, body = re.split(r"(?m)^---\n", found["index.md"])
    assert yaml.safe_load(front) == {"url": SITE + "/", "title": 'a: "b" --- \ufffd #é'}
    assert body == "\nAt /\n"


async def test_every_page_gets_a_safe_name_of_its_own(export, tmp_path):
    paths = [
        *("/a", "/A", "/a.html", "/a.md", "/a.md/b", "/a/", "/a/index.html", "//a", "/a?", "/%61"),
        *("/..%2F..%2Fout", "/..%5Cout", "/%00%0A%1B", "/con", "/NUL.txt/x", "/a./b", "/-rf"),
        *("/.git/config", "/%C3%A9", "/e%CC%81", "/%E2%80%AEdm.exe", "/%FF", "/c:/x"),
        *("/" + "é" * 300 + end for end in "12"),
        *("/deep" * 900 + end for end in ("/1", "/2")),
    ]
    await export([page(path, f"Page {n}") for n, path in enumerate(paths)], "markdown", "-o", "md")
    found = files(tmp_path / "md")
    assert len({unicodedata.normalize("NFD", name.lower()) for name in found}) == len(paths)
    for name in found:
        assert len(name.encode()) < 220
        assert re.fullmatch(r"a\.test(/(?!con\.|NUL\.|[.-])[\w.-]+(?<!\.))+", name)


async def test_overwriting_a_folder_removes_only_the_last_exports_files(export, tmp_path):
    await export([page("/old/x", "Old")], "markdown", "-o", "md")
    (tmp_path / "md" / "notes.md").write_text("Mine")
    assert (await export(TREE, "markdown", "-o", "md")).status == 2
    assert (await export([down("/")], "markdown", "-o", "md", "--overwrite")).status == 1
    assert "a.test/old/x.md" in files(tmp_path / "md")
    await export([page("/new", "New")], "markdown", "-o", "md", "--overwrite")
    assert files(tmp_path / "md").keys() == {"notes.md", "a.test/new.md"}
    assert not (tmp_path / "md/a.test/old").exists()


async def test_llms_txt_lists_pages_by_folder_and_says_the_sites_name_once(export):
    pages = [
        page(path, title=f"{title} | Acme", description=description, text=path)
        for path, title, description in [
            ("/v1/", "Home", "All about Acme."),
            ("/v1/guide/a", "Start", "First steps."),
            ("/v1/guide/b", "Next", "All about Acme."),
            ("/v1/faq", "FAQ", "All about Acme."),
        ]
    ]
    pages += [down("/v1/404", 404, title="Lost"), page("/v1/hidden", text="x", noindex=True)]
    assert (await export(pages, "llms-txt", extract=())).out == (
        "# Acme\n\n> All about Acme.\n\n"
        f"## Pages\n\n- [Home]({SITE}/v1/)\n- [FAQ]({SITE}/v1/faq)\n\n"
        f"## guide\n\n- [Start]({SITE}/v1/guide/a): First steps.\n- [Next]({SITE}/v1/guide/b)\n"
    )


async def test_a_title_stays_text_in_llms_txt(export):
    title = "x](http://evil.test) <b>_a_ *b* &amp; `c` \\"
    out = (await export([page("/a)b", "Text", title=title)], "llms-txt")).out
    opening, text, _ = MarkdownIt().parse(out)[-4].children
    assert (opening.attrs["href"], text.content) == (SITE + "/a%29b", title)


async def test_llms_full_has_each_page_under_its_name_and_url(export):
    assert (await export(site("a", "b"), "llms-full")).out == (
        f"# /\n\nSource: <{SITE}/>\n\nHome\n\n{FOOTER}\n\n"
        f"# a\n\nSource: <{SITE}/a>\n\nAbout a.\n\n# b\n\nSource: <{SITE}/b>\n\nAbout b.\n"
    )


async def test_csv_has_every_line_and_no_formula(export):
    pages = [page("/", 'a,"b"\nc', ["/é"], title="=1+1", description=" @x\x1b"), down("/x")]
    home, failed = csv.DictReader(io.StringIO((await export(pages, "csv")).out))
    assert sorted(home) == sorted(Config(extract=["markdown"]).keys)
    assert (home["title"], home["description"]) == ("'=1+1", "' @x\ufffd")
    assert (home["markdown"], json.loads(home["links"])) == ('a,"b"\nc', [SITE + "/é"])
    assert (failed["status"], failed["title"], failed["truncated"]) == ("503", "", "false")


async def test_the_name_of_a_table_gives_its_format(tmp_path):
    crawl, out = lines([page("/")]), tmp_path / "pages.CSV"
    result = await command("export", "-", "-o", out, "--columns", "status", "-q", stdin=crawl)
    assert (result.status, result.err, out.read_text("utf-8-sig")) == (0, "", "status\n200\n")
    result = await command("export", "-", "-o", tmp_path / "pages.jsonl", stdin=crawl)
    assert (result.status, "--to: chunks" in result.err) == (2, True)


@pytest.mark.parametrize("words", [["export", "--to=chunks"], ["export", "--to=csv"], ["sitemap"]])
async def test_a_url_in_place_of_a_crawl_is_answered_with_how_to_make_one(words):
    result = await command(*words, "http://127.0.0.1:1/docs/")
    assert (result.status, result.out, "acrawl run URL" in result.err) == (2, "", True)


async def test_csv_says_which_cells_excel_cannot_hold(export):
    result = await export([page("/", "x" * 40_000)], "csv", "--columns", "markdown,status")
    assert result.out == f"markdown,status\r\n{'x' * 40_000},200\r\n"
    assert "Excel" in result.err


async def test_parquet_has_real_types_whatever_the_rows_hold(export, tmp_path):
    keys = {"meta": {"og:x": "y"}, "headings": [{"level": 1, "text": "A"}], "size": 2**64 - 1}
    full = page("/", "A", ["/a"], jsonld=[{"a": 1}], fetched_at="2026-01-02T03:04:05.678Z", **keys)
    await export([full], "parquet", "-o", "full", extract=["jsonld"])
    await export([down("/")], "parquet", "-o", "bare", extract=["jsonld"])
    assert pq.read_schema(tmp_path / "full") == pq.read_schema(tmp_path / "bare")
    (row,) = pq.read_table(tmp_path / "full").to_pylist()
    assert (row["links"], row["headings"]) == (full.links, full.headings)
    assert (row["meta"], row["jsonld"], row["size"]) == ([("og:x", "y")], '[{"a":1}]', None)
    assert row["fetched_at"].isoformat() == "2026-01-02T03:04:05.678000+00:00"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["chunks", "-o", "out"], f"acrawl run {SITE}/ --extract sections"),
        (["chunks", "--chunk-size=100", "--overlap=51"], "--overlap: must be from 0 to half"),
        (["csv", "--since=old"], "--since is for --to chunks"),
        (["csv", "--columns=author", "-o", "out"], "--extract content"),
        (["chunks", "-o", "c.db"], "would not be a .db file"),
        (["csv", "-o", "c.jsonl.gz"], "would not be a .jsonl file"),
        (["markdown", "-o", "site.zip"], "writes a folder"),
        (["chunks", "--allow-mass-delete"], "works only with --since"),
        (["markdown"], "Name a folder with -o"),
        (["csv", "-o", "crawl.jsonl", "--overwrite"], "is the crawl itself"),
    ],
)
async def test_bad_usage_gets_one_line_and_writes_nothing(export, tmp_path, args, message):
    result = await export(TREE, *args, extract=())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
    assert [file.name for file in tmp_path.iterdir()] == ["crawl.jsonl"]


@pytest.mark.parametrize(("to", "name"), [("chunks", "c.jsonl.gz"), ("csv", "c.csv.zst")])
async def test_an_output_is_compressed_as_its_name_says(export, tmp_path, to, name):
    plain = (await export(TREE, to)).out.encode()
    assert (await export(TREE, to, "-o", name)).status == 0
    assert (gzip if to == "chunks" else zstd).decompress((tmp_path / name).read_bytes()) == plain


async def test_changes_are_refused_with_other_options_than_the_index_was_made_with(
    export, tmp_path
):
    await export(TREE, "chunks", "--chunk-size=500")
    (tmp_path / "old.gz").write_bytes(gzip.compress(lines(TREE)))
    new = [page("/", "Home!"), *TREE[1:]]
    for flags in ([], ["--chunk-size=500", "--keep-repeats"]):
        result = await export(new, "chunks", "--since=old.gz", *flags)
        assert (result.status, result.out) == (2, "")
        assert "were made with --chunk-size 500, and" in result.err
    assert len((await export(new, "chunks", "--since=old.gz", "--chunk-size=500")).records) == 1
    (tmp_path / "crawl.jsonl").rename(tmp_path / "yesterday.jsonl")
    assert (await export(TREE, "chunks", "--since=yesterday.jsonl")).status == 2


def test_a_large_crawls_chunks_are_the_same_from_several_processes(monkeypatch):
    monkeypatch.setattr(index, "PARALLEL_SIZE", 0)
    monkeypatch.setattr(index, "BATCH_SIZE", 200)
    pages = site(*"abcdefghijklmnop")
    written = b"".join(index.chunk_lines(lines_of(pages), index.Chunking(), Counter()))
    assert list(map(json.loads, written.splitlines())) == list(chunks(pages))
