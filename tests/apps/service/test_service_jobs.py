"""Jobs across restarts, and how they share the service."""

import asyncio
import json
import re
import shutil
import sys

import aiohttp
import psutil
import pytest
from services import held_until, service, service_process, until
from sites import command, graph, links, pages_of

from acrawl.apps.service import jobs
from acrawl.apps.service.throttle import ThrottledClient
from acrawl.base.config import Config
from acrawl.pipeline.pool import Pool

OPEN = ("--allow-private", "--processes=1")


def endless(request):
    number = int(request.path[1:]) if request.path[1:].isdigit() else 0
    return links(f"/{number + 1}", f"/{number + 2}")


async def test_after_a_kill_every_job_finishes_with_each_url_once(serve, tmp_path):
    sites = [await serve(pages_of(graph(80, seed))) for seed in range(3)]
    async with service_process(tmp_path, *OPEN, "--max-jobs=2") as api:
        started = [await api.start(site.url(), rate=100) for site in sites]
        cancelled = await api.start(sites[0].url())
        await api.call("POST", f"{cancelled}/cancel")
        seen = await api.pages(started[0], "?limit=10")
        assert (await api.get(started[2]))["state"] == "queued"
    with (tmp_path / started[0].split("/")[-1] / "crawl.jsonl").open("ab") as file:
        file.write(b'{"url":"http://torn')
    async with service_process(tmp_path, *OPEN) as api:
        rest = await api.pages(started[0], "?offset=10")
        assert seen + rest == await api.pages(started[0])
        for job, site in zip(started, sites, strict=True):
            urls = [page["url"] for page in await api.pages(job)]
            assert sorted(urls) == sorted(map(site.url, site.pages))
            assert (await api.get(job))["stats"]["statuses"] == {"200": 80}
        assert (await api.get(cancelled))["state"] == "cancelled"


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM")
async def test_sigterm_exits_cleanly_and_a_cut_stream_does_not_look_whole(serve, tmp_path):
    site = await serve({"/": held_until(asyncio.Event())})
    async with service_process(tmp_path, *OPEN) as api:
        job = await api.start(site.url())
        second = await command("serve", "--port=0", f"--data={tmp_path}")
        assert (second.status, "Another service" in second.err) == (2, True)
        async with api.session.get(f"{api.url}{job}/pages") as stream:
            api.process.terminate()
            with pytest.raises(aiohttp.ClientPayloadError):
                await stream.read()
        assert await api.process.wait() == 0
    assert json.loads(next(tmp_path.glob("*/job.json")).read_text())["state"] == "queued"


async def test_jobs_on_one_host_share_its_rate(serve, tmp_path):
    site = await serve(pages_of(graph(10)))
    async with service(tmp_path, rate=50) as api:
        for job in [await api.start(site.url()) for _ in range(4)]:
            await api.finished(job)
    assert len(site.paths) == 40
    assert len(site.log) <= 50 * (site.log[-1].at - site.log[0].at + 0.02) + 2


@pytest.mark.parametrize("places", [1, 2])
async def test_a_small_job_finishes_beside_an_endless_one(serve, tmp_path, monkeypatch, places):
    monkeypatch.setattr(jobs, "TIME_SLICE", 0.2)
    monkeypatch.setattr(jobs, "TICK", 0.05)
    site = await serve({"*": endless, "/robots.txt": "", "/small": links()})
    async with service(tmp_path, max_jobs=places, rate=100) as api:
        big = await api.start(site.url())
        small = await api.start(site.url("/small"), max_depth=0)
        assert (await api.finished(small))["state"] == "done"
        so_far = (await api.get(big))["stats"]["pages"]
        urls = [page["url"] for page in await api.pages(big, f"?limit={so_far + 10}")]
        assert len(set(urls)) == so_far + 10


async def test_a_small_crawl_does_not_wait_behind_all_workers_of_busy_ones():
    client, pool, order = ThrottledClient(Config()), Pool(1), []

    async def work(name, throttle):
        await throttle()
        order.append(name)

    busy = [client._new_throttle(pool) for _ in range(20)]
    await asyncio.gather(
        *(work("busy", throttle) for throttle in busy for _ in range(64)),
        work("small", client._new_throttle(pool)),
    )
    assert order.index("small") < len(order) / 10


async def test_a_job_whose_network_went_away_fails_and_can_be_resumed(serve, tmp_path):
    site = await serve({"/": links("/late"), "/late": held_until(asyncio.Event())})
    async with service(tmp_path, outage_wait=0.1, retries=0) as api:
        job = await api.start(site.url(), per_host=1)
        await until(lambda: "/late" in site.paths)
        await api.call("POST", f"{job}/cancel")
        await site.stop()
        await api.call("POST", f"{job}/resume")
        failed = await api.finished(job)
        assert failed["state"] == "failed"
        assert re.search("stopped answering.* Resume the job to go on", failed["error"])
        await serve({"/late": links()}, port=site.port)
        await api.call("POST", f"{job}/resume")
        assert [page["status"] for page in await api.pages(job)] == [200, 200]


async def test_removing_folders_by_hand_harms_no_other_job(serve, tmp_path, monkeypatch):
    monkeypatch.setattr(jobs, "TICK", 0.01)
    release = asyncio.Event()
    site = await serve({"/": links(), "/late": held_until(release)})
    async with service(tmp_path) as api:
        old, running = await api.start(site.url()), await api.start(site.url("/late"))
        await api.finished(old)
        for job in (old, running):
            shutil.rmtree(tmp_path / job.split("/")[-1])
        await asyncio.sleep(0.05)
        release.set()
        await api.finished(running)
        assert len(await api.pages(await api.start(site.url()))) == 1
        assert (await api.call("GET", old))[0] == 404
        assert (await api.call("DELETE", running))[0] == 204


@pytest.mark.skipif(sys.platform != "linux", reason="it limits another process's file size")
async def test_a_job_that_fills_the_disk_fails_with_whole_lines_and_can_go_on(serve, tmp_path):
    site = await serve(pages_of(graph(100)))
    async with service_process(tmp_path, *OPEN, "--rate=0") as api:
        process = psutil.Process(api.process.pid)
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (20_000, usual[1]))
        failed = await api.finished(job := await api.start(site.url()))
        assert (failed["state"], failed["stats"]["pages"]) == ("failed", len(await api.pages(job)))
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
        await api.call("POST", f"{job}/resume")
        assert len({page["url"] for page in await api.pages(job)}) == 100


def write_job(folder, seed, **changes):
    """A job's folder as the first release wrote it."""
    folder.mkdir()
    job = {
        "format": 1,
        "id": folder.name,
        "state": "running",
        "seeds": [seed],
        "seed_count": 1,
        "options": {"max_pages": 2},
        "created_at": "2027-01-04T11:43:05.159Z",
        "finished_at": None,
        "error": None,
        "stats": {"pages": 0, "seconds": 0.5},
    }
    (folder / "job.json").write_text(json.dumps(job | changes))
    (folder / "request.json").write_text(json.dumps({"seeds": [seed], "max_pages": 2}))


async def test_folders_of_format_1_are_opened_and_others_left_alone(serve, tmp_path):
    site = await serve(pages_of(graph(5)))
    write_job(tmp_path / "old", site.url(), added_later=True)
    write_job(tmp_path / "newer", site.url(), format=2)
    write_job(tmp_path / "damaged", site.url(), state=7)
    before = (tmp_path / "newer" / "job.json").read_bytes()
    async with service(tmp_path) as api:
        assert len(await api.pages("/crawls/old")) == 2
        assert [job["id"] for job in (await api.get("/crawls"))["crawls"]] == ["old"]
    assert (tmp_path / "newer" / "job.json").read_bytes() == before


async def test_a_stored_job_is_held_to_the_limits_of_today(serve, tmp_path):
    site = await serve()
    write_job(tmp_path / "old", site.url())
    async with service(tmp_path, max_pages=1) as api:
        job = await api.finished("/crawls/old")
    assert (job["state"], job["error"]) == ("failed", "max_pages: the limit here is 1")
    assert site.log == []


async def test_a_job_goes_on_with_the_operators_options_of_today(serve, tmp_path):
    release = asyncio.Event()
    site = await serve({"/": links("/late", "/a"), "/late": held_until(release), "/a": links()})
    async with service(tmp_path, exclude="/a", user_agent="Old/1", model="old") as api:
        await api.pages(job := await api.start(site.url()), "?limit=1")
    release.set()
    async with service(tmp_path, model="new") as api:
        shown = await api.finished(job)
    assert (shown["state"], shown["stats"]["pages"]) == ("done", 3), shown["error"]
    assert site.log[-1].headers["User-Agent"].startswith("acrawl/")
