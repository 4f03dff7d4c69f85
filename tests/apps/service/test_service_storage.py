"""Job folders that a power cut has damaged, and those that release 0.1.0 wrote."""

import os
from pathlib import Path

import pytest
from services import service
from sites import graph, links, pages_of

#: Release 0.1.0 wrote these jobs, of a site at this origin.
RELEASED = Path(__file__).with_name("released")
RELEASED_ORIGIN = "http://127.0.0.1:42543"


async def done_job(data, site, **options):
    async with service(data) as api:
        await api.finished(job := await api.start(site.url(), **options))
    return job, data / job.split("/")[-1]


def keep_lines(file, count):
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:count]))


async def resumed_urls(api, job, body=None):
    status, answer = await api.call("POST", f"{job}/resume", body)
    assert status == 200, answer
    assert (await api.finished(job))["state"] == "done"
    return sorted(page["url"] for page in await api.pages(job))


async def test_a_job_is_on_disk_before_it_is_called_started_or_done(serve, tmp_path, monkeypatch):
    synced, fsync = {}, os.fsync

    def note(descriptor):
        status = os.fstat(descriptor)
        fsync(descriptor)
        synced[status.st_ino] = status.st_size

    def is_synced(path):
        return synced.get(path.stat().st_ino) == path.stat().st_size

    monkeypatch.setattr(os, "fsync", note)
    site = await serve(pages_of(graph(40)))
    async with service(tmp_path) as api:
        folder = tmp_path / (job := await api.start(site.url())).split("/")[-1]
        assert all(map(is_synced, (tmp_path, folder / "request.json")))
        while (await api.get(job))["state"] != "done":
            pass
        assert all(map(is_synced, (folder, folder / "job.json", folder / "crawl.jsonl")))


@pytest.mark.parametrize("left", [b"", b"\0" * 700, b'{\n  "format": 1,\n  "id'])
async def test_a_job_that_lost_its_record_goes_on_with_its_settings(serve, tmp_path, left):
    site = await serve(pages_of(graph(40)))
    job, folder = await done_job(tmp_path, site, max_pages=30)
    (folder / "job.json").write_bytes(left)
    keep_lines(folder / "crawl.jsonl", 2)
    async with service(tmp_path) as api:
        assert (await api.finished(job))["options"] == {"max_pages": 30}
        assert len({page["url"] for page in await api.pages(job)}) == 30


async def test_a_job_with_only_its_pages_left_is_listed_and_can_be_resumed(serve, tmp_path):
    site = await serve(pages_of(graph(40)))
    job, folder = await done_job(tmp_path, site)
    for name in ("job.json", "request.json"):
        (folder / name).write_bytes(b"")
    keep_lines(folder / "crawl.jsonl", 2)
    async with service(tmp_path) as api:
        (listed,) = (await api.get("/crawls"))["crawls"]
        assert (listed["state"], listed["stats"]["pages"]) == ("failed", 2)
        assert await resumed_urls(api, job) == sorted(map(site.url, site.pages))


@pytest.mark.parametrize("lines", [0, 2])
async def test_a_done_job_with_a_short_file_says_so_and_can_be_resumed(serve, tmp_path, lines):
    site = await serve(pages_of(graph(40)))
    job, folder = await done_job(tmp_path, site)
    keep_lines(folder / "crawl.jsonl", lines)
    async with service(tmp_path) as api:
        shown = await api.get(job)
        assert (shown["state"], shown["stats"]["pages"]) == ("failed", lines)
        assert f"{lines} of its 40 pages" in shown["error"]
        assert await resumed_urls(api, job) == sorted(map(site.url, site.pages))


async def test_a_job_does_not_go_on_without_the_secrets_that_it_had(serve, tmp_path):
    site = await serve(pages_of(graph(5)))
    secret = {"headers": {"Cookie": "a=b"}}
    job, folder = await done_job(tmp_path, site, **secret)
    keep_lines(folder / "crawl.jsonl", 2)
    async with service(tmp_path) as api:
        status, problem = await api.call("POST", f"{job}/resume")
        assert (status, problem["field"]) == (400, "headers")
        assert len(await resumed_urls(api, job, secret)) == 5
    assert {hit.headers["Cookie"] for hit in site.log if hit.path in site.pages} == {"a=b"}


async def released_site(serve, data):
    """The site of the released jobs, which are copied to `data` with its port."""
    site = await serve({"/": links("/a", "/b"), "/a": links(), "/b": links(title="B")})
    for file in RELEASED.glob("*/*"):
        (copy := data / file.relative_to(RELEASED)).parent.mkdir(exist_ok=True)
        copy.write_text(file.read_text().replace(RELEASED_ORIGIN, site.origin))
    return site


async def test_the_jobs_of_the_first_release_open_and_go_on(serve, tmp_path):
    site = await released_site(serve, tmp_path)
    before = (tmp_path / "done" / "crawl.jsonl").read_text()
    async with service(tmp_path) as api:
        for job in ("/crawls/done", "/crawls/killed"):
            shown = await api.finished(job)
            assert (shown["state"], shown["stats"]["pages"]) == ("done", 3)
        assert await api.get("/crawls/done/pages") == before
        assert (await api.pages("/crawls/killed"))[2]["markdown"] == "B"
    assert site.paths == ["/b"]
    assert [hit.headers["Accept-Language"] for hit in site.log if hit.path == "/b"] == ["en"]


async def test_a_short_job_of_the_first_release_can_be_resumed(serve, tmp_path):
    site = await released_site(serve, tmp_path)
    keep_lines(tmp_path / "done" / "crawl.jsonl", 1)
    async with service(tmp_path) as api:
        assert (await api.get("/crawls/done"))["state"] == "failed"
        assert await resumed_urls(api, "/crawls/done") == sorted(map(site.url, site.pages))
