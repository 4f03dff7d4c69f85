"""The service's web page, in Chromium."""

import asyncio
import json
import re
import zipfile
from contextlib import asynccontextmanager

from browser import chromium
from playwright.async_api import expect
from services import held_until, service, until
from sites import graph, links, pages_of, redirect

HOSTILE = "<img src=x onerror=alert(1)>"

expect.set_options(timeout=30_000)


@asynccontextmanager
async def opened(data, **options):
    """The service, and its page in a browser. A script error fails the test."""
    async with service(data, **options) as api, chromium() as browser:
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("dialog", lambda dialog: dialog.accept())
        await page.goto(api.url)
        yield api, page
        assert errors == []


async def press(page, name):
    await page.get_by_role("button", name=name).click()


async def start(page, seeds):
    await page.get_by_label("URLs, one a line").fill(seeds)
    await press(page, "Start")


async def show(api, page, job):
    await page.goto(f"{api.url}/#{job.split('/')[-1]}")


async def test_a_person_signs_in_and_takes_a_crawl_from_start_to_deletion(serve, tmp_path):
    release = asyncio.Event()
    pages = {f"/{n}": links(title=f"Page {n}") for n in range(30)}
    home = links(*pages, "/late", title=HOSTILE.replace("<", "&lt;"))
    site = await serve({"/": home, "/late": held_until(release), **pages})
    async with opened(tmp_path, token="secret", max_pages=500) as (_, page):
        await expect(page.get_by_label("Token")).to_be_focused()
        for token, shown in (("wrong", "That is not the token."), ("secret", "None yet.")):
            await page.get_by_label("Token").fill(token)
            await page.keyboard.press("Enter")
            await expect(page.get_by_text(shown)).to_be_visible()

        await expect(page.get_by_label("Most pages")).to_have_value("500")
        await expect(page.get_by_label("URLs, one a line")).to_be_focused()
        await start(page, site.url())
        await expect(page.get_by_text("1–25 of 31")).to_be_visible()
        await expect(page.locator("#state")).to_have_text("running")

        await page.get_by_role("button", name=HOSTILE).click()
        await expect(page.locator("#record-title")).to_have_text(HOSTILE)
        assert await page.locator("img").count() == 0
        await page.keyboard.press("Escape")
        await page.get_by_role("button", name="Next").click()
        await expect(page.locator("#pages tr")).to_have_count(6)

        await page.get_by_role("button", name="Cancel").click()
        await expect(page.locator("#state")).to_have_text("cancelled")
        release.set()
        await page.get_by_role("button", name="Resume").click()
        await expect(page.locator("#state")).to_have_text("done")
        await expect(page.locator("#pages tr")).to_have_count(7)

        async with page.expect_download() as download:
            await page.get_by_text("Download JSONL").click()
        lines = (await (await download.value).path()).read_text().splitlines()
        assert len({json.loads(line)["url"] for line in lines}) == 32
        async with page.expect_download() as download:
            await page.get_by_text("Markdown files").click()
        assert len(zipfile.ZipFile(await (await download.value).path()).namelist()) == 32
        async with page.expect_popup() as popup:
            await page.get_by_text("Open the report").click()
        await expect(await popup.value).to_have_title(f"127.0.0.1:{site.port}: site report")

        await page.get_by_role("button", name="Delete").click()
        await expect(page.get_by_text("None yet.")).to_be_visible()
        await press(page, "Sign out")
        await expect(page.get_by_label("Token")).to_be_focused()
        assert await page.evaluate("sessionStorage.length") == 0


async def test_the_form_words_its_problems_with_its_own_labels(serve, tmp_path):
    site = await serve()
    async with opened(tmp_path, allow_private=False) as (api, page):
        for seeds, problem in {
            "": "URLs: enter the address of a site.",
            " \n": "URLs: enter the address of a site.",
            "ftp://files": "URLs: expected an http or https URL.",
            site.url(): re.compile(r"URLs: 127.0.0.1 is a private address.* --allow-private"),
        }.items():
            await start(page, seeds)
            await expect(page.locator("#new-problem")).to_have_text(problem)
        assert ((await api.get("/crawls"))["total"], site.log) == (0, [])


async def test_the_form_starts_one_crawl_of_what_was_meant(serve, tmp_path):
    site = await serve({"*": links()})
    a, b, c = (site.url(path) for path in ("/a", "/b,1", "/c d"))
    async with opened(tmp_path, extract="sections") as (api, page):
        await page.get_by_label("URLs, one a line").fill(f"{a} {b}, {c}")
        await page.get_by_text("More options").click()
        await page.get_by_label("Not these").fill("/tag/*, /blog/*\nre:a{1, 2}")
        await page.get_by_role("button", name="Start").dblclick(delay=100)
        await expect(page.locator("#state")).to_have_text("done")
        (job,) = (await api.get("/crawls"))["crawls"]
    assert job["seeds"] == [a, b, site.url("/c%20d")]
    assert job["options"]["exclude"] == ["/tag/*", "/blog/*", "re:a{1, 2}"]
    assert job["options"]["extract"] == ["sections", "markdown", "design", "business"]


async def test_a_job_that_read_nothing_says_so_and_offers_a_way_on(serve, tmp_path):
    site, dead = await serve({"/": links()}), await serve()
    moved = await serve({"/": redirect(site.url())})
    async with opened(tmp_path, retries=0) as (_, page):
        for seed in (site.url("/gone"), site.url().replace("http", "https"), moved.url()):
            await start(page, seed)
            await expect(page.locator("#advice-cause")).to_contain_text(seed)
            await expect(page.locator("#state.failed")).to_have_text("nothing read")
            await press(page, f"Try {site.url()}")
            await expect(page.locator("#state")).to_have_text("done")
        await dead.stop()
        await start(page, dead.url())
        await expect(page.locator("#advice-text")).to_contain_text("that the site is up")
        await expect(page.locator("#jobs .failed")).to_have_count(4)
        await page.get_by_label("URLs, one a line").clear()
        await press(page, "Edit the crawl")
        await expect(page.get_by_label("URLs, one a line")).to_have_value(dead.url())


async def test_pages_are_searched_and_filtered_also_after_a_reload(serve, tmp_path):
    long = {f"/{n}": f"<title>Long {n}</title>" + "<p>A line." * 300 for n in range(2)}
    pages = pages_of(graph(100)) | long | {"/tea": "<title>Drinks</title><p>Oolong is a tea."}
    site = await serve(pages)
    async with opened(tmp_path) as (api, page):
        seeds = map(site.url, ["/", "/tea", *long, *(f"/gone/{n}" for n in range(8))])
        await api.finished(job := await api.start(*seeds))
        await show(api, page, job)
        rows, search = page.locator("#pages tr"), page.get_by_label("Search the pages")
        await press(page, "Errors 8")
        await expect(rows).to_have_count(8)
        await search.fill("gone/3")
        await expect(rows).to_have_count(1)
        await page.reload()
        await expect(rows).to_contain_text([site.url("/gone/3")])
        await expect(search).to_have_value("gone/3")
        await expect(page.get_by_role("button", pressed=True)).to_contain_text("Errors")
        await press(page, "Show all")
        await expect(rows).to_have_count(25)
        await search.fill("oolong")
        await expect(rows).to_contain_text(["Oolong is a tea."])

        await search.fill("line")
        for title in ("Long 0", "Long 1"):
            await press(page, title)
            text = page.locator("#record-text")
            assert await text.evaluate("pre => [pre.scrollTop, pre.scrollTop = 500]") == [0, 500]
            await page.keyboard.press("Escape")


async def test_a_job_shows_its_settings_goes_on_and_runs_again(serve, tmp_path):
    site = await serve(pages_of(graph(30)))
    async with opened(tmp_path, max_depth=50) as (api, page):
        await show(api, page, await api.start(site.url(), max_pages=20, exclude="/tag/*"))
        settings = ["20", "50", "the host", "no limit", "/tag/*"]
        await expect(page.locator("#settings dd")).to_have_text(settings)
        await press(page, "Continue")
        await expect(page.get_by_role("button", name="Pages 30")).to_be_visible()
        await expect(page.locator("#continue")).to_be_hidden()
        site.pages["/p/7"] += "<p>News"
        await press(page, "Run again")
        await press(page, re.compile("^changed 1$"))
        await expect(page.locator("#pages tr")).to_contain_text([site.url("/p/7")])


async def test_a_job_notes_a_site_that_is_down_and_a_pattern_that_missed(serve, tmp_path):
    site = await serve({"/": links("/tag/late"), "/tag/late": held_until(asyncio.Event())})
    async with opened(tmp_path, exclude="/private/*", outage_wait=120) as (api, page):
        await show(api, page, await api.start(site.url(), exclude="tag"))
        await until(lambda: "/tag/late" in site.paths)
        await site.stop()
        notes = page.locator("#notes li")
        await expect(notes).to_contain_text([f"{site.origin} has stopped answering"])
        await serve({"/tag/late": links()}, port=site.port)
        missed = "The exclude pattern 'tag' matched no link. Did you mean '/tag/*'?"
        await expect(notes).to_have_text([missed])


async def test_a_deleted_job_leaves_the_list_and_the_history_whole(serve, tmp_path):
    site = await serve({"*": links()})
    async with opened(tmp_path) as (api, page):
        oldest, *_ = [await api.start(site.url(f"/{n}"), max_depth=0) for n in range(11)]
        await press(page, "Older")
        await expect(page.locator("#jobs a")).to_have_count(1)
        await page.locator("#jobs a").click()
        await press(page, "Delete")
        await expect(page.locator("#jobs a")).to_have_count(10)
        await show(api, page, oldest)
        await expect(page.get_by_text("This job is gone")).to_be_visible()
        await page.go_back()
        await expect(page.get_by_text("Start a crawl, or choose one")).to_be_visible()


async def test_another_page_in_the_browser_cannot_start_a_crawl(serve, tmp_path):
    other = await serve({"/": links()})
    async with service(tmp_path) as api, chromium() as browser:
        page = await browser.new_page()
        await page.goto(other.url())
        async with page.expect_response(f"{api.url}/crawls") as answer:
            await page.set_content(f'<form method=post action="{api.url}/crawls"><button>Go')
            await page.click("button")
        assert (await answer.value).status == 403
