"""Seeds that come while the crawl runs: `add`, async iterables, endless generators and pipes."""

import asyncio
import gzip
import itertools
import json
import signal

import pytest
from running import by_path, crawled, hanging, started, until
from sites import links, reply

import acrawl
from acrawl import seed_feed
from acrawl.frontier.frontier import MAX_WAITING_SEEDS


async def slowly(*seeds):
    for seed in seeds:
        await asyncio.sleep(0.05)
        yield seed


async def test_a_seed_added_for_the_last_page_is_crawled(serve):
    site = await serve({"*": links()})
    async with acrawl.crawl([], rate=0) as crawl:
        await asyncio.sleep(0.05)
        crawl.add(site.url("/0"))
        pages = []
        async for page in crawl:
            pages.append(page)
            await asyncio.sleep(0.05)
            crawl.add(site.url(f"/{min(len(pages), 3)}"))
            crawl.add("no url")
        with pytest.raises(RuntimeError, match="has ended"):
            crawl.add(site.url("/late"))
    assert [page.error for page in pages].count("invalid_url") == 1
    assert {page.source for page in pages} == {"seed"}
    assert sorted(page.url for page in pages if page.ok) == [site.url(f"/{n}") for n in range(4)]


async def test_an_async_iterable_is_crawled_before_it_ends(serve):
    first, second = [await serve({"/": links("/a"), "/a": links()}) for _ in range(2)]

    async def seeds():
        yield first.url()
        await until(lambda: "/a" in first.paths)
        await asyncio.sleep(0.1)
        yield second.url()

    pages, _ = await crawled(seeds())
    assert [page.seed for page in pages] == [first.url()] * 2 + [second.url()] * 2


async def test_an_error_in_the_iterable_reaches_the_reader(serve):
    with pytest.raises(acrawl.InputError, match="not int"):
        await crawled(slowly((await serve()).url(), 7))


async def test_a_later_seed_on_another_host_gets_no_secret(serve):
    own, other = await serve({"*": links()}), await serve({"*": links()})
    secret = {"headers": {"Authorization": "Bearer x"}, "rate": 0}
    with pytest.raises(acrawl.InputError, match="several hosts"):
        await crawled(slowly(own.url(), other.url()), **secret)
    async with acrawl.crawl(own.url(), **secret) as crawl:
        with pytest.raises(acrawl.InputError, match="several hosts"):
            crawl.add(other.url())
        crawl.add(own.url("/more"))
        assert (await crawl.wait()).read == 2
    assert other.log == []


async def test_a_page_limit_serves_later_seeds_before_links(serve):
    site = await serve({"*": links(*(f"/link/{n}" for n in range(20)))})
    pages, _ = await crawled(slowly(*(site.url(f"/{n}") for n in range(4))), max_pages=6)
    assert [page.source for page in pages] == ["seed"] * 4 + ["link"] * 2


async def test_links_do_not_wait_for_a_stream_that_waits_for_them(serve, monkeypatch):
    monkeypatch.setattr(seed_feed, "LINK_PATIENCE", 0.1)
    site = await serve({"*": links("/a")})

    async def seeds():
        yield site.url()
        await until(lambda: "/a" in site.paths)

    assert len((await crawled(seeds(), max_pages=5))[0]) == 2


@pytest.mark.parametrize("kind", ["async", "sync"])
async def test_an_endless_iterable_ends_at_the_page_limit(serve, kind):
    site = await serve({"*": links()})
    seeds = (site.url(f"/{n}") for n in itertools.count())

    async def endless():
        for seed in seeds:
            yield seed

    pages, summary = await crawled(endless() if kind == "async" else seeds, max_pages=5)
    assert sorted(by_path(pages)) == [f"/{n}" for n in range(5)]
    assert summary["left_out"]["max_pages"]


async def test_an_endless_iterable_is_read_only_as_the_crawl_goes_on(serve):
    site, count = await serve({"/robots.txt": "", "*": hanging()}), itertools.count()

    async def endless():
        for number in count:
            yield site.url(f"/{number}")

    async with acrawl.crawl(endless(), rate=0) as crawl:
        await until(lambda: crawl.queued >= MAX_WAITING_SEEDS)
        await asyncio.sleep(0.3)
    assert next(count) < MAX_WAITING_SEEDS + 20


async def test_added_seeds_are_resumed_without_being_added_again(serve, tmp_path):
    pages = {"/robots.txt": "", "/a": links("/a2"), "/bad": reply(status=400), "*": hanging()}
    home, other = await serve({"/": links()}), await serve(pages)
    out = tmp_path / "c.jsonl"
    async with acrawl.crawl(home.url(), output=out, rate=0) as crawl:
        for seed in (other.url("/a"), other.url("/b"), other.url("/bad"), "no url"):
            crawl.add(seed)
        await until(lambda: crawl.stats.pages == 4)
    other.pages |= {"*": links(), "/bad": links()}
    for retry_failed in (False, True, False):
        await crawled(home.url(), output=out, resume=True, retry_failed=retry_failed)
    urls = [home.url(), "no url", *map(other.url, ["/a", "/a2", "/b", "/bad"])]
    assert sorted(page.url for page in acrawl.load(out)) == sorted(urls)
    assert other.paths.count("/a") == 1


async def test_a_stream_is_resumed_by_giving_it_again(serve, tmp_path):
    site = await serve({"/1": links("/2", "/x"), "/2": links(), "/robots.txt": "", "*": hanging()})
    seeds, out = ["no url", *map(site.url, ["/2", "/1", "/3"])], tmp_path / "c.jsonl"
    async with acrawl.crawl(slowly(*seeds), output=out, rate=0) as crawl:
        await until(lambda: crawl.stats.pages == 3)
    site.pages["*"] = links()
    await crawled(slowly(*seeds), output=out, resume=True)
    assert sorted(page.url for page in acrawl.load(out)) == sorted([*seeds, site.url("/x")])
    assert site.paths.count("/1") == 1


async def test_a_resumed_crawl_waits_for_the_password_of_a_later_seed(serve, tmp_path):
    site, out = await serve({"/": links("/a"), "/a": hanging()}), tmp_path / "c.jsonl"
    seed = site.url().replace("//", "//bob:hunter2@")
    async with acrawl.crawl(slowly(seed), output=out, rate=0) as crawl:
        await anext(crawl)
    site.pages["/a"] = links()
    with pytest.raises(acrawl.InputError, match="with its password"):
        await crawled([], output=out, resume=True)
    await crawled(slowly(seed), output=out, resume=True)
    assert sorted(by_path(acrawl.load(out))) == ["/", "/a"]
    assert all("Authorization" in hit.headers for hit in site.log)
    assert "hunter2" not in out.read_text()


async def test_another_crawls_file_gets_no_header_when_a_stream_resumes_it(serve, tmp_path):
    old, own = await serve({"/": links("/a")}), await serve()
    await crawled(old.url(), output=(out := tmp_path / "c.jsonl"), max_pages=1)
    with pytest.raises(acrawl.InputError, match="several hosts"):
        await crawled(slowly(own.url()), output=out, resume=True, headers={"Cookie": "a=1"})
    assert not any("Cookie" in hit.headers for hit in old.log)


@pytest.mark.parametrize(
    ("heading", "row"),
    [
        ("", "{}\n"),
        ("# Leads\r\n\r\n", "- {}\r\n"),
        ("\ufeffname;url\n", '"Café; Bar";{}\n'),
        ("", '{{"name": "a", "url": "{}"}}\n'),
    ],
)
async def test_seeds_on_a_pipe_start_the_crawl_before_it_ends(serve, heading, row):
    site = await serve({"*": links()})
    async with started("-", "-q", stdin=-1) as process:
        process.stdin.write(heading.encode())
        for path in ("/1", "/é", "/3"):
            process.stdin.write(row.format(site.url(path)).encode())
            line = json.loads(await process.stdout.readline())
            assert line["url"] == site.url(path.replace("é", "%C3%A9"))
        process.stdin.close()
        assert (await process.stdout.read(), await process.wait()) == (b"", 0)


@pytest.mark.parametrize("form", ["array", "gzip"])
async def test_a_slow_pipe_that_cannot_be_read_by_lines_is_read_whole(serve, form):
    site = await serve({"*": links()})
    data = json.dumps([site.url(f"/{n}") for n in range(3)], indent=1).encode()
    data = gzip.compress(data) if form == "gzip" else data
    async with started("-", "-q", stdin=-1) as process:
        process.stdin.write(data[:-9])
        await asyncio.sleep(2)
        out, _ = await process.communicate(data[-9:])
        assert (process.returncode, len(out.splitlines())) == (0, 3)


async def test_a_fault_in_the_start_of_an_open_pipe_is_refused_before_any_request(serve):
    site = await serve()
    async with started("-", stdin=-1) as process:
        process.stdin.write(f"shop,blog\n{site.url('/a')},{site.url('/b')}\n".encode())
        assert b"several columns" in await process.stderr.read()
        assert (await process.wait(), site.log) == (2, [])


async def test_the_command_ends_at_its_page_limit_while_the_pipe_is_open(serve):
    site = await serve({"*": links()})
    async with started("-", "-q", "--max-pages", 2, stdin=-1) as process:
        process.stdin.write("".join(site.url(f"/{n}\n") for n in range(3)).encode())
        assert len((await process.stdout.read()).splitlines()) == 2
        assert (await process.stderr.read(), await process.wait()) == (b"", 0)


async def test_ctrl_c_ends_a_crawl_that_waits_for_its_pipe(serve):
    site = await serve({"*": links()})
    async with started("-", "-q", stdin=-1) as process:
        process.stdin.write(f"{site.url()}\n".encode())
        await process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert (await process.stderr.read(), await process.wait()) == (b"Interrupted.\n", 130)


async def test_a_url_that_learning_left_out_is_crawled_once_it_is_added(serve):
    views = [f"/?sort={n}" for n in range(300)]
    site = await serve({"*": links(*views)})
    async with acrawl.crawl(site.url(), rate=0) as crawl:
        await until(lambda: crawl.stats.left_out["low_yield"])
        left = next(view for view in views if view not in site.paths)
        crawl.add(site.url(left))
        assert left in by_path([page async for page in crawl])
