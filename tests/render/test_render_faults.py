"""A browser that is missing, hangs or dies, and that none outlives a run."""

import asyncio
import signal
import sys

import psutil
import pytest
from browser import chromium_path
from sites import command, graph, links, pages_of, reply
from spa import browser_processes, crawled, rendering_client, shell

import acrawl
from acrawl.base.errors import InputError

pytest.importorskip("playwright", reason="Playwright is not installed")


async def requested(site, path, times=1):
    async with asyncio.timeout(60):
        while site.paths.count(path) < times:
            await asyncio.sleep(0.02)


async def survivors(processes):
    for _ in range(400):
        if not (processes := list(filter(is_running, processes))):
            break
        await asyncio.sleep(0.1)
    return processes


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


async def test_a_static_site_starts_no_browser(serve):
    site = await serve(pages_of(graph(20)))
    async with rendering_client() as client:
        before = browser_processes()
        assert len(await crawled(client, site.url())) == 20
        assert browser_processes() == before


async def test_a_hung_script_costs_its_page_and_a_dead_browser_none(serve):
    site = await serve(
        {
            "/hang": shell('await outcome("/ready"); while (true);') + "<a href=/after></a>",
            "/after": shell('show("after")'),
            "/wait": shell('show(await outcome("/slow"))'),
            "/slow": reply("slow", delay=0.5),
        }
    )
    before = browser_processes()
    async with rendering_client() as client:
        pages = await crawled(client, site.url("/hang"), timeout=1)
        assert pages["/hang"].error == "render"
        assert pages["/hang"].detail == "A script kept the page busy for more than 1 s."
        assert pages["/after"].text == "after"

        fetching = asyncio.create_task(client.fetch(site.url("/wait")))
        await requested(site, "/slow")
        started = [p for p in browser_processes() if p not in before]
        next(p for p in started if "--remote-debugging-pipe" in p.cmdline()).kill()
        assert (await fetching).text == "slow"
        started += [p for p in browser_processes() if p not in before]
    assert await survivors(started) == []


async def test_a_page_that_crashes_its_tab_twice_is_an_error(serve):
    def crash(request):
        for process in browser_processes():
            if process not in before and "--type=renderer" in " ".join(process.cmdline()):
                process.kill()

    before = browser_processes()
    site = await serve({"/": shell('await outcome("/crash")'), "/crash": crash})
    async with rendering_client() as client:
        page = await client.fetch(site.url())
    assert (page.error, page.title, site.paths.count("/crash")) == ("render", "Shell", 2)


async def test_a_host_of_stuck_pages_does_not_hold_up_another(serve):
    async def once_the_other_is_stuck(request):
        await requested(stuck, "/never")
        return links(*(f"/{n}" for n in range(50)))

    stuck = await serve(
        {
            "/": links(*(f"/{n}" for n in range(500))),
            "/never": reply(delay=60),
            "*": shell('await outcome("/never")'),
        }
    )
    sound = await serve({"/": once_the_other_is_stuck, "/7": shell('show("7")'), "*": links()})
    async with rendering_client() as client, client.crawl([stuck.url(), sound.url()]) as pages:
        found = [await anext(pages) for _ in range(52)]
    assert [page.error for page in found] == [None] * 52
    assert sum(page.seed == sound.url() for page in found) == 51


@pytest.mark.parametrize(("ending", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
async def test_no_browser_outlives_the_command(serve, ending, status):
    site = await serve({"/": shell('await outcome("/ready"); while (true);')})
    arguments = ("run", site.url(), "--render", "auto", "--browser", chromium_path())
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "acrawl", *arguments, stdout=-1, stderr=-1
    )
    await requested(site, "/ready")
    started = browser_processes(process.pid)
    process.send_signal(ending)
    _, errors = await process.communicate()
    assert (process.returncode, b"Traceback" in errors) == (status, False)
    assert started
    assert await survivors(started) == []


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"render": "auto", "browser": "/nowhere/chromium"}, "is not a program"),
        ({"render": "always", "browser": "false"}, "false did not start: "),
        ({"render": "auto", "wait_for": "p >"}, "is not a CSS selector"),
        ({"wait_for": "p"}, "works only with render"),
    ],
)
async def test_what_cannot_work_is_refused_before_any_request(serve, options, message):
    site = await serve({"/": links()})
    with pytest.raises(InputError, match=message) as raised:
        await acrawl.fetch(site.url(), **options)
    assert "\n" not in str(raised.value)
    assert site.log == []


async def test_a_missing_browser_or_extra_says_what_to_install(serve, monkeypatch, tmp_path):
    site = await serve({"/": links()})
    monkeypatch.setattr("acrawl.render.browser.PROGRAMS", ())
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(tmp_path))
    with pytest.raises(InputError, match="apt install chromium"):
        await acrawl.fetch(site.url(), render="auto")
    monkeypatch.setitem(sys.modules, "playwright", None)
    with pytest.raises(InputError, match=r"pip install 'acrawl\[render\]'"):
        await acrawl.fetch(site.url(), render="auto")
    assert site.log == []


async def test_without_rendering_the_summary_counts_the_shells(serve):
    site = await serve({"/": links("/a", "/b"), "/a": shell(""), "/b": shell("")})
    result = await command("run", site.url(), "--rate", 0)
    assert "2 pages looked empty without JavaScript. Try --render auto." in result.err
