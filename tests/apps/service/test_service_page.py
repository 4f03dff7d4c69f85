"""The service's web page, in Chromium."""

import asyncio
import json

from browser import chromium
from services import held_until, service
from sites import links

HOSTILE = "<img src=x onerror=alert(1)>"


async def test_a_person_signs_in_and_takes_a_crawl_from_start_to_deletion(serve, tmp_path):
    release = asyncio.Event()
    pages = {f"/{n}": links(title=f"Page {n}") for n in range(30)}
    home = links(*pages, "/late", title=HOSTILE.replace("<", "&lt;"))
    site = await serve({"/": home, "/late": held_until(release), **pages})
    async with service(tmp_path, token="secret", max_pages=500) as api, chromium() as browser:
        from playwright.async_api import expect

        expect.set_options(timeout=30_000)
        page, errors = await browser.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        await page.goto(api.url)
        for token, shown in (("wrong", "That is not the token."), ("secret", "None yet.")):
            await page.get_by_label("Token").fill(token)
            await page.keyboard.press("Enter")
            await expect(page.get_by_text(shown)).to_be_visible()

        await expect(page.get_by_label("Most pages")).to_have_value("500")
        for seed in ("ftp://files", site.url()):
            await page.get_by_label("URLs, one a line").fill(seed)
            await page.get_by_role("button", name="Start").click()
            problem = "" if seed == site.url() else "seeds: expected an http or https URL"
            await expect(page.locator("#new-problem")).to_have_text(problem)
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
        async with page.expect_popup() as popup:
            await page.get_by_text("Open the report").click()
        await expect(await popup.value).to_have_title(f"127.0.0.1:{site.port}: site report")

        page.on("dialog", lambda dialog: dialog.accept())
        await page.get_by_role("button", name="Delete").click()
        await expect(page.get_by_text("None yet.")).to_be_visible()
        assert errors == []


async def test_another_page_in_the_browser_cannot_start_a_crawl(serve, tmp_path):
    other = await serve({"/": links()})
    async with service(tmp_path) as api, chromium() as browser:
        page = await browser.new_page()
        await page.goto(other.url())
        async with page.expect_response(f"{api.url}/crawls") as answer:
            await page.set_content(f'<form method=post action="{api.url}/crawls"><button>Go')
            await page.click("button")
        assert (await answer.value).status == 403
