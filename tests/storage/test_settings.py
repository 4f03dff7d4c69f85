"""A crawl remembers how it was made."""

import json

import pytest
from aiohttp import web
from running import by_path, crawled
from sites import command, graph, links, pages_of, reply

import acrawl
from acrawl.base.config import OPTIONS

ARTICLE = "<nav>Menu words</nav><main><h1>Tea</h1><p>{}</p></main>".format(
    "Green tea is mild. " * 20
)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "crawl.jsonl"


def keep_lines(path, count):
    """Leave the file as a kill after so many lines would."""
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:count]))


async def resumed(url, out, **options):
    async with acrawl.crawl(url, output=out, resume=True, **options) as crawl:
        await crawl.wait()
    return by_path(acrawl.load(out))


async def test_first_runs_settings_hold_in_a_copy_of_what_it_piped(serve, out):
    paths = ["/docs/a", "/docs/b", "/docs/c", "/docs/private", "/blog"]
    site = await serve({"*": ARTICLE + links(*paths)})
    flags = ["--scope=path", "--exclude=*/private", "--rate=5", "--full-page", "--extract=markdown"]
    first = await command("run", site.url("/docs/"), "--max-pages=1", *flags)
    out.write_text(first.out, "utf-8")
    site.log.clear()
    assert (await command("run", site.url("/docs/"), "-o", out, "--resume")).status == 0
    found = by_path(acrawl.load(out))
    assert found.keys() == {"/docs/", *paths[:3]}
    assert all("Menu words" in page.markdown for page in found.values())
    assert len({tuple(page.to_dict()) for page in found.values()}) == 1
    assert site.log[-1].at - site.log[0].at > (len(site.log) - 2) / 5 - 0.05


async def test_setting_that_is_given_anew_holds_from_then_on_even_if_it_is_the_default(serve, out):
    site = await serve({"*": links("/a", "/b", "/c", "/d")})
    await crawled(site.url(), output=out, max_pages=1, exclude="/a", user_agent="one/1")
    await resumed(site.url(), out, max_pages=2, exclude="/d", user_agent=acrawl.Config().user_agent)
    assert (await resumed(site.url(), out)).keys() == {"/", "/a", "/b", "/c"}
    assert site.log[-1].headers["User-Agent"].startswith("acrawl/")


@pytest.mark.parametrize("limit", [{"max_pages": 5}, {"max_pages_per_host": 5}, {"max_depth": 1}])
async def test_limit_holds_after_a_kill(serve, out, limit):
    site = await serve(pages_of(graph(60)))
    pages, _ = await crawled(site.url(), output=out, **limit)
    keep_lines(out, 2)
    assert len(await resumed(site.url(), out)) == len(pages) < 20


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({}, {"full_page": True}),
        ({"full_page": True}, {"full_page": False}),
        ({}, {"render": "auto"}),
    ],
)
async def test_setting_that_changes_what_a_line_means_is_refused(serve, out, first, second):
    site = await serve(pages_of(graph(5)))
    await crawled(site.url(), output=out, max_pages=1, **first)
    before = out.read_bytes()
    with pytest.raises(acrawl.OptionError, match="must all mean the same") as error:
        await resumed(site.url(), out, **second)
    assert ({error.value.option}, out.read_bytes()) == (second.keys(), before)


async def test_file_that_has_lost_its_first_line_still_refuses_other_content(serve, out):
    site = await serve(pages_of(graph(5)))
    await crawled(site.url(), output=out, max_pages=3, full_page=True)
    out.write_bytes(out.read_bytes().partition(b"\n")[2])
    with pytest.raises(acrawl.InputError, match="made with other options"):
        await resumed(site.url(), out)
    assert len(await resumed(site.url(), out, full_page=True, rate=0)) == 5


async def test_secrets_are_not_stored_and_must_be_given_again(serve, out):
    site = await serve(pages_of(graph(5)))
    url, headers = site.url().replace("//", "//me:s3cret@"), {"X-Key": "s3cret"}
    await crawled(url, output=out, max_pages=1, headers=headers)
    with pytest.raises(acrawl.OptionError, match=r"headers: .* Give it again"):
        await resumed(url, out)
    assert len(await resumed(url, out, headers=headers)) == 5
    assert b"s3cret" not in out.read_bytes()


async def test_file_of_excludes_is_found_beside_a_crawl_that_has_moved(serve, tmp_path):
    site = await serve({"*": links("/a", "/b")})
    (first := tmp_path / "first").mkdir()
    (first / "skip.txt").write_text("/b\n")
    await crawled(
        site.url(), output=first / "c.jsonl", max_pages=1, exclude_from=first / "skip.txt"
    )
    moved = first.rename(tmp_path / "second") / "c.jsonl"
    assert (await resumed(site.url(), moved)).keys() == {"/", "/a"}
    assert tmp_path.name.encode() not in moved.read_bytes()


async def test_settings_outlive_the_failed_line_that_held_them(serve, out):
    site = await serve({"/a": reply(status=500), "/b": links("/c", "/d"), "/c": "", "/d": ""})
    seeds = [site.url("/a"), site.url("/b")]
    await crawled(seeds, output=out, exclude="/d", retries=0, per_host=1, outage_wait=0)
    await resumed(seeds, out, retry_failed=True)
    keep_lines(out, 1)
    assert (await resumed(seeds, out)).keys() == {"/a", "/b", "/c"}


async def test_page_cannot_plant_settings(serve, out):
    planted = '<meta name="settings" content=\'{"exclude":["/b"]}\'>'
    site = await serve({"*": planted + links("/a", "/b")})
    await crawled(site.url(), output=out, max_pages=2)
    assert (await resumed(site.url(), out)).keys() == {"/", "/a", "/b"}


def test_no_secret_and_no_program_is_taken_from_a_file():
    assert {"headers", "proxy", "llm_url"} <= {name for name in OPTIONS if OPTIONS[name].secret}
    assert not any(OPTIONS[name].remembered for name in ("browser", "output", "cache", "since"))


def unchanging(request):
    if request.headers.get("If-None-Match"):
        return web.Response(status=304)
    return web.Response(text=ARTICLE, content_type="text/html", headers={"ETag": '"1"'})


async def test_304_never_brings_back_what_other_options_or_versions_made(serve, out, tmp_path):
    site = await serve({"/": unchanging})
    await crawled(site.url(), output=out, extract="markdown")
    (page,), _ = await crawled(site.url(), since=out, extract="markdown", full_page=True)
    assert "Menu words" in page.markdown
    record = json.loads(out.read_bytes()) | {"made_by": "0.0.1", "markdown": "Outdated"}
    out.write_text(json.dumps(record) + "\n")
    (page,), _ = await crawled(site.url(), since=out, extract="markdown")
    assert page.markdown.startswith("# Tea")


@pytest.fixture
async def model(serve):
    """An endpoint whose answer says which of two questions was asked."""

    async def answer(request):
        text = "colour" if "Which colour" in await request.text() else "taste"
        message = {"role": "assistant", "content": text}
        return web.json_response({"choices": [{"message": message, "finish_reason": "stop"}]})

    listing = reply('{"data": [{"id": "m"}]}', Content_Type="application/json")
    server = await serve({"/v1/chat/completions": answer, "/v1/models": listing})
    return {"llm_url": server.url("/v1"), "model": "m"}


async def test_prompt_is_remembered_and_another_gets_its_own_answers(serve, out, model):
    site = await serve({"/": links("/tea"), "/tea": unchanging})
    await crawled(site.url(), output=out, prompt="Which colour?", max_pages=1, **model)
    with pytest.raises(acrawl.OptionError, match="prompt"):
        await resumed(site.url(), out, prompt="Which taste?", **model)
    assert (await resumed(site.url(), out, **model))["/tea"].answer == "colour"
    pages, _ = await crawled(site.url(), since=out, prompt="Which taste?", **model)
    assert by_path(pages)["/tea"].answer == "taste"


@pytest.mark.parametrize("name", ["n.db", "n.sqlite", "n.csv.gz", "n.jsonl.xz", "n.zip"])
async def test_name_that_promises_another_format_is_refused(serve, tmp_path, name):
    site = await serve()
    with pytest.raises(acrawl.InputError, match="would not be a"):
        await crawled(site.url(), output=tmp_path / name)
    assert (site.log, list(tmp_path.iterdir())) == ([], [])
