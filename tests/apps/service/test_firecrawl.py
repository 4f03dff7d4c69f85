"""Firecrawl's API, through Firecrawl's own clients and LangChain's loader."""

import asyncio
import json
import shutil
from asyncio import to_thread
from pathlib import Path

import pytest
from document_files import pdf, text
from firecrawl import AsyncFirecrawl, Firecrawl
from firecrawl.v2.types import PaginationConfig, ScrapeOptions
from firecrawl.v2.utils.error_handler import FirecrawlError
from services import held_until, service, until
from sites import links, redirect, reply
from standin import StandIn

from acrawl.apps.service.firecrawl import status as firecrawl_status

JS_CLIENT = Path(__file__).with_name("firecrawl_js")
QUICKLY = {"poll_interval": 0.02}
TEA = """<html lang=en><title>Tea</title><meta name=description content="On tea">
<meta property=og:title content="All tea"><meta name=num_pages content=many>
<nav><a href="/">Home</a> <a href="/blog/one">Blog</a></nav>
<main><h1>Tea</h1><p class=lead>Green tea is steamed, and then it is rolled and dried.</p>
<p class=offer>Black tea oxidizes for hours, which is <a href="milk">why</a> it is dark.</p>
<img src="/leaf.png" alt="A leaf"><script>track()</script></main><footer>Imprint</footer>"""
LINKED = ["/", "/docs/", "/docs/tea", "/docs/milk", "/blog/one"]


@pytest.fixture(autouse=True)
def nothing_leaves_loopback(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    for name in ("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"):
        monkeypatch.setenv(name, "false")


@pytest.fixture
async def site(serve):
    site = await serve(
        {
            "/": links("/docs/", "/blog/one", "/gone", title="Home"),
            "/docs/": links("/docs/tea", "/", title="Docs"),
            "/docs/tea": TEA,
            "/docs/milk": links(title="Milk"),
            "/blog/one": links(title="One"),
            "/orphan": links(title="Orphan"),
            "/late": held_until(asyncio.Event()),
        }
    )
    listed = "".join(f"<url><loc>{site.url(p)}</loc></url>" for p in ("/orphan", "/blog/one"))
    site.pages["/sitemap.xml"] = reply(f"<urlset>{listed}</urlset>", Content_Type="text/xml")
    return site


@pytest.fixture
async def api(tmp_path):
    async with service(tmp_path, token="secret") as api:
        yield api


@pytest.fixture
def client(api):
    return Firecrawl(api_key="secret", api_url=api.url)


def paths(site, urls):
    return sorted(url.removeprefix(site.origin) for url in urls)


def paths_in(site, job):
    return paths(site, (document.metadata.source_url for document in job.data))


async def refusal(call, *arguments, **fields):
    with pytest.raises(FirecrawlError) as raised:
        await to_thread(call, *arguments, **fields)
    return raised.value.status_code, str(raised.value)


async def test_scrape_gives_the_main_content_with_metadata(client, site):
    page = await to_thread(client.scrape, site.url("/docs/tea"))
    assert page.markdown.startswith("# Tea\n\nGreen tea")
    assert "Imprint" not in page.markdown
    facts = page.metadata
    assert (facts.title, facts.description, facts.language) == ("Tea", "On tea", "en")
    assert (facts.og_title, facts.status_code) == ("All tea", 200)
    assert facts.source_url == facts.url == site.url("/docs/tea")


async def test_scrape_takes_the_tags_to_include_and_exclude(client, site):
    tags = {"include_tags": ["p", "footer"], "exclude_tags": [".offer"]}
    page = await to_thread(client.scrape, site.url("/docs/tea"), **tags)
    assert page.markdown == "Green tea is steamed, and then it is rolled and dried.\n\nImprint"
    with pytest.raises(FirecrawlError, match="includeTags"):
        await to_thread(client.scrape, site.url(), include_tags=["a["])


async def test_scrape_gives_the_formats_that_are_asked_for(client, site):
    url, formats = site.url("/docs/tea"), ["rawHtml", "links", {"type": "images"}]
    page = await to_thread(client.scrape, url, formats=formats, headers={"X-Key": "k"})
    assert (page.markdown, page.raw_html, page.images) == (None, TEA, [site.url("/leaf.png")])
    assert paths(site, page.links) == ["/", "/blog/one", "/docs/milk"]
    assert site.log[-1].headers["X-Key"] == "k"
    assert "Imprint" in (await to_thread(client.scrape, url, only_main_content=False)).markdown


async def test_html_is_the_content_without_scripts_and_with_absolute_urls(client, site):
    url = site.url("/docs/tea")
    main = await to_thread(client.scrape, url, formats=["html", "markdown"])
    whole = await to_thread(client.scrape, url, formats=["html"], only_main_content=False)
    assert main.markdown == (await to_thread(client.scrape, url)).markdown
    for html in (main.html, whole.html):
        assert '<p class="lead">Green tea' in html
        assert f'<a href="{site.url("/docs/milk")}">' in html
        assert "track()" not in html
    assert ("Imprint" in main.html, "Imprint" in whole.html) == (False, True)


async def test_a_pdf_is_read_unless_no_parser_is_wanted(client, site):
    leaflet = pdf(text(72, 700, "Oolong is half oxidized."), text(72, 700, "Steep it twice."))
    site.pages |= {"/": links("/a.pdf"), "/a.pdf": reply(leaflet, Content_Type="application/pdf")}
    page = await to_thread(client.scrape, url := site.url("/a.pdf"), parsers=["pdf"])
    assert ("Oolong is half oxidized." in page.markdown, page.metadata.num_pages) == (True, 2)
    job = await to_thread(client.crawl, site.url(), sitemap="skip", **QUICKLY)
    assert job.data[1].markdown == page.markdown
    assert (await refusal(client.scrape, url, parsers=[]))[0] == 415


async def test_scrape_follows_a_url_to_another_host(client, site, serve):
    old = await serve({"/": redirect(site.url("/blog/one"))})
    page = await to_thread(client.scrape, old.url())
    assert (page.metadata.source_url, page.metadata.url) == (old.url(), site.url("/blog/one"))
    job = await to_thread(client.batch_scrape, [old.url()], **QUICKLY)
    assert [(d.metadata.source_url, d.markdown) for d in job.data] == [(old.url(), "One")]


async def test_a_404_is_a_document_and_no_answer_is_an_error(client, site):
    page = await to_thread(client.scrape, site.url("/gone"))
    assert (page.markdown, page.metadata.status_code) == ("", 404)
    assert "404" in page.metadata.error
    assert (await refusal(client.scrape, site.url("/late"), timeout=100))[0] == 408
    status, message = await refusal(client.scrape, site.url().replace("http:", "https:"))
    assert (status, "TLS" in message) == (500, True)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"formats": ["screenshot"]}, "formats: acrawl has no screenshot"),
        ({"formats": [{"type": "json", "prompt": "Who?"}]}, "formats: .* without --model"),
        ({"parsers": [{"type": "pdf", "mode": "ocr"}]}, "parsers: .* mode: ocr"),
        ({"mobile": True}, "mobile: "),
        ({"proxy": "stealth"}, "proxy: "),
        ({"location": {"country": "DE"}}, "location: "),
        ({"actions": [{"type": "click", "selector": "a"}]}, "actions: "),
        ({"wait_for": "#late"}, "waitFor: .* without --render"),
        ({"wait_for": 1000}, "waitFor: .* without --render"),
        ({"headers": {"Host": "other"}}, "headers: "),
    ],
)
async def test_a_field_that_cannot_be_honoured_is_refused_by_name(client, site, fields, named):
    for call in (client.scrape, client.start_crawl):
        with pytest.raises(FirecrawlError, match=named) as raised:
            await to_thread(call, site.url(), **fields)
        assert raised.value.status_code == 400
    assert site.log == []


async def test_the_token_the_limits_and_the_address_guard_hold(site, tmp_path):
    limits = {"allow_private": False, "max_pages": 2, "robots": True}
    async with service(tmp_path, token="secret", **limits) as api:
        client = Firecrawl(api_key="secret", api_url=api.url)
        stranger = Firecrawl(api_key="wrong", api_url=api.url)
        assert (await refusal(stranger.scrape, site.url()))[0] == 401
        for call in (client.scrape, client.map):
            status, message = await refusal(call, site.url())
            assert (status, "--allow-private" in message) == (403, True)
        job = await to_thread(client.crawl, site.url(), **QUICKLY)
        assert (job.status, "private address" in job.warning) == ("failed", True)
        for call, start, fields, words in [
            (client.crawl, site.url(), {"limit": 3}, "limit: the limit here is 2"),
            (client.crawl, site.url(), {"ignore_robots_txt": True}, "ignoreRobotsTxt: "),
            (client.batch_scrape, [site.url(f"/{n}") for n in range(3)], {}, "urls: the limit"),
        ]:
            assert words in (await refusal(call, start, **fields))[1]
    assert site.log == []


@pytest.mark.parametrize(
    ("start", "fields", "expected"),
    [
        ("/", {}, [*LINKED, "/orphan"]),
        ("/", {"sitemap": "skip"}, LINKED),
        ("/", {"sitemap": "only"}, ["/", "/blog/one", "/orphan"]),
        ("/", {"sitemap": "only", "include_paths": ["^/blog"]}, ["/", "/blog/one"]),
        ("/", {"limit": 1}, ["/"]),
        ("/", {"max_discovery_depth": 1}, ["/", "/docs/", "/blog/one"]),
        ("/", {"include_paths": ["^/docs/(tea)?$"]}, ["/", "/docs/", "/docs/tea"]),
        ("/", {"exclude_paths": ["docs/.*", "127"]}, ["/", "/blog/one", "/orphan"]),
        ("/", {"exclude_paths": ["127"], "regex_on_full_url": True}, ["/"]),
        ("/docs/", {}, ["/docs/", "/docs/tea", "/docs/milk"]),
        ("/docs/", {"crawl_entire_domain": True, "sitemap": "skip"}, LINKED),
    ],
)
async def test_crawl_reads_the_pages_that_its_fields_say(client, site, start, fields, expected):
    job = await to_thread(client.crawl, site.url(start), **fields, **QUICKLY)
    assert (job.status, job.completed, job.total) == ("completed", len(expected), len(expected))
    assert paths_in(site, job) == sorted(expected)


async def test_a_crawls_documents_come_in_pages(api, client, site, monkeypatch):
    monkeypatch.setattr(firecrawl_status, "MAX_ANSWER", 1)
    options = ScrapeOptions(formats=["links"])
    job = await to_thread(client.crawl, site.url(), scrape_options=options, **QUICKLY)
    assert paths_in(site, job) == sorted([*LINKED, "/orphan"])
    assert (job.data[0].markdown, len(job.data[0].links)) == (None, 3)
    first = await to_thread(client.get_crawl_status, job.id, PaginationConfig(auto_paginate=False))
    second = await to_thread(client.get_crawl_status_page, first.next)
    assert first.data + second.data == job.data[:2]
    last = await api.get(f"/v2/crawl/{job.id}?skip=5")
    assert (last["data"][0]["metadata"]["url"], last["next"]) == (job.data[5].metadata.url, None)


async def test_a_crawl_can_be_polled_and_cancelled(api, client, site):
    site.pages["/"] = links("/late", "/gone")
    id = (await to_thread(client.start_crawl, site.url())).id
    await api.pages(f"/crawls/{id}", "?limit=2")
    await until(lambda: "/late" in site.paths)
    assert [crawl.id for crawl in (await to_thread(client.get_active_crawls)).crawls] == [id]
    assert (await to_thread(client.get_crawl_status, id)).status == "scraping"
    assert await to_thread(client.cancel_crawl, id)
    job = await to_thread(client.get_crawl_status, id)
    assert (job.status, paths_in(site, job)) == ("cancelled", ["/"])
    (error,) = (await to_thread(client.get_crawl_errors, id)).errors
    assert (error.url, error.code) == (site.url("/gone"), "http")
    assert (await refusal(client.get_crawl_status, "nothing"))[0] == 404


async def test_a_watcher_hears_of_each_document_as_it_comes(client, site):
    release, heard, ends = asyncio.Event(), [], []
    site.pages |= {"/": links("/late"), "/late": held_until(release)}
    id = (await to_thread(client.start_crawl, site.url(), sitemap="skip")).id
    watcher = client.watcher(id, poll_interval=60)
    watcher.add_event_listener("document", lambda event: heard.append(event["data"]["metadata"]))
    watcher.add_listener(ends.append)
    watcher.start()
    await until(lambda: heard)
    release.set()
    await until(lambda: ends)
    await to_thread(watcher.stop)
    assert paths(site, (facts["url"] for facts in heard)) == ["/", "/late"]
    assert (ends[0].status, ends[0].completed, len(ends[0].data)) == ("completed", 2, 2)


async def test_a_batch_accounts_for_each_of_its_urls(client, site):
    site.pages["/robots.txt"] = "User-agent: *\nDisallow: /orphan"
    urls = [*map(site.url, ("/", "/docs/tea", "/gone", "/orphan")), "http://"]
    started = await to_thread(client.start_batch_scrape, urls, formats=["markdown"])
    assert started.invalid_urls == ["http://"]
    while (job := await to_thread(client.get_batch_scrape_status, started.id)).status == "scraping":
        await asyncio.sleep(0.02)
    assert (job.status, job.completed) == ("completed", 3)
    assert paths_in(site, job) == sorted(site.paths) == ["/", "/docs/tea", "/gone"]
    failures = await to_thread(client.get_batch_scrape_errors, started.id)
    assert [error.url for error in failures.errors] == [site.url("/gone")]
    assert failures.robots_blocked == [site.url("/orphan")]
    held = await to_thread(client.start_batch_scrape, [site.url("/late")])
    assert await to_thread(client.cancel_batch_scrape, held.id)


@pytest.mark.parametrize(
    ("start", "fields", "expected"),
    [
        ("/", {}, [*LINKED, "/orphan"]),
        ("/", {"sitemap": "skip"}, LINKED),
        ("/", {"sitemap": "only"}, ["/", "/blog/one", "/orphan"]),
        ("/", {"search": "TEA"}, ["/docs/tea"]),
        ("/", {"limit": 2}, ["/", "/orphan"]),
        ("/", {"limit": 2, "sitemap": "skip"}, ["/", "/docs/"]),
        ("/docs", {}, ["/docs/", "/docs/tea", "/docs/milk"]),
    ],
)
async def test_map_lists_the_urls_that_its_fields_say(client, site, start, fields, expected):
    site.pages["/docs"] = redirect("/docs/")
    found = (await to_thread(client.map, site.url(start), **fields)).links
    assert paths(site, (link.url for link in found)) == sorted(expected)
    assert found[0].title in ("Home", "Docs", "Tea") or "limit" in fields


async def test_map_lists_pages_that_it_had_no_time_to_read_and_says_so(api, site):
    site.pages["/"] = links("/late")
    _, answer = await api.call("POST", "/v2/map", {"url": site.url(), "timeout": 3000})
    assert site.url("/late") in [link["url"] for link in answer["links"]]
    assert "may have more URLs" in answer["warning"]


async def test_json_by_schema_comes_from_the_operators_model(serve, site, tmp_path):
    model = await StandIn('{"drink": "tea"}').start(serve)
    schema = {"type": "object", "properties": {"drink": {"type": "string"}}}
    formats = [{"type": "json", "schema": schema}]
    async with service(tmp_path, llm_url=model.url) as api:
        client = Firecrawl(api_key="any", api_url=api.url)
        page = await to_thread(client.scrape, site.url("/docs/tea"), formats=formats)
        assert (page.json, page.markdown) == ({"drink": "tea"}, None)
        job = await to_thread(client.batch_scrape, [site.url()], formats=formats, **QUICKLY)
        assert job.data[0].json == {"drink": "tea"}
        model.answer = "Tea, mostly."
        assert (
            await to_thread(client.scrape, site.url(), formats=["summary"])
        ).summary == model.answer
        assert "not JSON" in (await to_thread(client.scrape, site.url(), formats=formats)).warning
        for bad in ({"type": "drink"}, {"type": "string", "pattern": "(a+)+$"}):
            asked = {"url": site.url(), "formats": [{"type": "json", "schema": bad}]}
            status, problem = await api.call("POST", "/v2/crawl", asked)
            assert (status, problem["success"], problem["field"]) == (400, False, "formats")


async def test_the_async_client_works_too(api, site):
    client = AsyncFirecrawl(api_key="secret", api_url=api.url)
    assert (await client.scrape(site.url("/blog/one"))).markdown == "One"
    assert len((await client.map(site.url())).links) == 6
    assert len((await client.crawl(url=site.url(), **QUICKLY)).data) == 6
    assert len((await client.batch_scrape([site.url()], **QUICKLY)).data) == 1


async def test_langchains_loader_scrapes_maps_and_crawls(api, site):
    from langchain_firecrawl import FirecrawlLoader

    async def load(path, mode, **params):
        where = {"api_key": "secret", "api_url": api.url}
        return await to_thread(
            FirecrawlLoader(site.url(path), **where, mode=mode, params=params).load
        )

    (page,) = await load("/docs/tea", "scrape")
    assert (page.page_content[:5], page.metadata["title"]) == ("# Tea", "Tea")
    assert len(await load("/", "map")) == len(await load("/", "crawl", **QUICKLY)) == 6


async def test_the_javascript_client_works_unchanged(api, site, monkeypatch):
    if not (shutil.which("node") and (JS_CLIENT / "node_modules").exists()):
        pytest.skip(f"it needs Node.js, and `npm install` in {JS_CLIENT}")
    monkeypatch.setattr(firecrawl_status, "MAX_ANSWER", 1)
    node = await asyncio.create_subprocess_exec(
        "node", JS_CLIENT / "calls.js", api.url, "secret", site.url(), stdout=-1
    )
    got = json.loads((await node.communicate())[0])
    assert got["scrape"]["markdown"].startswith("# Tea")
    assert got["scrape"]["metadata"]["sourceURL"] == site.url("/docs/tea")
    everything = sorted([*LINKED, "/orphan"])
    assert paths(site, (link["url"] for link in got["map"]["links"])) == everything
    assert paths(site, (page["metadata"]["url"] for page in got["crawl"]["data"])) == everything
    assert [error["url"] for error in got["errors"]["errors"]] == [site.url("/gone")]
    assert (got["batch"]["status"], len(got["batch"]["data"])) == ("completed", 2)
    assert got["cancelled"] is True
    assert got["refusal"] == [400, "mobile: acrawl does not support this field"]
