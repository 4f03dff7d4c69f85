"""The commands against a real model behind a real server. `.ci/model` installs both."""

import json
import os
import socket
import subprocess
import time
from contextlib import closing
from http.client import HTTPConnection

import pytest
from sites import command

import acrawl
from acrawl.base.config import Config
from acrawl.llm import Model

CONTEXT = 768
KEY = "sk-0123456789abcdef"
BAKERY = """<title>Harbour Bakery</title>
<h1>Harbour Bakery</h1><p>Harbour Bakery was founded in 1987 by Marta Lindqvist."""
MILL = "<title>Old Mill</title><h1>Old Mill</h1><p>Old Mill was founded in 1642 by Peter Holm."
YEAR = ("--prompt", "In what year was it founded?")


@pytest.fixture(scope="module")
def endpoint(tmp_path_factory):
    program, model = map(os.environ.get, ("ACRAWL_TEST_LLAMA_SERVER", "ACRAWL_TEST_MODEL"))
    if not (program and model):
        pytest.skip('no real model is installed: eval "$(.ci/model)"')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    log = tmp_path_factory.mktemp("llama") / "server.log"
    options = (
        f"--host 127.0.0.1 --port {port} --offline --no-webui --api-key {KEY} "
        f"--ctx-size {CONTEXT} --parallel 1 --threads 1 --cache-ram 0"
    )
    with log.open("wb") as out:
        server = subprocess.Popen([program, "-m", model, *options.split()], stdout=out, stderr=out)
    try:
        while not is_healthy(port):
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield ("--llm-url", f"http://127.0.0.1:{port}/v1")
    finally:
        server.kill()
        server.wait()


def is_healthy(port):
    with closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except OSError:
            return False


@pytest.fixture(autouse=True)
def key(monkeypatch):
    monkeypatch.setenv("ACRAWL_LLM_KEY", KEY)


async def test_fetch_prints_the_answer(serve, endpoint):
    site = await serve({"/": BAKERY})
    result = await command("fetch", site.url(), *YEAR, *endpoint)
    assert result.status == 0
    assert "1987" in result.out
    assert "# Harbour" not in result.out


async def test_run_gives_each_page_json_that_fits_the_schema(serve, endpoint, tmp_path):
    site = await serve({"/": BAKERY + ' <a href="/mill">More</a>', "/mill": MILL})
    keys = {"founder": {"type": "string"}}
    schema = {
        "type": "object",
        "properties": keys,
        "required": [*keys],
        "additionalProperties": False,
    }
    (path := tmp_path / "schema.json").write_text(json.dumps(schema))
    asking = ("--prompt", "Who founded it?", "--schema", path)
    result = await command("run", site.url(), *asking, *endpoint)
    answers = [record["answer"] for record in result.records]
    assert answers == [{"founder": "Marta Lindqvist"}, {"founder": "Peter Holm"}]


async def test_page_that_the_server_refuses_as_too_long_is_read_in_pieces(serve, endpoint):
    # So small a model invents a year for a piece that has none, so every piece has it.
    lines = (f"<p>Shop {n} belongs to Harbour Bakery, founded in 1987." for n in range(100, 145))
    site = await serve({"/": BAKERY + "".join(lines)})
    async with Model(Config(prompt=YEAR[1], llm_url=endpoint[1], llm_context=8000)) as model:
        record = (await acrawl.fetch(site.url(), extract=["markdown"])).to_dict()
        await model.annotate(record)
    assert "1987" in record["answer"]
    assert model.usage["prompt_tokens"] > CONTEXT


async def test_report_has_a_brief_about_the_site(serve, endpoint, tmp_path):
    site, path = await serve({"/": MILL}), tmp_path / "report.json"
    await command("report", site.url(), "-o", path, *endpoint, "--llm-max-tokens", 80)
    brief = json.loads(path.read_bytes())["brief"]
    assert "SmolLM2" in brief["model"]
    # What so small a model writes changes with the site's port, which is in the prompt.
    entries = [*brief["business_spec"].values(), *brief["brand_spec"].values()]
    assert any(isinstance(entry, str) and len(entry.split()) > 3 for entry in entries)


async def test_wrong_key_is_reported_before_the_crawl(serve, endpoint, monkeypatch):
    monkeypatch.setenv("ACRAWL_LLM_KEY", "sk-wrong-0123456789")
    site = await serve({"/": BAKERY})
    result = await command("run", site.url(), *YEAR, *endpoint)
    assert (result.status, site.log) == (2, [])
    assert "Check the key" in result.err
