"""The HTML report, used in Chromium."""

from pathlib import Path

import pytest
from browser import tab
from crawls import bare, broken, line, url

from acrawl import Page
from acrawl.analysis.report import build_report, render_html

expect = pytest.importorskip("playwright.async_api", reason="Playwright is not installed").expect

HOSTILE = '</script><!--<script>"\'><img src=x id=planted onerror="window.planted=1">{{7*7}}'


def written(folder, report):
    (folder / "report.html").write_text(render_html(report), "utf-8")
    return (folder / "report.html").as_uri()


async def test_a_reader_can_open_search_sort_and_download(tmp_path):
    items = [f"/shop/{n}" for n in range(150)]
    pages = [
        line("/", "/shop/", "/gone"),
        line("/shop/", "/", *items),
        *(line(item, "/", "/gone", size=1000 + n) for n, item in enumerate(items)),
        broken("/gone"),
    ]
    async with tab(color_scheme="dark") as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        await page.goto(address := written(tmp_path, build_report(pages)))

        check = page.locator("#check-broken-links")
        await check.locator("summary").click()
        await check.get_by_text("and 149 more").click()
        await expect(check.locator("tbody a")).to_have_count(1 + 100)

        await page.locator("#tree summary", has_text="/shop/").locator("small").click()
        await page.get_by_text("Show more (50 URLs left)").click()
        await expect(page.locator("#tree .row")).to_have_count(153)

        table = page.locator("#page-table")
        first = table.locator("tbody td").first
        await table.get_by_role("button", name="Size").click()
        await expect(first).to_have_text("/shop/149")
        await table.get_by_role("button", name="Next").click()
        await expect(first).to_have_text("/shop/129")
        await table.get_by_label("Search").fill("PAGE /shop/77")
        await expect(table.locator("output")).to_have_text("1–1 of 1")
        await table.get_by_label("Search").fill("")
        await table.get_by_label("Show").select_option("Broken")
        await expect(first).to_have_text("/gone")

        async with page.expect_download() as download:
            await page.click("#excludes")
        excludes = Path(await (await download.value).path()).read_text().splitlines()
        assert [pattern for pattern in excludes if pattern[:1] == "h"] == [url("/"), url("/gone")]

        await expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
        await page.click("#theme")
        await expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")

        await page.set_viewport_size({"width": 375, "height": 700})
        assert await page.evaluate("document.documentElement.scrollWidth") == 375
        assert [request for request in requested if not request.startswith("data:")] == [address]


async def test_whatever_a_site_or_a_model_says_stays_text(tmp_path):
    script = "javascript:window.planted=1"
    design = {
        "colors": [{"color": "red;position:fixed;inset:0", "share": 1.0}],
        "fonts": [{"font": HOSTILE, "share": 1.0}],
        "responsive": True,
        "columns": 1,
        "sections": 1,
        "images": {"total": 1, "missing_alt": 0, "types": {HOSTILE: 1}},
        "unread_stylesheets": 0,
    }
    business = {
        **dict.fromkeys(("name", "tagline", "type", "address"), HOSTILE),
        "sources": dict.fromkeys(("name", "tagline", "type", "address"), "json-ld"),
        "emails": [HOSTILE],
        "phones": [HOSTILE],
        "social": [{"network": HOSTILE, "url": script}],
        "products": [{"name": HOSTILE, "price": 1.0, "currency": HOSTILE, "source": "page"}],
        "testimonials": [{"text": HOSTILE, "author": HOSTILE, "source": "page"}],
        "words": 1,
    }
    paths = [f"/{HOSTILE}/{n}" for n in range(5)]
    hostile = {"title": HOSTILE, "description": HOSTILE * 3, "kind": HOSTILE, "data": [HOSTILE]}
    pages = [
        *(line(p, *paths, **hostile, design=design, business=business) for p in ["/", *paths]),
        bare("/file", skipped="not_html", content_type=HOSTILE),
        Page(url=script, final_url=script, error="invalid_url", detail=HOSTILE),
    ]
    spec = {"overview": HOSTILE}
    brief = {"model": HOSTILE, "business_spec": spec, "brand_spec": spec, "error": HOSTILE}

    # The page's Content-Security-Policy is a second line of defence. This tests the first.
    async with tab(bypass_csp=True) as page:
        await page.goto(written(tmp_path, build_report(pages) | {"brief": brief}))
        for summary in await page.locator(".check > summary").all():
            await summary.click()

        await expect(page.locator("h1")).to_have_text(HOSTILE)
        for section in ("audit", "structure", "pages", "design", "business", "brief"):
            await expect(page.locator(f"#{section}")).to_contain_text(HOSTILE)
        await expect(page.locator("#brief h2")).to_contain_text("written by a model")
        await expect(page.locator("#planted, img, a[href^=javascript]")).to_have_count(0)
        await expect(page.locator(".swatch i")).to_have_css("position", "static")
        assert await page.evaluate("window.planted") is None
