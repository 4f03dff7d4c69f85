"""The MCP server, through the SDK's own client."""

import asyncio
import re
import signal
import sys
from contextlib import asynccontextmanager

import mcp
import pytest
from services import held_until
from sites import graph, links, pages_of, redirect

READ_ON = re.compile(r"\n\n\[\d+ more characters\. .* offset=(\d+)\.\]$")


@asynccontextmanager
async def tools(*arguments):
    """A function that calls a tool, and gives its text and whether that is an error."""
    command = ["-m", "acrawl", "mcp", "--rate=0", *arguments]
    async with mcp.Client(
        mcp.StdioServerParameters(command=sys.executable, args=command)
    ) as client:

        async def call(name, progress=None, **asked):
            result = await client.call_tool(name, asked, progress_callback=progress)
            return result.content[0].text, result.is_error

        call.client = client
        yield call


async def test_select_and_drop_choose_the_content(serve):
    site = await serve({"/": "<h1>Tea</h1><footer>Imprint <b>and more</b></footer>"})
    async with tools("--allow-private") as call:
        text, _ = await call("fetch", url=site.url(), select=["footer"], drop=["b"])
        assert text.endswith("\n\nImprint")
        assert "Nothing on this page" in (await call("fetch", url=site.url(), select=["p"]))[0]
        text, is_error = await call("fetch", url=site.url("/other"), select=["a["])
        assert (is_error, "/other" in site.paths) == (True, False)


async def test_fetch_gives_markdown_a_stretch_at_a_time(serve):
    long = "<title>Long</title><h1>Tea</h1>" + "".join(f"<p>Leaf {n} é.</p>" for n in range(300))
    other = await serve()
    site = await serve({"/": long, "/out": redirect(other.url())})
    async with tools("--allow-private") as call:
        stretches, offset = [], 0
        while offset is not None:
            text, _ = await call("fetch", url=site.url(), offset=offset, max_length=1000)
            stretches.append(READ_ON.sub("", text))
            offset = (more := READ_ON.search(text)) and int(more[1])
        assert site.paths == ["/"]
        whole, _ = await call("fetch", url=site.url())
        assert whole.startswith(f"URL: {site.url()}\nTitle: Long\n\n# Tea\n\nLeaf 0 é.")
        assert (len(stretches), "".join(stretches)) == (4, whole)

        for asked, words in [
            ({"url": site.url("/gone")}, "404"),
            ({"url": site.url("/out")}, other.url()),
            ({"url": site.url(), "offset": 10**6}, "offset: the text has only"),
            ({"url": "file:///etc/hostname"}, "url: expected an http"),
            ({}, "url: this field is required"),
        ]:
            text, is_error = await call("fetch", **asked)
            assert (is_error, words in text) == (True, True), text


async def test_crawl_and_sitemap_are_bounded_and_report_progress(serve):
    site = await serve(pages_of(graph(40)))
    stuck = await serve(
        {"/": links("/a", "/late"), "/a": links(title="Tea"), "/late": held_until(asyncio.Event())}
    )
    steps = []

    async def note(done, total, message):
        steps.append((done, total))

    async with tools("--allow-private", "--max-pages=30") as call:
        text, _ = await call("crawl", note, seeds=[site.url()], max_pages=5)
        assert text.startswith("Read 5 URLs.\n")
        assert "past max_pages" in text
        assert text.count("\nURL: ") == len(site.paths) == 5
        assert steps == [(done, 5) for done in range(1, 6)]

        assert (await call("sitemap", url=site.url()))[0].startswith("Read 30 URLs.")
        refusal = await call("crawl", seeds=[site.url()], max_pages=31)
        assert refusal == ("max_pages: the limit here is 30", True)

        text, is_error = await call("sitemap", url=stuck.url(), deadline=1)
        assert not is_error
        assert "Stopped at the deadline" in text
        assert "└── /a  Tea" in text


async def test_by_default_no_tool_reaches_a_private_address(serve):
    site = await serve({"/": links()})
    async with tools() as call:
        listed = (await call.client.list_tools()).tools
        assert [tool.name for tool in listed] == ["fetch", "crawl", "sitemap"]
        for tool in listed:
            asked = {"seeds": [site.url()]} if tool.name == "crawl" else {"url": site.url()}
            assert tool.input_schema["required"] == list(asked)
            text, is_error = await call(tool.name, **asked)
            assert (is_error, "private" in text) == (True, True), text
            text, is_error = await call(tool.name, **asked, allow_private=True)
            assert (is_error, text) == (True, "allow_private: this request cannot set it")
    assert site.log == []


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send a process SIGINT")
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
async def test_a_signal_ends_it_while_stdin_is_open(stop):
    command = (sys.executable, "-m", "acrawl", "mcp")
    process = await asyncio.create_subprocess_exec(*command, stdin=-1, stdout=-1)
    try:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        await asyncio.wait_for(process.stdout.readline(), 60)
        process.send_signal(stop)
        assert await asyncio.wait_for(process.wait(), 30) == 130
    finally:
        await process.communicate(b"")


async def test_fields_give_items_in_place_of_markdown(serve):
    site = await serve({"/": "<h1>Tea</h1><b>4,50 €</b>"})
    fields = {"tea": {"fields": {"price": {"css": "b", "type": "number"}}}}
    async with tools("--allow-private") as call:
        text, _ = await call("fetch", url=site.url(), fields=fields)
        assert text == f'URL: {site.url()}\n\n{{"kind":"tea","price":4.5}}'
        crawled, _ = await call("crawl", seeds=[site.url()], fields=fields)
        assert "Items: 1 tea: price 100%." in crawled
        assert crawled.endswith(text)
        assert not (await call("sitemap", url=site.url()))[1]
