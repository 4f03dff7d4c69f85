"""Documents as pages of a crawl, and `--save-files`."""

import gzip
import os
import sys

import mcp
import pytest
from aiohttp import web
from document_files import SCAN, docx, package, pdf, rtf, text
from hypothesis import given
from hypothesis import strategies as st
from multidict import CIMultiDict, CIMultiDictProxy
from running import by_path, crawled, pages_by_path
from services import service
from sites import command, links, reply

import acrawl
from acrawl.base import urls
from acrawl.content.sniffing import TYPE_OF
from acrawl.net.messages import Response
from acrawl.storage.saved_files import path_for

PDF_TYPE = "application/pdf"


def guide(words="We ship at four."):
    pages = text(72, 200, "Welcome."), text(72, 200, "Shipping") + text(72, 240, words)
    link = ((0, 0, 9, 9), "/terms")
    return pdf(*pages, title="Guide", bookmarks=[("Shipping", 2)], links=[link])


def file(body, kind=PDF_TYPE, **headers):
    return reply(body, Content_Type=kind, **headers)


def tagged(body):
    def handler(request):
        tag = f'"{len(body)}"'
        status = 304 if request.headers.get("If-None-Match") == tag else 200
        content = body if status == 200 else None
        return web.Response(
            body=content, status=status, headers={"ETag": tag}, content_type=PDF_TYPE
        )

    return handler


@pytest.fixture
async def site(serve):
    return await serve({"/": links("/a.pdf"), "/a.pdf": tagged(guide()), "/terms": links()})


async def test_a_document_is_a_page_where_content_is_asked_for(site):
    pages = await pages_by_path(site.url(), extract="sections")
    page = pages["/a.pdf"]
    assert (page.ok, page.title, page.page_count) == (True, "Guide", 2)
    assert [each["anchor"] for each in page.sections] == ["page=1", "page=2"]
    assert pages["/terms"].parent == page.url
    assert len({tuple(each.to_dict()) for each in pages.values()}) == 1


@pytest.mark.parametrize(
    ("options", "is_read"),
    [
        ({}, False),
        ({"documents": True}, True),
        ({"extract": "markdown", "documents": False}, False),
    ],
)
async def test_the_option_overrules_the_default(site, options, is_read):
    page = (await pages_by_path(site.url(), **options))["/a.pdf"]
    assert (page.skipped, bool(page.text)) == ((None, True) if is_read else ("not_html", False))


async def test_a_document_is_told_by_its_content(serve):
    word = docx("Shipping", "We ship at four.")

    async def trickle(request):
        await (response := web.StreamResponse(headers={"Content-Type": "text/html"})).prepare(
            request
        )
        for piece in (b"%P", guide()[2:9], guide()[9:]):
            await response.write(piece)
        return response

    documents = {
        "/html": file(guide(), "text/html"),
        "/padded": file(b"\r\n" + guide(), "text/html"),
        "/trickle": trickle,
        "/packed": file(gzip.compress(guide()), Content_Encoding="gzip"),
        "/get.php": file(guide(), "application/octet-stream"),
        "/zip": file(word, "application/zip"),
        "/wrong": file(word),
        "/plain": file(rtf("Shipping", "We ship at four."), "text/plain"),
    }
    others = {
        "/a.zip": file(package({"a.txt": "a"}), "application/zip"),
        "/a.bin": file(b"\0" * 900, "application/octet-stream"),
        "/a.xls": file(b"a,b\n1,2\n", "application/vnd.ms-excel"),
        "/a.png": file(b"\x89PNG", "image/png"),
    }
    site = await serve({"/": links(*documents, *others), **documents, **others})
    # A document is never cut as a page is.
    pages = await pages_by_path(site.url(), documents=True, max_size=400)
    assert {path for path in documents if "We ship at four." in pages[path].text} == set(documents)
    assert {pages[path].skipped for path in others} == {"not_html"}
    assert pages["/html"].content_type == PDF_TYPE
    assert pages["/wrong"].content_type == TYPE_OF[".docx"]


async def test_a_document_that_cannot_be_read_says_why_and_costs_no_other(serve):
    large = guide() + b"\n" * 50_000
    reasons = {
        "/locked": (file(pdf(text(72, 72, "a"), locked=True)), "encrypted"),
        "/cut": (file(guide()[:-150]), "damaged"),
        "/login": (file(b"<html>Please log in"), "damaged"),
        "/cut.docx": (file(docx("a", "b")[:-700], "application/octet-stream"), "damaged"),
        "/scan": (file(pdf(SCAN)), "only a scan"),
        "/large": (file(large), "too large"),
        "/bomb": (file(gzip.compress(large), Content_Encoding="gzip"), "too large"),
    }
    files = {path: handler for path, (handler, _) in reasons.items()}
    site = await serve({"/": links(*files, "/a.pdf"), "/a.pdf": file(guide()), **files})
    pages = await pages_by_path(site.url(), documents=True, max_file_size="20KB")
    for path, (_, reason) in reasons.items():
        assert (pages[path].error, pages[path].text) == ("document", None)
        assert reason in pages[path].detail
    assert pages["/a.pdf"].ok
    assert site.paths.count("/large") == 1


async def test_a_link_to_a_scan_is_not_broken(serve):
    site = await serve({"/": links("/a.pdf"), "/a.pdf": file(pdf(SCAN))})
    run = await command("run", site.url(), "--rate=0", "--documents", "--fail-on=broken-links")
    assert (run.status, run.records[-1]["error"]) == (0, "document"), run.err


async def test_a_document_is_read_in_a_child_that_the_time_limit_ends(serve):
    slow = pdf(*[text(72, 200, "a") * 40] * 9000)
    site = await serve({"/": file(slow)})
    page = await acrawl.fetch(site.url(), parse_timeout=0.001, processes=1)
    assert page.error == "document"
    assert "took more than" in page.detail


async def test_fetch_and_read_take_documents_unasked(serve, tmp_path):
    site = await serve({"/": file(pdf(text(72, 200, "We ship at four."), SCAN))})
    fetched = await command("fetch", site.url())
    assert (fetched.status, fetched.out) == (0, "We ship at four.\n")
    assert "no readable text on 1 of its pages (2)" in fetched.err
    assert (await command("fetch", site.url(), "--no-documents")).status == 1
    assert (await acrawl.fetch(site.url())).text == "We ship at four."
    (tmp_path / "a.csv").write_text(f"url\n{site.url()}\n")
    assert "We ship at four." in (await command("read", tmp_path / "a.csv")).out


async def test_the_service_reads_documents(site, tmp_path):
    url = site.url("/a.pdf")
    async with service(tmp_path) as api:
        status, line = await api.call("POST", "/fetch", {"url": url})
        assert (status, line["page_count"]) == (200, 2)
        _, answer = await api.call("POST", "/v2/scrape", {"url": url})
        assert "We ship at four." in answer["data"]["markdown"]
        assert answer["data"]["metadata"]["numPages"] == 2
        assert (await api.call("POST", "/v2/scrape", {"url": url, "parsers": []}))[0] == 415
        assert (await api.call("POST", "/crawls", {"seeds": [url], "save_files": "x"}))[0] == 400


async def test_mcp_reads_a_document_and_notes_its_scanned_pages(serve):
    site = await serve({"/": file(pdf(text(72, 200, "We ship at four."), SCAN))})
    arguments = ["-m", "acrawl", "mcp", "--allow-private"]
    async with mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=arguments)
    ) as tool:
        answer = (await tool.call_tool("fetch", {"url": site.url()})).content[0].text
    assert answer.endswith("of its pages (2).\n\nWe ship at four.")


async def test_without_the_extra_the_summary_says_what_to_install(site, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['anydoc'] = None")
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    run = await command("run", site.url(), "--rate=0", "--extract=markdown", env=env)
    assert (run.status, len(run.records)) == (0, 2)
    assert "Passed over 1 document. To read them: pip install 'acrawl[documents]'" in run.err
    refusal = await command("run", site.url(), "--documents", env=env)
    assert (refusal.status, "acrawl[documents]" in refusal.err) == (2, True)


async def test_since_reads_what_was_passed_over_and_then_asks_only_for_changes(site, tmp_path):
    async def recrawl(number, **options):
        output, since = tmp_path / f"{number}", tmp_path / f"{number - 1}" if number else None
        page = (await pages_by_path(site.url(), output=output, since=since, **options))["/a.pdf"]
        hit = [hit for hit in site.log if hit.path == "/a.pdf"][-1]
        return page.change, "If-None-Match" in hit.headers, page.page_count

    await recrawl(0)
    assert await recrawl(1, documents=True) == ("changed", False, 2)
    assert await recrawl(2, documents=True) == ("unchanged", True, 2)
    site.pages["/a.pdf"] = tagged(guide("We ship at half past five."))
    assert await recrawl(3, documents=True) == ("changed", True, 2)
    saving = {"documents": True, "save_files": tmp_path / "files"}
    assert await recrawl(4, **saving) == ("unchanged", False, 2)
    assert await recrawl(5, **saving) == ("unchanged", True, 2)


async def test_the_cache_holds_a_document_once_one_was_read(site, tmp_path):
    async def read(**options):
        page = (await pages_by_path(site.url(), cache=tmp_path, **options))["/a.pdf"]
        return page.title, page.skipped, site.paths.count("/a.pdf")

    assert await read() == (None, "not_html", 1)
    assert await read(documents=True) == ("Guide", None, 2)
    assert await read(documents=True, max_size=100) == ("Guide", None, 2)
    assert await read() == (None, "not_html", 2)


@pytest.mark.parametrize("documents", [True, False])
async def test_a_resumed_crawl_treats_documents_as_it_began(site, tmp_path, documents):
    options = {"output": tmp_path / "crawl.jsonl", "extract": "markdown"}
    await crawled(site.url(), max_pages=1, documents=documents, **options)
    with pytest.raises(acrawl.OptionError, match=r"documents: .* was started with"):
        await crawled(site.url(), resume=True, documents=not documents, **options)
    await crawled(site.url(), resume=True, **options)
    pages = by_path(acrawl.load(options["output"]))
    assert pages["/a.pdf"].ok == documents
    assert len({tuple(each.to_dict()) for each in pages.values()}) == 1


async def test_a_chunk_points_at_its_page(site, tmp_path):
    await crawled(site.url(), extract="sections", output=tmp_path / "crawl.jsonl")
    export = await command("export", tmp_path / "crawl.jsonl", "--to", "chunks")
    chunk = next(chunk for chunk in export.records if "We ship at four." in chunk["text"])
    assert (chunk["url"], chunk["anchor"]) == (site.url("/a.pdf"), "page=2")


@pytest.mark.parametrize("documents", [True, False])
async def test_files_are_saved_whole_and_named_on_their_lines(serve, tmp_path, documents):
    offer = {"Content_Disposition": 'attachment; filename="../../Price list.csv"'}
    bodies = {
        "/docs/a.pdf": (guide(), PDF_TYPE, {}),
        "/docs/A.pdf": (pdf(SCAN), PDF_TYPE, {}),
        "/docs": (b"\x89PNG" + b"x" * 999, "image/png", {}),
        "/get.php?id=1": (b"a,b", "text/csv", offer),
    }
    files = {path: file(body, kind, **more) for path, (body, kind, more) in bodies.items()}
    files["/large.zip"] = file(b"\0" * 30_000, "application/zip")
    site = await serve({"/": links(*files), **files})
    folder = tmp_path / "files"
    options = {"save_files": folder, "max_size": 500, "max_file_size": "20KB"}
    pages = await pages_by_path(site.url(), documents=documents, **options)
    saved = {path: folder / page.saved_as for path, page in pages.items() if page.saved_as}
    assert {path: saved[path].read_bytes() for path in saved} == {
        path: body for path, (body, *_) in bodies.items()
    }
    assert {each for each in tmp_path.rglob("*") if each.is_file()} == set(saved.values())
    assert saved["/docs/a.pdf"].match("127.0.0.1_*/docs/a-*.pdf")
    assert saved["/get.php?id=1"].match("127.0.0.1_*/Price_list-*.csv")
    assert saved["/docs"].suffix == ".png"
    assert "too large to save" in pages["/large.zip"].detail


async def test_a_folder_that_cannot_be_made_is_refused_before_any_request(site, tmp_path):
    (tmp_path / "taken").touch()
    run = await command("run", site.url(), "--save-files", tmp_path / "taken")
    assert (run.status, "--save-files" in run.err, site.log) == (2, True, [])


HOSTILE = st.sampled_from(
    ["/", "%2F", "%2e%2e", "%5C", "..", ".", "%00", "CON", "-", "é" * 90, "?"]
)


@given(st.lists(HOSTILE | st.text(max_size=4), max_size=14).map("".join), st.booleans())
def test_no_name_leaves_the_folder_or_troubles_a_file_system(hostile, is_offered):
    url = urls.normalize(f"http://a.test/{hostile}")
    offer = f"attachment; filename*=UTF-8''{hostile}" * is_offered
    headers = CIMultiDictProxy(CIMultiDict({"Content-Disposition": offer}))
    path = path_for(url, Response(200, headers, "image/png", b"x"))
    assert path.startswith("a.test/")
    assert len(path.encode()) <= 200
    for name in path.split("/"):
        assert name[0] not in ".-"
        assert name.partition(".")[0].upper() != "CON"
        assert name.isprintable()
        assert set(name).isdisjoint('\\:*?"<>| ')
