"""The export examples, run as a user runs them against a real site."""

import asyncio
import sys
from pathlib import Path

import duckdb
from aiohttp import web
from sites import command, reply

EXAMPLES = Path(__file__).parents[2] / "examples"


def article(topic, text, *hrefs):
    menu = "".join(f'<a href="{href}">More</a>' for href in hrefs)
    return f'<title>{topic}</title><nav>{menu}</nav><main><h1 id="{topic}">{topic}</h1><p>{text}'


PAGES = {
    "/": article("Pets", "Advice for the owners of animals.", "/cats", "/dogs", "/lost"),
    "/cats": article("Cats", "A cat sleeps all day and drinks milk.", "/lost"),
    "/dogs": article("Dogs", "A dog needs a long walk and a bone."),
}


async def example(name, *args, cwd):
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-X", "utf8", EXAMPLES / name, *args, cwd=cwd, stdout=-1, stderr=-1
    )
    out, err = await process.communicate()
    assert (process.returncode, err.decode()) == (0, "")
    return out.decode()


async def test_the_vector_index_is_searched_and_follows_the_site_but_not_an_outage(serve, tmp_path):
    site = await serve(PAGES)
    first = await example("vector_index.py", site.url(), "who drinks milk", cwd=tmp_path)
    assert first.splitlines()[0] == "3 chunks embedded, 0 deleted"
    assert first.splitlines()[1].endswith(site.url("/cats#Cats"))

    site.pages |= {"/cats": reply(status=403), "/dogs": None, "/lost": article("Owls", "Hoot.")}
    second = await example("vector_index.py", site.url(), "who drinks milk", cwd=tmp_path)
    assert second.splitlines()[:2] == ["1 chunks embedded, 1 deleted", first.splitlines()[1]]


async def test_the_vector_index_takes_its_vectors_from_a_model_server(serve, tmp_path):
    async def embeddings(request):
        texts = (await request.json())["input"]
        return web.json_response({"data": [{"embedding": [1, t.count("bone")]} for t in texts]})

    site, server = await serve(PAGES), await serve({"/v1/embeddings": embeddings})
    options = "--model=any", f"--llm-url={server.url('/v1')}"
    await example("vector_index.py", site.url(), *options, cwd=tmp_path)
    with duckdb.connect(tmp_path / "site-index" / "index.duckdb") as db:
        vectors = db.sql("SELECT vector FROM chunks ORDER BY link").fetchall()
    assert vectors == [([1, 0],), ([1, 0],), ([1, 1],)]


async def test_pandas_and_duckdb_read_a_crawl_as_it_is(serve, tmp_path):
    site = await serve(PAGES)
    await command("run", site.url(), "--rate=0", "-o", tmp_path / "crawl.jsonl")
    out = await example("dataframes.py", "crawl.jsonl", cwd=tmp_path)
    assert out.split()[:5] == ["Outcomes", "ok", "3", "http", "1"]
    broken = out.partition("Broken")[2].replace("│", " ")
    assert f"{site.url('/lost')} 404 http 2" in " ".join(broken.split())
