"""The HTML report, used in Chromium."""

import csv
import io
import itertools
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
from browser import chromium_path, tab
from crawls import bare, broken, line, url
from sites import links, reply
from wire import crawled

from acrawl import Page
from acrawl.analysis.report import PARTS, build_report, render_html
from acrawl.analysis.report_csv import findings_csv

expect = pytest.importorskip("playwright.async_api", reason="Playwright is not installed").expect

HOSTILE = '</script><!--<script>"\'><img src=x id=planted onerror="window.planted=1">{{7*7}}'


def written(folder, report):
    (folder / "report.html").write_text(render_html(report), "utf-8")
    return (folder / "report.html").as_uri()


ITEMS = [f"/shop/{n}" for n in range(150)]
SHOP = [
    line("/", "/shop/", "/gone", "/lost"),
    line("/shop/", "/", *reversed(ITEMS)),
    *(line(item, "/", "/gone", size=1000 + n) for n, item in enumerate(ITEMS)),
    broken("/gone"),
    broken("/lost"),
]


@asynccontextmanager
async def reading(folder, report, **context):
    async with tab(**context) as page:
        await page.goto(written(folder, report))
        yield page


async def downloaded(page, button):
    async with page.expect_download() as download:
        await button.click()
    return Path(await (await download.value).path()).read_bytes()


def rows_of(data):
    return list(csv.reader(io.StringIO(data.decode("utf-8-sig"), newline="")))


async def test_a_reader_can_open_search_sort_and_download(tmp_path):
    async with tab(color_scheme="dark") as page:
        requested = []
        page.on("request", lambda request: requested.append(request.url))
        await page.goto(address := written(tmp_path, build_report(SHOP)))

        check = page.locator("#check-broken-links")
        await page.locator(".tile", has_text="Broken links").click()
        for direction, first in [("descending", "/gone"), ("ascending", "/lost")]:
            await check.get_by_role("button", name="Linked from").click()
            await expect(check.locator("[aria-sort]")).to_have_attribute("aria-sort", direction)
            await expect(check.locator("tbody td").first).to_have_text(first)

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

        excludes = (await downloaded(page, page.locator("#excludes"))).decode().splitlines()
        assert [pattern for pattern in excludes if pattern[:1] == "h"] == [url("/"), url("/gone")]
        assert [request for request in requested if not request.startswith("data:")] == [address]

        await expect(page.locator("body")).to_have_css("background-color", "rgb(14, 17, 22)")
        await page.click("#theme")
        await page.reload()
        await expect(page.locator("body")).to_have_css("background-color", "rgb(246, 247, 249)")


async def test_a_download_holds_the_whole_list_and_no_formula(tmp_path):
    title = '=HYPERLINK("x"),\x07é' + "!" * 60
    report = build_report([*SHOP, line("/sum", title=title), line("/twin", title=title)])
    async with reading(tmp_path, report) as page:

        async def saved(where):
            return rows_of(await downloaded(page, page.locator(where).get_by_text("Download")))

        assert await saved(".with-action") == rows_of(findings_csv(report))
        await page.click("#check-broken-links > summary")
        assert len(await saved("#check-broken-links")) == 1 + 151 + 1
        head, *pages = await saved("#page-table")
    assert len(pages) == len(SHOP) + 2
    assert "'" + title.replace("\x07", "\ufffd") in [row[head.index("title")] for row in pages]


async def test_the_tree_is_sorted_and_can_be_searched_and_seen_by_folder(tmp_path):
    pages = [*SHOP[1:], line("/", "/shop/", "/deep/down/a"), line("/deep/down/a", title="Kettles")]
    async with reading(tmp_path, build_report(pages)) as page:
        names = page.locator("#tree .row > :first-child:visible")
        await page.locator("#tree summary", has_text="/shop/").locator("small").click()
        await expect(names).to_contain_text(["/shop/2", "/shop/10", "/shop/98"])
        await page.get_by_text("Show more (50 left)").click()
        await expect(names).to_contain_text(["/shop/99", "/shop/148"])

        await page.locator("#tree-search").fill("kettle")
        await expect(names).to_have_text([url("/"), "/deep/down/a"])
        await page.get_by_text("By folder").click()
        await expect(names).to_have_text([url("/"), "deep/", "down/", "a"])


async def test_a_url_leads_to_its_place_links_and_findings_and_back_again(tmp_path):
    async with reading(tmp_path, build_report(SHOP)) as page:
        panel, table = page.locator("#panel"), page.locator("#page-table")
        await page.click("#check-broken-links > summary")
        await page.get_by_text("and 149 more").click()
        await expect(panel.locator("output").last).to_have_text("1–20 of 151")
        await page.go_back()
        await expect(panel).to_be_hidden()

        await table.get_by_label("Search").fill("/shop/140")
        await table.get_by_role("link").click()
        await expect(panel.locator(".path li")).to_have_text(["/", "/shop/", "/shop/140"])
        await expect(panel.locator("tbody")).to_contain_text(["Broken links/gone404", "/shop/"])
        await panel.get_by_text("Show in the tree").click()
        marked = page.locator("#tree .marked")
        await expect(marked).to_be_in_viewport()

        await page.goto("about:blank")
        await page.go_back()
        await expect(marked).to_contain_text("/shop/140")
        await expect(table.locator("output")).to_have_text("1–1 of 1")
        await expect(page.locator("#check-broken-links tbody")).to_be_visible()


CUT_OFF = """[...document.querySelectorAll("main :is(td, .row > *, .tools > *, .tile), #panel td")]
    .filter((e) => e.checkVisibility())
    .filter((e) => e.getBoundingClientRect().right > 390 || e.scrollWidth > e.clientWidth + 1)
    .map((e) => e.textContent)"""


async def test_nothing_is_cut_off_on_a_phone(tmp_path):
    paths = [f"/documentation/a-folder-with-a-long-name/reference/chapter-{n}" for n in range(6)]
    chain = [line(path, "/", "/gone", after) for path, after in itertools.pairwise(paths)]
    pages = [line("/", paths[0]), *chain, broken("/gone")]
    report = build_report(pages, since=build_report(pages[:2]))
    async with reading(tmp_path, report, viewport={"width": 390, "height": 700}) as page:
        await page.click("#check-broken-links > summary")
        await page.locator("#tree-search").fill("chapter")
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
        await page.locator("#tree a").last.click()
        await expect(page.locator("#panel")).to_be_visible()
        assert await page.evaluate(CUT_OFF) == []
        assert (await page.locator("#page-table td").first.bounding_box())["width"] > 300


@pytest.mark.parametrize(
    ("pages", "verdict"), [([line("/", "/unread")], "Partial"), ([broken("/")], "Not run")]
)
async def test_what_was_not_seen_is_never_green(tmp_path, pages, verdict):
    report = build_report(pages)
    async with reading(tmp_path, report) as page:
        await expect(page.locator(".tile", has_text="Broken links")).to_contain_text(verdict)
        await expect(page.locator("#summary .good, #audit .good")).to_have_count(0)
        await expect(page.locator("#audit")).to_contain_text(report["audit"][0]["not_checked"])


async def test_a_rendered_crawl_of_two_hosts_shows_its_handlers_data_and_colours(serve, tmp_path):
    cdn = await serve({"/s.css": reply("h1 { color: #1f5c46 }", Content_Type="text/css")})
    shop = await serve({"/": links("/gone", title="Shop")})
    markup = f'<h1>Drawn</h1><a href="{shop.url()}">Shop</a>'
    script = f"<body><script>document.body.innerHTML = '{markup}'</script>"
    app = await serve(
        {"/": f"<title>App</title><link rel=stylesheet href={cdn.url('/s.css')}>{script}"}
    )

    def heading(url, page, context):
        return {"kind": "Landing", "data": {"h1": page.dom.css_first("h1").text()}}

    options = {"render": "always", "browser": chromium_path(), "handlers": {app.url(): heading}}
    lines = await crawled(app, allow_host=[f"127.0.0.1:{shop.port}"], extract=PARTS, **options)

    async with reading(tmp_path, build_report(lines.values())) as page:
        await expect(page.locator("h1")).to_contain_text("and 1 other host")
        await expect(page.locator("#page-table")).to_contain_text('Landing {"h1":"Drawn"}')
        await expect(page.locator("#tree")).to_contain_text(shop.url())
        await expect(page.locator(".swatch code")).to_have_text("#1f5c46")
        await expect(page.locator(".tile", has_text="Broken links").locator("b")).to_have_text("1")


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
        await page.goto(
            written(tmp_path, build_report(pages, build_report(pages[-1:])) | {"brief": brief})
        )
        for summary in await page.locator(".check > summary").all():
            await summary.click()

        await expect(page.locator("h1")).to_have_text(HOSTILE)
        for section in ("audit", "structure", "pages", "design", "business", "brief"):
            await expect(page.locator(f"#{section}")).to_contain_text(HOSTILE)
        await expect(page.locator("#brief h2")).to_contain_text("written by a model")
        await page.locator("#tree a").nth(1).click()
        await expect(page.locator("#panel")).to_contain_text(HOSTILE)
        await page.evaluate("(url) => location.hash = 'url=' + url", script)
        await expect(page.locator("#panel h2")).to_have_text(script)
        await expect(page.locator("#planted, img, a[href^=javascript]")).to_have_count(0)
        await expect(page.locator(".swatch i")).to_have_css("position", "static")
        assert await page.evaluate("window.planted") is None
