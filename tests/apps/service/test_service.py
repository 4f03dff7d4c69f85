"""The service's API."""

import asyncio
import io
import json

import jsonschema
import pytest
from prometheus_client.parser import text_string_to_metric_families
from services import held_until, service, until
from sites import graph, links, pages_of, reply

import acrawl
from acrawl.base.config import OPTIONS


@pytest.fixture
async def api(tmp_path):
    async with service(tmp_path) as client:
        yield client


async def test_a_job_crawls_a_site_into_an_ordinary_crawl_file(api, serve, tmp_path):
    site = await serve(pages_of(graph(30)))
    status, started = await api.call("POST", "/crawls", {"seeds": [site.url()], "omit": "text"})
    assert (status, started["state"]) == (201, "running")
    job = f"/crawls/{started['id']}"
    pages = await api.pages(job)
    assert sorted(page["url"] for page in pages) == sorted(map(site.url, site.pages))
    assert "text" not in pages[0]
    stored = acrawl.load(tmp_path / started["id"] / "crawl.jsonl")
    assert [page.to_dict() for page in stored] == pages
    ended = await api.get(job)
    assert (ended["state"], ended["stats"]["statuses"]) == ("done", {"200": 30})


async def test_pages_stream_while_the_job_runs(api, serve):
    release = asyncio.Event()
    site = await serve({"/": links("/late"), "/late": held_until(release)})
    job = await api.start(site.url())
    async with api.session.get(f"{api.url}{job}/pages") as response:
        assert json.loads(await response.content.readline())["url"] == site.url()
        assert len(await api.pages(job, "?follow=false")) == 1
        release.set()
        assert json.loads(await response.read())["url"] == site.url("/late")


async def test_offset_and_limit_count_lines_of_any_length(api, serve):
    sizes = {f"/{n}": "<p>" + "word " * (n * 9000) for n in range(9)}
    site = await serve({"/": links(*sizes), **sizes})
    job = await api.start(site.url())
    whole = await api.pages(job)
    assert len(whole) == 10
    for offset in (0, 1, 6, 9, 10, 99):
        assert await api.pages(job, f"?offset={offset}") == whole[offset:]
        assert await api.pages(job, f"?offset={offset}&limit=3") == whole[offset : offset + 3]


async def test_a_reader_that_stops_reading_holds_up_nobody(api, serve):
    heavy = {f"/{n}": reply("word " * 100_000, Content_Type="text/plain") for n in range(40)}
    site = await serve({"/": links(*heavy), **heavy})
    job = await api.start(site.url())
    async with api.session.get(f"{api.url}{job}/pages"):
        assert len(await api.pages(job)) == 41


async def test_a_cancelled_job_stops_and_can_be_resumed(api, serve):
    release = asyncio.Event()
    site = await serve({"/": links("/late", "/gone"), "/late": held_until(release)})
    job = await api.start(site.url())
    await api.pages(job, "?limit=2")
    assert (await api.call("POST", f"{job}/cancel"))[1]["state"] == "cancelled"
    assert len(await api.pages(job)) == 2
    release.set()
    await api.call("POST", f"{job}/resume")
    stats = (await api.finished(job))["stats"]
    assert (stats["pages"], stats["resumed"], stats["statuses"]) == (3, 2, {"200": 2, "404": 1})
    assert (await api.call("POST", f"{job}/cancel"))[1]["state"] == "done"


async def test_deleting_a_running_job_ends_its_stream_and_removes_its_files(api, serve, tmp_path):
    site = await serve({"/": held_until(asyncio.Event())})
    job = await api.start(site.url())
    async with api.session.get(f"{api.url}{job}/pages") as stream:
        assert (await api.call("DELETE", job))[0] == 204
        assert await stream.read() == b""
    assert (await api.call("GET", job))[0] == 404
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == []


async def test_jobs_are_listed_newest_first(api, serve):
    site = await serve()
    jobs = [await api.start(site.url(f"/{n}")) for n in range(4)]
    listed = await api.get("/crawls?offset=1&limit=2")
    assert listed["total"] == 4
    assert [f"/crawls/{job['id']}" for job in listed["crawls"]] == [jobs[2], jobs[1]]


async def test_sitemap_and_report_come_in_their_formats(api, serve):
    site = await serve({"/": links("/a", "/gone", title="Home"), "/a": links()})
    job = await api.start(site.url())
    await api.finished(job)
    views = ("sitemap", "sitemap?format=xml", "report", "report?format=json")
    tree, xml, html, report = await asyncio.gather(*(api.get(f"{job}/{view}") for view in views))
    assert (tree["title"], len(tree["children"])) == ("Home", 2)
    assert xml.count("<loc>") == 2
    assert "site report</title>" in html
    assert report["summary"]["broken"] == 1


async def test_a_job_with_no_page_yet_has_an_empty_sitemap_and_report(api, serve):
    job = await api.start((await serve({"/": held_until(asyncio.Event())})).url())
    tree, html = await asyncio.gather(api.get(f"{job}/sitemap"), api.get(f"{job}/report"))
    assert tree["children"] == []
    assert "No site" in html


async def test_fetch_answers_a_record_also_for_a_page_that_fails(api, serve):
    site = await serve({"/": "<h1>Tea</h1>", "/slow": held_until(asyncio.Event())})
    status, page = await api.call("POST", "/fetch", {"url": site.url(), "extract": ["markdown"]})
    assert (status, page["markdown"].strip()) == (200, "# Tea")
    status, page = await api.call("POST", "/fetch", {"url": site.url("/gone")})
    assert (status, page["status"], page["error"]) == (200, 404, "http")
    status, page = await api.call("POST", "/fetch", {"url": site.url("/slow"), "deadline": 0.1})
    assert (status, page["error"]) == (200, "timeout")


async def test_fetches_of_a_slow_host_leave_places_for_others(serve, tmp_path):
    release = asyncio.Event()
    slow, fast = await serve({"/": held_until(release)}), await serve({"/": links()})
    async with service(tmp_path, max_fetches=2) as api:
        waiting = asyncio.create_task(api.call("POST", "/fetch", {"url": slow.url()}))
        await until(lambda: slow.paths)
        assert (await api.call("POST", "/fetch", {"url": slow.url()}))[0] == 429
        assert (await api.call("POST", "/fetch", {"url": fast.url()}))[0] == 200
        release.set()
        assert (await waiting)[0] == 200
        assert (await api.call("POST", "/fetch", {"url": slow.url()}))[0] == 200


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"seeds": None}, "seeds"),
        ({"seeds": []}, "seeds"),
        ({"seeds": ["file:///etc/hostname"]}, "seeds"),
        ({"max_pages": 0}, "max_pages"),
        ({"max_pages": "5"}, "max_pages"),
        ({"max_page": 5}, "max_page"),
        ({"extract": ["prose"]}, "extract"),
        ({"max_size": "big"}, "max_size"),
        ({"exclude": ["re:("]}, "exclude"),
        ({"headers": {"Two words": "x"}}, "headers"),
    ],
)
async def test_an_error_names_its_field(api, serve, body, field):
    site = await serve()
    status, problem = await api.call("POST", "/crawls", {"seeds": [site.url()], **body})
    assert (status, problem["field"]) == (400, field)
    assert problem["error"].startswith(f"{field}: ")
    assert (await api.get("/crawls"))["total"] == 0


async def test_every_error_is_json(api):
    as_json = {"Content-Type": "application/json"}
    for method, path, how, expected in [
        ("POST", "/fetch", {"data": b"{", "headers": as_json}, 400),
        ("POST", "/fetch", {"data": b"[]", "headers": as_json}, 400),
        ("POST", "/fetch", {"data": b'{"url": "\xff"}', "headers": as_json}, 400),
        ("POST", "/fetch", {"data": b'{"url":' + b"[" * 100_000, "headers": as_json}, 400),
        ("POST", "/fetch", {"data": io.BytesIO(b" " * 5_000_000), "headers": as_json}, 413),
        ("POST", "/fetch", {"data": "{}"}, 415),
        ("GET", "/crawls?limit=-1", {}, 400),
        ("GET", "/crawls/..%2F..", {}, 404),
        ("GET", "/nothing", {}, 404),
        ("PUT", "/crawls", {}, 405),
    ]:
        status, problem = await api.call(method, path, **how)
        assert (status, set(problem)) == (expected, {"error", "field"})


async def test_metrics_count_jobs_pages_and_calls(api, serve):
    site = await serve(pages_of(graph(5)))
    await api.finished(await api.start(site.url()))
    await api.call("POST", "/fetch", {"url": site.url()})
    families = text_string_to_metric_families(await api.get("/metrics"))
    values = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert values["acrawl_jobs", "done"] == 1
    assert values["acrawl_pages_total",] == 5
    assert values["acrawl_fetches_total", "ok"] == 1
    assert values["acrawl_http_request_duration_seconds_count", "GET /crawls/{id}", "200"] == 1


async def test_the_spec_has_every_remote_option_and_fits_the_answers(serve, tmp_path):
    site = await serve({"/": links()})
    async with service(tmp_path, max_pages=50) as api:
        spec = await api.get("/openapi.json")
        job = await api.finished(await api.start(site.url()))
        page = (await api.call("POST", "/fetch", {"url": site.url()}))[1]
    body = spec["paths"]["/crawls"]["post"]["requestBody"]["content"]["application/json"]["schema"]
    assert set(body["properties"]) == {"seeds", *(name for name in OPTIONS if OPTIONS[name].remote)}
    assert body["properties"]["max_pages"]["maximum"] == 50
    numbers = [field for field in body["properties"].items() if "minimum" in field[1]]
    assert [name for name, schema in numbers if "maximum" not in schema] == []
    for name, answer in {"Crawl": job, "Page": page}.items():
        jsonschema.validate(answer, spec | {"$ref": f"#/components/schemas/{name}"})
