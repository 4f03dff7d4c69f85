"""Crawls on a real Dask scheduler and workers, each a process on loopback."""

import asyncio
import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from collections import Counter

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import command, graph, links, pages_of, reply

import acrawl
from acrawl.apps.cli.summary import summary_text
from acrawl.apps.cluster import ClusterCrawl, connection, groups
from acrawl.apps.cluster.folder import PLAN, is_locked
from acrawl.apps.cluster.groups import Plan
from acrawl.apps.cluster.task import check_worker
from acrawl.pipeline.handlers import load_handlers

# Without these, Dask listens on every interface.
LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
#: For runs that must be refused before they connect.
NOWHERE = "nowhere://"


class Dask:
    def __init__(self, folder):
        self.folder = folder
        self.workers = []
        self.scheduler = self.start("scheduler", "--port", "0")

    def start(self, role, *options):
        program = (sys.executable, "-m", f"distributed.cli.dask_{role}", *LOOPBACK, *options)
        with (self.folder / f"{role}s.log").open("ab") as log:
            arguments = (*program, "--scheduler-file", "scheduler.json")
            return subprocess.Popen(arguments, cwd=self.folder, stdout=log, stderr=log)

    def grow(self, size):
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        before, missing = self.joined, size - len(self.workers)
        self.workers += [
            self.start("worker", "--no-nanny", "--nthreads", "1") for _ in range(missing)
        ]
        deadline = time.monotonic() + 90
        while self.joined < before + missing:
            assert time.monotonic() < deadline, self.log
            time.sleep(0.02)

    @property
    def log(self):
        return "".join(path.read_text() for path in self.folder.glob("*.log"))

    @property
    def joined(self):
        return self.log.count("Registered to:")

    @property
    def address(self):
        return json.loads((self.folder / "scheduler.json").read_text())["address"]

    def close(self):
        for process in (*self.workers, self.scheduler):
            process.kill()
            process.wait()


@pytest.fixture(scope="module")
def lasting_dask(tmp_path_factory):
    dask = Dask(tmp_path_factory.mktemp("dask"))
    yield dask
    dask.close()


@pytest.fixture
def dask(lasting_dask):
    lasting_dask.grow(2)
    return lasting_dask


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def web(serve):
    async def start(*sizes):
        return [await serve(pages_of(graph(size))) for size in sizes]

    return start


def homes(sites):
    return [site.url() for site in sites]


def all_urls(sites):
    return sorted(site.url(path) for site in sites for path in site.pages)


def written(folder):
    return sorted(page.url for page in acrawl.load(folder))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


async def run(address, seeds, output, **options):
    config = acrawl.Config(output=output, **{"rate": 0} | options)
    async with ClusterCrawl(seeds, config, address) as job:
        return await job.wait()


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


async def under_way(sites, pages=4):
    await until(lambda: all(len(site.paths) >= pages for site in sites))


async def client(*args):
    program = (sys.executable, "-m", "acrawl", "run", *map(str, args))
    return await asyncio.create_subprocess_exec(*program, stderr=-1, start_new_session=True)


def assert_polite(sites, rate):
    for site in sites:
        times = enumerate(hit.at for hit in site.log)
        for (first, start), (last, end) in itertools.combinations(times, 2):
            # The test's own loop may note a request late.
            assert last - first + 1 <= rate * (end - start + 0.02 + 0.15) + 2


async def test_the_command_writes_parts_that_read_as_one_crawl(dask, web, out, tmp_path):
    sites = await web(9, 5, 7)
    seeds = tmp_path / "seeds.txt"
    seeds.write_text("\n".join([*homes(sites), "http://[broken/", sites[0].url()]))
    sides = ("--stats", "stats.json", "--sitemap-out", "map.xml")
    result = await command(
        "run", seeds, "--dask", dask.address, "-o", "out", "--rate", 0, *sides, cwd=tmp_path
    )
    assert (result.status, result.out) == (0, "")
    assert "22 pages in" in result.err
    assert written(out) == sorted([*all_urls(sites), "http://[broken/"])
    assert sorted(contents(out)) == [PLAN, "part-00000.jsonl", "part-00001.jsonl"]
    stats = json.loads((tmp_path / "stats.json").read_text())
    assert (stats["statuses"], stats["errors"]) == ({"200": 21}, {"invalid_url": 1})
    assert stats["requests"] == sum(len(site.log) for site in sites)
    assert stats["latency_ms"]["p50"] > 0
    assert (tmp_path / "map.xml").read_text().count("<loc>") == 21


async def test_a_killed_client_stops_its_groups_and_is_resumed(dask, web, out):
    sites = await web(60, 60)
    process = await client(*homes(sites), "--dask", dask.address, "-o", out, "--rate", 10)
    await under_way(sites)
    with pytest.raises(acrawl.InputError, match="Another crawl is writing"):
        await run(dask.address, homes(sites), out, resume=True)
    process.kill()
    await process.communicate()
    stats = await run(dask.address, homes(sites), out, resume=True, rate=100)
    assert written(out) == all_urls(sites)
    assert 0 < stats.resumed < 100
    assert stats.resumed + stats.pages == 120
    assert_polite(sites, 100)


@pytest.mark.parametrize("how", ["kill", "terminate"])
async def test_a_lost_workers_group_goes_on_elsewhere(dask, web, out, how):
    sites = await web(20, 20)
    job = asyncio.create_task(run(dask.address, homes(sites), out, rate=30))
    await under_way(sites, 8)
    getattr(dask.workers[0], how)()
    stats = await job
    dask.workers[0].wait()
    assert written(out) == all_urls(sites)
    assert (stats.pages, stats.resumed, stats.stopped) == (40, 0, None)
    assert_polite(sites, 30)


async def test_a_page_limit_is_exact_over_all_groups_and_may_be_raised(dask, web, out):
    sites = await web(40, 3)
    stats = await run(dask.address, homes(sites), out, max_pages=1)
    assert len(written(out)) == stats.pages == 1
    assert stats.left_out["max_pages"] >= 1
    stats = await run(dask.address, homes(sites), out, max_pages=25, resume=True)
    assert len(set(written(out))) == len(written(out)) == 25
    assert (stats.resumed, stats.pages) == (1, 24)
    assert sum(len(site.paths) for site in sites) == 25
    stats = await run(dask.address, homes(sites), out, max_pages=500, resume=True)
    assert written(out) == all_urls(sites)
    assert not +stats.left_out


async def test_groups_share_the_rate_of_a_host_that_holds_their_sitemaps(dask, serve, out):
    store = await serve({"*": reply("<urlset/>", Content_Type="text/xml")})
    robots = "".join(f"Sitemap: {store.url(f'/{n}.xml')}\n" for n in range(12))
    sites = [await serve({"/": links(), "/robots.txt": robots}) for _ in range(2)]
    await run(dask.address, homes(sites), out, rate=30)
    assert len(store.paths) == 24
    assert_polite([store], 30)


async def test_a_host_keeps_its_rate_while_it_serves_another_groups_sitemaps(dask, serve, out):
    store = await serve({"/": links(*range(90)), "*": reply("<urlset/>", Content_Type="text/xml")})
    robots = "".join(f"Sitemap: {store.url(f'/{n}.xml')}\n" for n in range(20))
    guest = await serve({"/": links(), "/robots.txt": robots})
    await run(dask.address, homes([store, guest]), out, rate=30)
    assert len(store.paths) == 111
    assert_polite([store], 30)


async def test_a_slow_group_makes_way_for_the_next(dask, serve, out):
    last = await serve({"/": links()})

    async def after_the_last(request):
        await until(lambda: last.paths)
        return links()

    slow = [await serve({"/": after_the_last}) for _ in range(2)]
    out.mkdir()
    hosts = [[f"127.0.0.1:{site.port}"] for site in (*slow, last)]
    (out / PLAN).write_text(json.dumps({"groups": hosts}))
    (out / "part-00002.jsonl").touch()
    stats = await run(dask.address, homes([*slow, last]), out, resume=True, retries=0)
    assert stats.statuses == {200: 3}


async def test_resume_keeps_the_parts_takes_new_seeds_and_retries_failures(dask, serve, web, out):
    old, new = await web(3, 2)
    flaky = await serve({"/": reply(status=500)})
    await run(dask.address, homes([old, flaky]), out, retries=0, extract=["markdown"])
    before = contents(out)
    with pytest.raises(acrawl.InputError, match=f"{flaky.port}, which is not among the seeds"):
        await run(dask.address, homes([old]), out, resume=True)
    assert contents(out) == before
    flaky.pages["/"] = links()
    sites = [new, flaky, old]
    stats = await run(dask.address, homes(sites), out, resume=True, retry_failed=True)
    assert written(out) == all_urls(sites)
    assert all(page.markdown for page in acrawl.load(out))
    assert (stats.resumed, stats.pages) == (3, 3)


async def test_resume_keeps_the_first_runs_settings_and_page_limit(dask, web, out):
    sites = await web(20, 20)
    await run(dask.address, homes(sites), out, max_pages=12, user_agent="first/1")
    part = next(out.glob("part-*"))
    part.write_bytes(part.read_bytes().splitlines(keepends=True)[0])
    await run(dask.address, homes(sites), out, resume=True)
    assert len(written(out)) == 12
    assert {hit.headers["User-Agent"] for site in sites for hit in site.log} == {"first/1"}


async def test_since_marks_changes_in_every_group(dask, serve, out, tmp_path):
    sites = [await serve({"/": links("/a"), "/a": links()}) for _ in range(2)]
    await run(dask.address, homes(sites), tmp_path / "old")
    for site in sites:
        site.pages = {"/": links("/b"), "/b": links()}
    stats = await run(dask.address, homes(sites[::-1]), out, since=tmp_path / "old")
    assert stats.changes == {"changed": 2, "new": 2, "removed": 2}
    assert Counter(page.change for page in acrawl.load(out)) == stats.changes
    assert len(contents(out)) == 3


async def test_handlers_and_secrets_reach_the_workers_and_no_log(dask, web, out, tmp_path):
    chosen, locked = await web(2, 2)
    code = "import os\nHANDLERS = {'/*': lambda url, page, context: {'data': os.getpid()}}"
    (tmp_path / "handlers.py").write_text(code)
    await run(
        dask.address,
        [chosen.url(), locked.url().replace("//", "//me:hunter2@")],
        out,
        handlers=load_handlers(str(tmp_path / "handlers.py")),
        headers={"Cookie": "key=hunter2"},
        header_host=[chosen.url()],
    )
    assert {page.data for page in acrawl.load(out)} == {worker.pid for worker in dask.workers}
    assert {hit.headers.get("Cookie") for hit in chosen.log} == {"key=hunter2"}
    assert all("Authorization" in hit.headers and "Cookie" not in hit.headers for hit in locked.log)
    assert "hunter2" not in dask.log + str(contents(out))


async def test_overwrite_replaces_the_crawl_and_nothing_else(dask, web, out):
    sites = await web(2, 3)
    await run(dask.address, homes(sites), out)
    (out / "notes.txt").write_text("mine")
    before = contents(out)
    with pytest.raises(acrawl.InputError, match="Continue it with --resume"):
        await run(dask.address, homes(sites), out)
    with pytest.raises(acrawl.InputError, match=r"Cannot read .*absent"):
        await run(dask.address, homes(sites), out, overwrite=True, exclude_from="absent")
    assert contents(out) == before
    await run(dask.address, homes(sites[:1]), out, overwrite=True)
    assert sorted(contents(out)) == [PLAN, "notes.txt", "part-00000.jsonl"]
    assert written(out) == all_urls(sites[:1])


async def test_another_programs_part_files_are_never_overwritten(out):
    out.mkdir()
    (out / "part-00000.jsonl").write_text("{}\n")
    with pytest.raises(acrawl.InputError, match=r"holds part-00000\.jsonl, which is not a part"):
        await run(NOWHERE, ["http://127.0.0.1:1/"], out, overwrite=True)
    assert contents(out) == {"part-00000.jsonl": b"{}\n"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"allow_host": ["127.0.0.1:3"]}, "allow_host: cannot be combined with --dask"),
        ({"reseed": True}, "reseed: cannot be combined with --dask"),
        ({"check_links": True}, "check_links: cannot be combined with --dask"),
        ({"cache": "cache"}, "cache: works only with --dask local"),
        ({"headers": {"Authorization": "x"}}, "The seeds are on several hosts"),
        ({"handlers": {"/*": threading.Lock().acquire}}, "handlers: they cannot be sent"),
        ({"output": None}, "dask: needs -o"),
        ({}, "dask: no Dask scheduler answers at nowhere"),
    ],
)
async def test_what_cannot_work_is_refused_and_leaves_nothing(out, options, message):
    seeds = ["http://127.0.0.1:1/", "http://127.0.0.1:2/"]
    with pytest.raises(acrawl.InputError, match=message):
        await run(NOWHERE, seeds, **{"output": out} | options)
    assert not out.exists()


def test_a_worker_must_share_the_folder_its_locks_and_the_version(tmp_path):
    assert "does not see " + str(tmp_path) in str(check_worker(tmp_path, acrawl.__version__))
    (tmp_path / PLAN).touch()
    assert "does not share file locks" in str(check_worker(tmp_path, acrawl.__version__))
    assert "this is 0.0.0" in str(check_worker(tmp_path, "0.0.0"))


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
async def test_local_stays_on_loopback_and_ends_cleanly_on_ctrl_c(web, out):
    sites = await web(200, 200)
    process = await client(*homes(sites), "--dask", "local", "--processes", 2, "-o", out)
    try:
        await under_way(sites)
        family = [parent := psutil.Process(process.pid), *parent.children(recursive=True)]
        sockets = [found for member in family for found in member.net_connections()]
    finally:
        os.killpg(process.pid, signal.SIGINT)
        said = (await process.communicate())[1].decode()
    assert {found.laddr.ip for found in sockets} == {"127.0.0.1"}
    assert process.returncode == 130
    assert said.startswith(f"{len(written(out))} pages in")
    assert said.endswith("Interrupted. Continue with --resume.\n")
    assert not any(map(is_locked, out.iterdir()))
    await until(lambda: not any(m.is_running() and m.status() != "zombie" for m in family))


@pytest.mark.skipif(sys.platform == "win32", reason="it signals a process group")
async def test_ctrl_c_while_local_starts_ends_the_run_before_any_request(web, out):
    sites = await web(200, 200)
    process = await client(*homes(sites), "--dask", "local", "--processes", 2, "-o", out)
    parent = psutil.Process(process.pid)
    try:
        await until(lambda: len(parent.children()) > 2)  # Python's resource tracker is one
        family = parent.children()
    finally:
        os.killpg(process.pid, signal.SIGINT)
        said = (await process.communicate())[1]
    assert (process.returncode, said) == (130, b"")
    assert not any(site.paths for site in sites)
    await until(lambda: not any(m.is_running() and m.status() != "zombie" for m in family))


async def test_a_lost_scheduler_stops_the_run_with_one_line(dask, web, out):
    """It comes last of those that use the cluster."""
    sites = await web(200, 200)
    job = asyncio.create_task(run(dask.address, homes(sites), out, rate=10))
    await under_way(sites)
    dask.scheduler.kill()
    stats = await job
    assert (
        stats.stopped == "The scheduler went away, or cancelled the crawl. Continue with --resume."
    )
    assert f"200 × {stats.pages}" in summary_text(stats.summary())


async def test_an_address_where_no_scheduler_speaks_is_refused(out, monkeypatch):
    monkeypatch.setattr(connection, "SCHEDULER_PATIENCE", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        with pytest.raises(acrawl.InputError, match="no Dask scheduler answers"):
            await run(address, [f"http://{address}/"], out)


LABELS = st.lists(st.sampled_from("abc"), min_size=1, max_size=3)
HOSTS = st.sets(LABELS.map(lambda labels: ".".join([*labels, "test"])), min_size=1)
SLOTS = st.integers(1, 9)


@given(HOSTS, SLOTS)
def test_a_host_shares_a_group_with_its_subdomains(hosts, slots):
    plan = groups.extended(Plan([]), hosts, True, slots)
    assert sorted(itertools.chain(*plan.groups)) == sorted(hosts)
    numbers = groups.group_numbers(plan)
    for host, parent in itertools.product(hosts, hosts):
        assert not host.endswith("." + parent) or numbers[host] == numbers[parent]


@given(HOSTS, HOSTS, SLOTS, SLOTS)
def test_hosts_keep_their_groups_whatever_the_seeds_and_workers(hosts, more, slots, later_slots):
    first = groups.extended(Plan([]), hosts, False, slots)
    second = groups.group_numbers(groups.extended(first, hosts | more, False, later_slots))
    assert groups.group_numbers(first).items() <= second.items()
    assert second.keys() == hosts | more


def test_a_wider_scope_cannot_join_two_parts():
    hosts = ["a.test", "blog.a.test"]
    with pytest.raises(acrawl.InputError, match="are in different part files"):
        groups.extended(groups.extended(Plan([]), hosts, False, 2), hosts, True, 2)


def test_spellings_of_one_host_are_one_host():
    seeds = ["a.test", "http://WWW.a.test/x", "https://me:pw@a.test:443/"]
    assert groups.by_host(seeds) == {"a.test": seeds}


def test_a_long_list_gives_each_worker_as_many_bounded_groups():
    plan = groups.extended(Plan([]), {f"{n}.test" for n in range(10_000)}, False, 3)
    assert len(plan.groups) == 21
    assert max(map(len, plan.groups)) <= groups.SITES_PER_GROUP


@given(st.integers(0, 10**12), st.lists(st.integers(1, 1000), min_size=1))
def test_shares_add_up_and_cover_every_seed(total, weights):
    shares = groups.shares(total, dict(enumerate(weights)))
    assert sum(shares.values()) == total
    assert total < sum(weights) or all(shares[n] >= weight for n, weight in enumerate(weights))
