"""The model's server: finding it, its faults, and its key."""

import asyncio
import socket
import ssl

import pytest
import trustme
from aiohttp import web
from sites import redirect, reply
from standin import StandIn, annotated, completion, in_turn, refusal
from yarl import URL

from acrawl.base.config import Config
from acrawl.base.errors import InputError
from acrawl.llm import Model
from acrawl.llm.endpoint import base_url, key_for

KEY = "sk-0123456789abcdef"
HALF = {"message": {"content": "Half a sen"}}


def failure_in_200(body):
    return web.json_response(body, headers={"Retry-After": "0"})


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in ("ACRAWL_LLM_KEY", "OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)


async def complaint(config):
    with pytest.raises(InputError) as raised:
        async with Model(config):
            pass
    assert "\n" not in str(raised.value)
    return str(raised.value)


async def test_server_that_is_not_running_is_reported_on_entry():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        message = await complaint(Config(prompt="Why?", llm_url=url, llm_retries=0))
    assert url in message
    assert "--llm-url" in message


@pytest.mark.parametrize(
    ("how", "options", "way_out"),
    [
        ({"models": [{"id": "a"}, {"id": "b"}]}, {}, "--model: a, b"),
        ({"models": []}, {}, "ollama pull"),
        ({"models": None}, {}, "ends in /v1"),
        ({"gate": lambda body: refusal(404, "no model")}, {"model": "huge"}, "--model: tiny"),
        ({"gate": lambda body: refusal(401)}, {}, "set ACRAWL_LLM_KEY"),
        ({"gate": lambda body: refusal(400, "It only embeds")}, {"schema": {}}, "It only embeds"),
    ],
)
async def test_misconfigured_model_is_reported_with_the_way_out(serve, how, options, way_out):
    server = await StandIn(**how).start(serve)
    assert way_out in await complaint(server.config(**options))


async def test_website_is_not_taken_for_a_model(serve):
    site = await serve({"*": "<title>Shop</title>\n<p>Welcome"})
    config = Config(prompt="Why?", llm_url=site.url("/v1"), model="tiny")
    assert "not that of an OpenAI-compatible API" in await complaint(config)


async def test_certificate_is_verified_even_if_the_crawls_are_not(serve):
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    site = await serve(ssl=tls)
    config = Config(prompt="Why?", llm_url=site.url("/v1"), llm_retries=0, insecure=True)
    assert "certificate verify failed" in await complaint(config)


async def test_server_that_lists_no_models_works_with_a_name(serve):
    server = await StandIn(models=None).start(serve)
    async with Model(server.config(model="mine")) as model:
        assert (await annotated(model))["answer"] == "An answer."


@pytest.mark.parametrize("path", ["", "/", "/v1", "/v1/", "/v1/chat/completions"])
def test_endpoint_may_be_written_in_the_usual_ways(path):
    assert base_url(f"http://llm.test:8080{path}") == URL("http://llm.test:8080/v1")


@pytest.mark.parametrize("typed", ["", "llm.test:8080", "ftp://llm.test/", "http://", "http://[x"])
def test_endpoint_must_be_a_web_url(typed):
    with pytest.raises(InputError, match="expected a URL"):
        base_url(typed)


async def test_parameters_that_the_model_refuses_are_left_out(serve):
    def gate(body):
        refused = body.keys() & {"temperature", "max_tokens", "response_format"}
        return refusal(400, f"Unsupported parameter: {min(refused)}") if refused else None

    server = await StandIn("[1]", gate=gate).start(serve)
    async with Model(server.config(schema={"type": "array"}, llm_max_tokens=50)) as model:
        assert (await annotated(model))["answer"] == [1]
    assert server.asked[0]["max_completion_tokens"] == 50


@pytest.mark.parametrize("limit", [None, 100, 1500])
@pytest.mark.parametrize("name", ["max_tokens", "max_completion_tokens"])
async def test_model_that_thinks_past_the_probes_limit_is_used(serve, name, limit):
    def gate(body):
        if "max_tokens" in body and name != "max_tokens":
            return refusal(400, f"Unsupported parameter: max_tokens. Use {name}.")
        if body["messages"][-1]["content"] == "Say OK." and body.get(name, 9999) < 1000:
            return refusal(400, "Could not finish the message because max_tokens was reached.")
        return None

    server = await StandIn("[1]", gate=gate).start(serve)
    async with Model(server.config(schema={"type": "array"}, llm_max_tokens=limit)) as model:
        assert (await annotated(model))["answer"] == [1]
    assert server.asked[0].get(name) == limit
    assert "response_format" in server.asked[0]


@pytest.mark.parametrize("ending", [None, "stop", "STOP", "eos", "end_turn"])
async def test_each_servers_word_for_a_whole_answer_is_understood(serve, ending):
    busy = failure_in_200({"error": {"code": 429, "message": "Slow down"}})
    server = await StandIn(in_turn(busy, completion("Whole.", ending))).start(serve)
    async with Model(server.config()) as model:
        assert (await annotated(model))["answer"] == "Whole."


async def test_busy_server_is_asked_again_when_it_says(serve):
    busy = [refusal(429, **{"Retry-After": "1"}), refusal(503, **{"Retry-After": "0"})]
    server = await StandIn(in_turn(*busy, "At last.")).start(serve)
    async with Model(server.config()) as model:
        assert (await annotated(model))["answer"] == "At last."
    assert server.site.log[-2].at - server.site.log[-3].at >= 0.99


async def test_dropped_connection_is_retried(serve):
    def answer(body):
        if len(server.asked) == 1:
            server.request.transport.abort()
        return "An answer."

    server = await StandIn(answer).start(serve)
    async with Model(server.config()) as model:
        assert (await annotated(model))["answer"] == "An answer."
    assert len(server.asked) == 2


@pytest.mark.parametrize(
    ("response", "cause", "tries"),
    [
        (lambda: refusal(500, "Out of\nmemory", **{"Retry-After": "0"}), "500: Out of memory", 3),
        (lambda: refusal(429, **{"Retry-After": "86400"}), "429", 1),
        (lambda: refusal(400), "400", 1),
        (lambda: web.Response(body=b'{"choices": [{"mess'), "not that of an OpenAI", 1),
        (lambda: web.Response(body=b"\xff\xfe"), "not that of an OpenAI", 1),
        (lambda: web.Response(body=b'{"a":' * 100_000), "not that of an OpenAI", 1),
        (lambda: web.Response(body=b" " * 17 * 2**20), "over 16 MiB", 1),
        (lambda: failure_in_200({"error": {"message": "Overloaded"}}), "Overloaded", 3),
        (lambda: failure_in_200({"error": {"code": 402, "message": "No credit"}}), "No credit", 1),
        (lambda: failure_in_200({"choices": [HALF | {"error": "Lost"}]}), "Lost", 3),
        (lambda: failure_in_200({"choices": [HALF | {"finish_reason": "error"}]}), "broke off", 3),
        (lambda: completion("Half a sen", "model_length"), "cut off", 1),
        (lambda: completion("Half a sen", "MAX_TOKENS"), "cut off", 1),
        (lambda: completion("Half a sen", "recitation"), "recitation", 1),
        (lambda: web.json_response({"choices": []}), "no answer", 1),
        (lambda: completion(None), "empty", 1),
        (lambda: completion("Half a sen", "length"), "cut off", 1),
        (lambda: completion("", "content_filter"), "declined", 1),
    ],
)
async def test_fault_costs_one_answer_and_keeps_the_page(serve, response, cause, tries):
    server = await StandIn(lambda body: response()).start(serve)
    async with Model(server.config()) as model:
        record = await annotated(model, "The page.")
        assert len(server.asked) == tries
        server.answer = "Better now."
        assert (await annotated(model))["answer"] == "Better now."
    assert (record["markdown"], record["answer"]) == ("The page.", None)
    assert cause in record["answer_error"]
    assert model.usage["failures"] == 1


async def test_timeout_ends_a_response_that_drips_for_ever(serve):
    async def drip(body):
        response = web.StreamResponse()
        await response.prepare(server.request)
        while True:
            await response.write(b" ")
            await asyncio.sleep(0.05)

    server = await StandIn(drip).start(serve)
    async with Model(server.config(llm_timeout=1, llm_retries=0)) as model:
        assert "within 1 s" in (await annotated(model))["answer_error"]


async def test_redirect_is_not_followed(serve):
    other = await serve({"*": reply()})
    server = await StandIn(redirect(other.url(), 307)).start(serve)
    async with Model(server.config()) as model:
        assert "307" in (await annotated(model))["answer_error"]
    assert other.log == []


async def test_local_model_is_not_reached_through_a_proxy(serve, monkeypatch):
    proxy, server = await serve(), await StandIn().start(serve)
    monkeypatch.setenv("http_proxy", proxy.url())
    monkeypatch.setenv("no_proxy", "")
    async with Model(server.config()) as model:
        assert (await annotated(model))["answer"] == "An answer."
    assert proxy.log == []


async def test_key_is_sent_and_never_shown(serve, monkeypatch):
    monkeypatch.setenv("ACRAWL_LLM_KEY", KEY + "\n")
    server = await StandIn(in_turn(refusal(401, f"Bad key {KEY}"), f"It is {KEY}")).start(serve)
    async with Model(server.config()) as model:
        shown = [await annotated(model), await annotated(model)]
    server.gate = lambda body: refusal(401, "x" * 290 + KEY)
    shown.append(await complaint(server.config()))
    assert {hit.headers["Authorization"] for hit in server.site.log} == {f"Bearer {KEY}"}
    assert KEY[:8] not in str(shown)
    assert str(shown).count("***") == 3


async def test_secrets_in_the_url_are_sent_and_never_shown(serve):
    server = await StandIn(gate=lambda body: refusal(401, f"Bad key {KEY}")).start(serve)
    url = server.url.replace("//", "//ann:hunter2@") + f"?key={KEY}"
    message = await complaint(server.config(llm_url=url))
    assert server.site.log[-1].headers["Authorization"] == "Basic YW5uOmh1bnRlcjI="
    assert server.site.log[-1].path == f"/v1/chat/completions?key={KEY}"
    assert KEY not in message
    assert "hunter2" not in message


async def test_providers_key_does_not_go_to_another_server(serve, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = await StandIn().start(serve)
    async with Model(server.config()) as model:
        await annotated(model)
    assert KEY not in str(server.site.log)


def test_providers_key_goes_where_it_belongs(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    openai, proxy = URL("https://api.openai.com/v1"), URL("http://llm.test:4000/v1")
    assert key_for(openai) == KEY
    assert key_for(URL("http://api.openai.com/v1")) == ""
    assert key_for(URL("https://api.openai.com.llm.test/v1")) == ""
    monkeypatch.setenv("OPENAI_BASE_URL", str(proxy))
    assert (key_for(openai), key_for(proxy)) == ("", KEY)


def test_key_that_is_no_header_value_is_reported_without_showing_it(monkeypatch):
    monkeypatch.setenv("ACRAWL_LLM_KEY", f"{KEY}\nmore")
    with pytest.raises(InputError, match=r"^ACRAWL_LLM_KEY is not a key") as raised:
        key_for(URL("http://llm.test/v1"))
    assert KEY not in str(raised.value)
