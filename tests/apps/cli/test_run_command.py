"""`acrawl run`, as a shell sees it."""

import asyncio
import json
import os
import signal
import sys

import pytest
from running import dead_port, hanging, line_count, started, until, url_of
from sites import command, graph, links, pages_of, redirect

import acrawl

unix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs Unix signals and terminals")


def run(*args, **how):
    return command("run", "--rate=0", *args, **how)


def endless(request):
    return links(*(f"{request.path.rstrip('/')}{n}" for n in range(1, 10))) + "word " * 1000


@pytest.fixture
async def stuck_site(serve):
    """Its crawl writes one line and then waits."""
    return await serve({"/": links("/stuck"), "/stuck": hanging()})


async def test_lines_go_to_stdout_and_the_summary_to_stderr(serve, tmp_path):
    site = await serve({"/": links("/a", "/gone", "https://elsewhere.test/"), "/a": links()})
    side = ("--stats", tmp_path / "stats.json", "--sitemap-out", tmp_path / "tree.json")
    result = await run("-", *side, stdin=site.url().encode())
    assert (result.status, len(result.records)) == (0, 3)
    for phrase in ("3 pages in", "200 × 2, 404 × 1", "1 on another host", "p99", "at the peak"):
        assert phrase in result.err
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert (stats["errors"], stats["left_out"]) == ({"http": 1}, {"offsite": 1})
    assert stats["requests"] == len(site.log)
    assert min(stats["peak_memory"], stats["bytes"], stats["latency_ms"]["p50"]) > 0
    tree = json.loads((tmp_path / "tree.json").read_text())
    assert {child["kind"] for child in tree["children"]} == {"PageWebResource", "BrokenLink"}


async def test_side_files_of_a_resumed_crawl_cover_all_of_it(serve, tmp_path):
    site = await serve(pages_of(graph(12)))
    flags = ("-o", "crawl.jsonl", "--sitemap-out", "sitemap.xml", "--quiet", "--resume")
    for limit in (5, 12):
        result = await run(site.url(), *flags, "--max-pages", limit, cwd=tmp_path)
        assert (result.status, result.out, result.err) == (0, "", "")
        assert (tmp_path / "sitemap.xml").read_text().count("<loc>") == limit


@pytest.mark.parametrize("output", ["-", "crawl.jsonl", os.devnull])
async def test_fail_on_exits_with_3_wherever_the_lines_go(serve, tmp_path, output):
    site = await serve({"/": links("/gone")})
    result = await run(site.url(), "-o", output, "--fail-on", "broken-links", "-q", cwd=tmp_path)
    assert result.status == 3
    assert site.url("/gone") in result.err


async def test_no_page_at_all_exits_with_1_and_says_why(serve):
    site = await serve({"/r": redirect("/gone")})
    with dead_port() as dead:
        result = await run(url_of(dead), site.url("/gone"), site.url("/r"), "--retries=0", "-q")
    assert (result.status, len(result.records), result.err.count("\n")) == (1, 3, 1)
    assert "No page could be read. http://" in result.err


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--workers=0"], "--workers"),
        (["missing.txt", "-o", "new.jsonl"], "missing.txt"),
        (["-o", "mine.json"], "--overwrite"),
        (["-o", "pages.csv"], "Name it pages.jsonl"),
        (["--resume"], "--resume: works only with --output"),
        (["--resume", "--overwrite"], "--resume: cannot be combined with --overwrite"),
        (["-o", "new.jsonl", "--stats", "mine.json"], "--overwrite"),
    ],
)
async def test_bad_usage_exits_with_2_and_touches_nothing(serve, tmp_path, flags, cause):
    site = await serve()
    (mine := tmp_path / "mine.json").write_text("mine")
    result = await run(site.url(), *flags, cwd=tmp_path)
    assert (result.status, result.out, result.err.count("\n"), site.log) == (2, "", 1, [])
    assert cause in result.err
    assert (list(tmp_path.iterdir()), mine.read_text()) == ([mine], "mine")


async def test_line_reaches_a_pipe_while_the_crawl_waits(stuck_site):
    async with started(stuck_site.url(), "--timeout=600") as process:
        assert json.loads(await process.stdout.readline())["url"] == stuck_site.url()
        assert process.returncode is None


def ignore_ctrl_c():
    """As a script does for a command that it starts with `&`."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)


@unix_only
@pytest.mark.parametrize(
    ("number", "setup"), [(signal.SIGINT, None), (signal.SIGTERM, ignore_ctrl_c)]
)
async def test_interrupt_exits_with_130_and_leaves_whole_lines(stuck_site, tmp_path, number, setup):
    out = tmp_path / "crawl.jsonl"
    async with started(stuck_site.url(), "-o", out, "--timeout=600", preexec_fn=setup) as process:
        await until(lambda: line_count(out))
        process.send_signal(number)
        _, err = await process.communicate()
    assert process.returncode == 130
    assert err.startswith(b"1 page in")
    assert err.endswith(b"Interrupted. Continue with --resume.\n")
    assert [page.ok for page in acrawl.load(out)] == [True]


@unix_only
async def test_interrupt_does_not_wait_for_a_reader_that_has_stopped_reading(serve):
    site = await serve({"*": endless})
    reader, writer = os.pipe()
    with open(reader, "rb"), open(writer, "wb") as pipe:
        async with started(site.url(), stdout=pipe) as process:
            await until(lambda: len(site.paths) > 128)
            process.send_signal(signal.SIGINT)
            _, err = await process.communicate()
    assert process.returncode == 130
    assert err.endswith(b"Interrupted.\n")


@unix_only
async def test_reader_that_leaves_ends_the_crawl_quietly(serve):
    site = await serve({"*": endless})
    reader, writer = os.pipe()
    with open(writer, "wb") as pipe:
        async with started(site.url(), stdout=pipe) as process:
            with open(reader, "rb") as head:
                await asyncio.to_thread(head.readline)
            _, err = await process.communicate()
    assert (process.returncode, err) == (0, b"")


@pytest.fixture
async def screen():
    """A terminal's descriptor, and what has been shown on it."""
    screen, terminal = os.openpty()
    shown = bytearray()
    loop = asyncio.get_running_loop()
    loop.add_reader(screen, lambda: shown.extend(os.read(screen, 4096)))
    yield terminal, shown
    loop.remove_reader(screen)
    os.close(screen)
    os.close(terminal)


@unix_only
async def test_no_live_line_is_mixed_into_what_a_pipe_may_print(serve, screen):
    site = await serve({"*": endless})
    terminal, shown = screen
    how = {"stderr": terminal, "env": os.environ | {"TERM": "xterm"}}
    async with started(site.url(), "--rate=10", "--max-pages=12", **how) as process:
        await process.communicate()
        await until(lambda: b"at the peak" in shown)
    assert shown.startswith(b"12 pages in")


@unix_only
async def test_terminal_gets_progress_and_the_lines_go_to_a_new_file(stuck_site, screen, tmp_path):
    terminal, shown = screen
    how = {"stdout": terminal, "stderr": terminal, "cwd": tmp_path}
    async with started(stuck_site.url(), **how, env=os.environ | {"TERM": "xterm"}):
        await until(lambda: b"1 page" in shown and b"limited by the server" in shown)
        (file,) = tmp_path.glob("crawl-*.jsonl")
        await until(lambda: line_count(file))
    assert shown.startswith(f"Writing to {file.name}".encode())
    assert b'{"url"' not in shown


@pytest.mark.parametrize(
    ("pages", "ending"),
    [(300, "\nSections: /a/* (300)\n"), (400, "covers them all):\n  Sections: /a/* (100%)\n")],
)
async def test_suggestions_from_a_sample_give_shares_and_not_counts(serve, pages, ending):
    site = await serve({"/a/0": links(*(f"/a/{n}" for n in range(1, pages))), "*": "<p>Hello"})
    result = await run(site.url("/a/0"), "--no-sitemap-xml")
    assert result.err.endswith(ending)


@pytest.mark.parametrize("word", ["crawl", "http://127.0.0.1:1/"])
async def test_a_missing_command_is_answered_with_the_commands(word):
    result = await command(word)
    assert (result.status, result.err.count("\n")) == (2, 1)
    assert "run, fetch, read" in result.err


async def test_no_summary_of_a_command_is_cut_short():
    assert "...\n" not in (await command("--help")).out.partition("Commands:")[2]


async def test_help_shows_the_common_options_and_help_all_the_rest():
    brief, whole = [(await command("run", flag)).out for flag in ("--help", "--help-all")]
    assert ("--max-pages N" in brief, "--help-all" in brief, "--retries" in brief) == (
        True,
        True,
        False,
    )
    assert ("--max-pages N" in whole, "--retries" in whole) == (True, True)
