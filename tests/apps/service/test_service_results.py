"""What the service makes of a job's pages: search, exports, and a recrawl with its changes."""

import asyncio
import csv
import io
import json
import zipfile

import pytest
from services import held_until, service
from sites import graph, links, pages_of


@pytest.fixture
async def api(tmp_path):
    async with service(tmp_path) as client:
        yield client


def article(title, text):
    return f"<title>{title}</title><h1>{title}</h1><p>{text}</p>"


@pytest.fixture
async def site(serve):
    pages = {
        "/first": article(
            "Brewing", "Wait. " * 30 + "Green tea wants cooler water. " + "Sip. " * 50
        ),
        "/tea": article("Leaves", "They are green."),
        "/third": article("Tea in the Café", "Served from 404 pots."),
    }
    return await serve({"/": links(*pages, "/gone", title="Home"), **pages})


async def found(api, job, query):
    answer = await api.get(f"{job}/search?{query}")
    return [result["page"]["url"].rpartition("/")[2] for result in answer["results"]]


async def test_search_finds_pages_by_words_and_by_outcome(api, site):
    await api.finished(job := await api.start(site.url(), per_host=1))
    for query, expected in {
        "q=tea": ["third", "tea", "first"],
        "q=tea&offset=1&limit=1": ["tea"],
        "q=green+TEA": ["first", "tea"],
        'q="green+tea"': ["first"],
        "q=CAFÉ": ["third"],
        "q=404&outcome=ok": ["third"],
        "q=.*": [],
        "outcome=error": ["gone"],
        "outcome=http&status=404": ["gone"],
        "outcome=skipped": [],
    }.items():
        assert await found(api, job, query) == expected, query
    answer = await api.get(f"{job}/search?q=cooler")
    snippet = answer["results"][0]["snippet"]
    assert (answer["total"], snippet[:6], snippet[-1]) == (1, "…Wait.", "…")
    assert "Green tea wants cooler water." in snippet


async def test_search_keeps_up_with_a_running_job(api, serve):
    release = asyncio.Event()
    site = await serve({"/": links("/late"), "/late": held_until(release)})
    await api.pages(job := await api.start(site.url()), "?limit=1")
    assert await found(api, job, "q=page") == [""]
    release.set()
    await api.finished(job)
    assert await asyncio.gather(*(found(api, job, "q=page") for _ in "ab")) == [["", "late"]] * 2


async def download(api, path):
    async with api.session.get(api.url + path) as response:
        assert response.status == 200, await response.text()
        return await response.read()


async def test_a_job_is_exported_as_chunks_markdown_and_a_table(api, site):
    await api.finished(job := await api.start(site.url(), extract=["sections"]))
    chunks = (await download(api, f"{job}/export?chunk_size=200")).splitlines()
    texts = [chunk["text"] for chunk in map(json.loads, chunks) if chunk["title"] == "Brewing"]
    assert (len(texts) > 1, max(map(len, texts)) <= 200) == (True, True)
    archive = zipfile.ZipFile(io.BytesIO(await download(api, f"{job}/export?format=markdown")))
    assert len(archive.namelist()) == 4
    assert b"They are green." in archive.read(f"127.0.0.1_{site.port}/tea.md")
    table = await api.get(f"{job}/export?format=csv&columns=url,status")
    assert [site.url("/gone"), "404"] in csv.reader(table.splitlines())


async def test_an_export_that_the_job_cannot_give_says_why(api, site, tmp_path):
    await api.finished(job := await api.start(site.url()))
    for path, words in {"export": "needs the pages' Markdown", "changes": "not a recrawl"}.items():
        status, problem = await api.call("GET", f"{job}/{path}")
        assert (status, words in problem["error"]) == (409, True), problem
        assert str(tmp_path) not in problem["error"]


async def recrawl(api, job, body=None):
    status, started = await api.call("POST", f"{job}/recrawl", body)
    assert status == 201, started
    return f"/crawls/{started['id']}"


async def test_a_recrawl_marks_what_changed_and_outlives_the_earlier_job(api, site):
    await api.finished(old := await api.start(site.url(), extract=["sections"]))
    site.pages["/tea"] = article("Leaves", "They are black.")
    del site.pages["/third"]
    new = await recrawl(api, old)
    await api.call("DELETE", old)
    shown = await api.finished(new)
    assert (f"/crawls/{shown['since']}", shown["options"]) == (old, {"extract": ["sections"]})
    assert await found(api, new, "change=changed") == ["tea"]
    feed = map(json.loads, (await api.get(f"{new}/changes")).splitlines())
    assert {(line["op"], line["url"]) for line in feed} >= {
        ("upsert", site.url("/tea")),
        ("delete", site.url("/third")),
    }
    await api.finished(third := await recrawl(api, new))
    assert await api.get(f"{third}/changes") == ""


async def test_the_changes_delete_most_of_a_site_only_when_told_to(api, serve):
    pages = {f"/{n}": article(f"Tea {n}", f"It steeps for {n} minutes.") for n in range(12)}
    site = await serve({"/": links(*pages), **pages})
    await api.finished(old := await api.start(site.url(), extract=["markdown"]))
    site.pages = {"/": site.pages["/"]}
    await api.finished(new := await recrawl(api, old))
    status, problem = await api.call("GET", f"{new}/changes")
    assert (status, "allow_mass_delete" in problem["error"]) == (409, True), problem
    assert (await api.get(f"{new}/changes?allow_mass_delete=true")).count('"delete"') == 12


async def test_a_job_is_not_recrawled_while_it_runs_nor_with_its_secrets_elsewhere(api, serve):
    site, other = await serve({"/": held_until(asyncio.Event())}), await serve()
    job = await api.start(site.url(), headers={"Cookie": "a=b"})
    assert (await api.call("POST", f"{job}/recrawl"))[0] == 409
    await api.call("POST", f"{job}/cancel")
    for action in ("recrawl", "resume"):
        status, problem = await api.call("POST", f"{job}/{action}", {"seeds": [other.url()]})
        assert (status, problem["field"]) == (400, "headers")
    assert other.log == []


async def test_a_job_at_its_page_limit_goes_on_under_a_higher_one(api, serve):
    site = await serve(pages_of(graph(30)))
    await api.finished(job := await api.start(site.url(), max_pages=10))
    assert (await api.call("POST", f"{job}/resume", {"max_pages": 20}))[0] == 200
    shown = await api.finished(job)
    assert (shown["stats"]["pages"], shown["options"]) == (20, {"max_pages": 20})
    assert len(site.paths) == len(set(site.paths)) == 20
