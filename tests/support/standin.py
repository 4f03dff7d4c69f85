"""A stand-in for an OpenAI-compatible server, on a real socket, that does as a test says."""

import inspect
import re

from aiohttp import web

from acrawl.base.config import Config


def completion(content, finish_reason="stop", prompt_tokens=7):
    choice = {"message": {"role": "assistant", "content": content}, "finish_reason": finish_reason}
    usage = {"prompt_tokens": prompt_tokens, "completion_tokens": 3}
    return web.json_response({"choices": [choice], "usage": usage})


def refusal(status, message="No.", **headers):
    return web.json_response({"error": {"message": message}}, status=status, headers=headers)


def in_turn(*answers):
    """Gives each answer once, in order."""
    remaining = list(answers)
    return lambda body: remaining.pop(0)


def document(body):
    """The message that holds the site's text."""
    return body["messages"][1]["content"]


def codes(body):
    """Answers as a perfect model would if asked for the codes (`CODE12`) in the text."""
    return " ".join(re.findall(r"CODE\d+", document(body))) or "nothing"


class StandIn:
    """`answer` is text, or a function from a request's body to text or a response.

    It is not asked about the request that checks the model; `gate`, which may refuse, sees all.
    """

    def __init__(self, answer="An answer.", models=({"id": "tiny"},), gate=lambda body: None):
        self.answer = answer
        self.models = models
        self.gate = gate
        self.asked = []
        self.busy = self.most_busy = 0

    async def start(self, serve):
        self.site = await serve({"*": self._route})
        self.url = self.site.url("/v1")
        return self

    def config(self, **options):
        return Config(**{"prompt": "What is it?", "llm_url": self.url, **options})

    async def _route(self, request):
        if request.path == "/v1/models" and self.models is not None:
            return web.json_response({"data": list(self.models)})
        if request.path != "/v1/chat/completions":
            return None
        body = await request.json()
        if (refused := self.gate(body)) is not None:
            return refused
        if body["messages"][-1]["content"] == "Say OK.":
            return completion("OK")
        self.asked.append(body)
        self.request = request
        self.busy += 1
        self.most_busy = max(self.most_busy, self.busy)
        try:
            answer = self.answer(body) if callable(self.answer) else self.answer
            answer = await answer if inspect.isawaitable(answer) else answer
        finally:
            self.busy -= 1
        return completion(answer) if isinstance(answer, str) else answer


async def annotated(model, markdown="Some text.", **keys):
    record = {"markdown": markdown, "title": "A title", "final_url": "http://site.test/", **keys}
    await model.annotate(record)
    return record
