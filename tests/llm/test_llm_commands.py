"""`--prompt` and the report's brief, through the commands and the library."""

import asyncio
import csv
import json

from sites import command, links
from standin import StandIn, codes, document, refusal

import acrawl

SHOP = """<title>Harbour Bakery</title><style>body { color: #224466; font-family: Georgia }</style>
<script type="application/ld+json">
{"@type": "Product", "name": "Rye loaf", "offers": {"price": "5.50", "priceCurrency": "EUR"}}
</script><h1>Harbour Bakery</h1><p>Bread every day."""


def asking(server):
    return ("--prompt", "Which code?", "--llm-url", server.url)


async def test_fetch_prints_the_answer_or_has_it_beside_the_markdown(serve):
    site, server = await serve({"/": "<p>It is CODE7."}), await StandIn(codes).start(serve)
    assert (await command("fetch", site.url(), *asking(server))).out == "CODE7\n"
    (record,) = (await command("fetch", site.url(), "--json", *asking(server))).records
    assert (record["answer"], record["markdown"].strip()) == ("CODE7", "It is CODE7.")


async def test_run_answers_each_page_and_keeps_one_that_the_model_fails_on(serve, tmp_path):
    pages = {"/": links("/a", "/gone", title="CODE1"), "/a": "<p>CODE2"}
    site = await serve(pages)
    server = StandIn(lambda body: refusal(400) if "CODE2" in document(body) else "Fine.")
    stats = tmp_path / "stats.json"
    result = await command("run", site.url(), *asking(await server.start(serve)), "--stats", stats)
    home, failed, gone = sorted(result.records, key=lambda record: record["url"])
    assert (result.status, home["answer"], home["answer_error"]) == (0, "Fine.", None)
    assert (failed["text"], failed["error"], failed["answer"]) == ("CODE2", None, None)
    assert "400" in failed["answer_error"]
    assert gone["answer"] is gone["answer_error"] is None
    assert "tokens" in result.err
    usage = {"requests": 3, "prompt_tokens": 14, "completion_tokens": 6, "failures": 1}
    assert json.loads(stats.read_bytes())["model"] == usage


async def test_misconfigured_model_stops_a_run_before_any_request(serve, tmp_path):
    site, server = await serve({"/": "<p>Hi"}), await StandIn(models=[]).start(serve)
    result = await command("run", site.url(), *asking(server), "-o", tmp_path / "crawl.jsonl")
    assert (result.status, site.log, list(tmp_path.iterdir())) == (2, [], [])
    assert result.err.count("\n") == 1


async def test_model_holds_no_hosts_slot(serve):
    async def answer(body):
        while len(site.paths) < 4:
            await asyncio.sleep(0.01)
        return "Done."

    site = await serve({"*": "<p>A page."})
    server = await StandIn(answer).start(serve)
    config = server.config(per_host=1, rate=0, llm_timeout=10, llm_retries=0)
    async with acrawl.crawl([site.url(f"/{n}") for n in range(4)], config) as pages:
        assert [page.answer async for page in pages] == ["Done."] * 4


async def test_read_adds_an_answer_column(serve, tmp_path):
    site, server = await serve({"/": "<p>It is CODE7."}), await StandIn(codes).start(serve)
    (table := tmp_path / "in.csv").write_text(f"name,url\nOne,{site.url()}\n")
    await command("read", table, "-o", tmp_path / "out.csv", *asking(server))
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["name"], row["page_answer"]) == ("One", "CODE7")


async def brief_of(site, server, tmp_path):
    outputs = ("-o", tmp_path / "report.json", "-o", tmp_path / "report.html")
    result = await command("report", site.url(), *outputs, "--llm-url", server.url)
    assert result.status == 0
    return json.loads((tmp_path / "report.json").read_bytes())["brief"]


async def test_brief_is_written_from_the_reports_facts(serve, tmp_path):
    server = await StandIn(lambda body: "<b>" + document(body)).start(serve)
    brief = await brief_of(await serve({"/": SHOP}), server, tmp_path)
    assert (brief["model"], brief["error"]) == ("tiny", None)
    assert "Rye loaf, 5.50 EUR" in brief["business_spec"]["products_and_services"]
    assert "Harbour Bakery" in brief["business_spec"]["overview"]
    assert "#224466" in brief["brand_spec"]["palette"]
    assert "Georgia" in brief["brand_spec"]["typography"]
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "written by a model" in html
    assert html.count("&lt;b&gt;") == 7


async def test_brief_invents_no_design_and_survives_a_failure(serve, tmp_path):
    server = StandIn(lambda body: refusal(400) if len(server.asked) == 1 else "Words.")
    brief = await brief_of(await serve({"/": links()}), await server.start(serve), tmp_path)
    assert brief["brand_spec"]["palette"] is brief["brand_spec"]["typography"] is None
    assert [*brief["business_spec"].values(), *brief["brand_spec"].values()].count("Words.") == 4
    assert "400" in brief["error"]
