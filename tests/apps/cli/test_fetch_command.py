"""What `acrawl fetch` prints."""

import pytest
from sites import command, redirect, reply
from wire import closed_port

GUIDE = '<title>T</title><main><h1>Guide</h1><p>Read <a href="/next">on</a>, café.</p></main>'


async def test_the_page_is_markdown_on_stdout_and_nothing_else_is_said(serve):
    site = await serve({"/": GUIDE})
    result = await command("fetch", f"127.0.0.1:{site.port}")
    assert (result.status, result.err, site.paths) == (0, "", ["/"])
    assert result.out == f"# Guide\n\nRead [on]({site.url('/next')}), café.\n"


async def test_json_is_the_record_also_of_a_failure(serve):
    site = await serve({"/": GUIDE})
    [good] = (await command("fetch", site.url(), "--json")).records
    assert (good["title"], good["markdown"][:7]) == ("T", "# Guide")
    assert good["headers"]["content-type"].startswith("text/html")
    failed = await command("fetch", site.url("/gone"), "--json")
    assert (failed.status, failed.records[0]["error"]) == (1, "http")


@pytest.mark.parametrize(
    ("pages", "words"),
    [
        ({}, "404 Not Found"),
        ({"/robots.txt": "User-agent: *\nDisallow: /"}, "--no-robots"),
        ({"/": redirect("http://other.test/x")}, "http://other.test/x It was not followed"),
        ({"/": reply(b"GIF8", Content_Type="image/gif\x9b2J")}, "image/gif"),
        ({"/": reply("<title>Just a moment...</title>", 403)}, "challenge"),
    ],
)
async def test_no_page_is_one_line_that_names_the_cause(serve, pages, words):
    result = await command("fetch", (await serve(pages)).url())
    assert (result.status, result.out, result.err.count("\n")) == (1, "", 1)
    assert (words in result.err, result.err[:-1].isprintable()) == (True, True)


async def test_a_dead_host_is_one_line_without_the_password():
    with closed_port() as port:
        result = await command("fetch", f"http://ann:secret@127.0.0.1:{port}/", "--retries", 0)
    assert (result.status, "refused" in result.err, "secret" in result.err) == (1, True, False)


async def test_what_is_no_url_is_bad_usage():
    result = await command("fetch", "ann:secret@site.test")
    assert (result.status, "secret" in result.err) == (2, False)
    assert "not an http or https URL" in result.err


async def test_a_file_is_not_taken_for_a_host(serve, tmp_path):
    site = await serve({"*": GUIDE})
    (file := tmp_path / f"127.0.0.1:{site.port}").touch()
    result = await command("fetch", file.name, cwd=tmp_path)
    assert (result.status, "is a file" in result.err, site.log) == (2, True, [])


async def test_a_cut_page_and_an_empty_shell_are_pointed_out(serve):
    site = await serve({"/": '<div id="root"></div><script src="app.js"></script>' + " " * 100})
    result = await command("fetch", site.url(), "--max-size", 80)
    assert (result.status, "--max-size" in result.err, "--render" in result.err) == (0, True, True)


async def test_a_file_is_not_overwritten_unasked(serve, tmp_path):
    site, out = await serve({"/": GUIDE}), tmp_path / "page.md"
    out.write_text("mine")
    refused = await command("fetch", site.url(), "-o", out)
    assert (refused.status, out.read_text(), site.log) == (2, "mine", [])
    await command("fetch", site.url(), "-o", out, "--overwrite")
    assert out.read_text("utf-8").startswith("# Guide")
