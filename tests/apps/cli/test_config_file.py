"""`--config`, through the command."""

import json
import os

import pytest
from sites import command, links

import acrawl

PAGES = {"/": links("/a", "/b"), "/a": links(), "/b": links()}


def saved(folder, text, name="job.toml", encoding="utf-8"):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(text, encoding)
    return folder / name


async def test_paths_are_beside_the_file_and_flags_overrule_it(serve, tmp_path):
    site, job = await serve(PAGES), tmp_path / "job"
    saved(job, site.url(), "seeds.txt")
    saved(job, "/b\n", "skip.txt")
    text = """seeds = "seeds.txt"
        output = "crawl.jsonl"
        overwrite = true
        exclude_from = "skip.txt"
        stats = "stats.json"
        quiet = true
        max_pages = 1
        rate = 0"""
    file = saved(job, text, encoding="utf-8-sig")
    result = await command("run", "--config", file, cwd=tmp_path)
    assert (result.status, result.err, site.paths) == (0, "", ["/"])
    assert json.loads((job / "stats.json").read_text())["pages"] == 1

    result = await command("run", "--max-pages=9", "--resume", "--config", file, cwd=tmp_path)
    assert (result.status, site.paths) == (0, ["/", "/a"])
    result = await command("run", "--config", file, "--no-overwrite", site.url("/b"))
    assert (result.status, "exists" in result.err) == (2, True)
    assert len(list(acrawl.load(job / "crawl.jsonl"))) == 2


async def test_one_file_serves_each_command_and_its_output_is_the_crawls(serve, tmp_path):
    site = await serve(PAGES)
    options = {"seeds": [site.url()], "output": "crawl.jsonl", "stats": "s.json", "rate": 0}
    options |= {"user_agent": "Nightly/1", "max_depth": 5, "port": 1}
    file = saved(tmp_path, json.dumps(options), "job.json", "utf-16")
    for name in ("fetch", "read", "check", "report"):
        result = await command(name, "--config", file, cwd=tmp_path)
        assert result.status == 0, result.err
    assert {hit.headers["User-Agent"] for hit in site.log} == {"Nightly/1"}
    assert os.listdir(tmp_path) == ["job.json"]


@pytest.mark.parametrize("headers", ['{ X-Key = "Key env:KEY" }', '["X-Key: Key env:KEY"]'])
async def test_a_secret_comes_from_the_environment(serve, tmp_path, headers):
    site = await serve({"/": links()})
    file = saved(tmp_path, f'seeds = ["{site.url()}"]\nheaders = {headers}')
    result = await command("run", "--config", file, env=os.environ | {"KEY": "s3cret"})
    assert {hit.headers["X-Key"] for hit in site.log} == {"Key s3cret"}
    assert "s3cret" not in result.out + result.err


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("max-pages = 5", "line 3: max-pages: there is no such option; did you mean max_pages?"),
        ("no_robots = true", "line 3: no_robots: there is no such option; write robots = false"),
        ("rate = 'fast'", "line 3: rate: 'fast' is not valid"),
        ("quiet = 'perhaps'", "line 3: quiet: 'perhaps' is not a valid boolean"),
        ("output = 5", "line 3: output: "),
        ("resume = true", "line 3: resume: works only with output"),
        ("proxy = 'env:NO_SUCH_NAME'", "line 3: proxy: the environment variable NO_SUCH_NAME"),
        ("[headers]\nA = 'b'\nproxy = 'c'", "line 5: proxy: move it above [headers]"),
        ("[login_field]\nlogin = 'b'\noutput = 'c'", "line 5: output: move it above [login_field]"),
        ('cache = "C:\\temp"', "line 3: cache: 'C:\\temp' is not a path"),
        ("rate =\xa05", "There is a no-break space there."),
        ("rate 5", "(at line 3, column 6)"),
    ],
)
async def test_a_mistake_is_named_with_its_line(serve, tmp_path, line, message):
    site = await serve(PAGES)
    file = saved(tmp_path, f'# rate = 1\nseeds = ["{site.url()}"]\n{line}\n')
    result = await command("run", "--config", file)
    assert (result.status, site.log) == (2, [])
    assert message in result.err


async def test_it_is_not_taken_for_a_file_of_seeds(serve, tmp_path):
    site = await serve(PAGES)
    result = await command("run", saved(tmp_path, f'seeds = [\n"{site.url()}",\n]'))
    assert (result.status, "--config" in result.err, site.log) == (2, True, [])
