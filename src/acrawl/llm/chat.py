"""One model at an endpoint: finding it, what it accepts, and one completion."""

import re
from collections.abc import Mapping
from typing import Any

from acrawl.base.config import Config
from acrawl.base.errors import InputError
from acrawl.base.wording import clipped
from acrawl.llm.endpoint import KEY_VARIABLE, Endpoint
from acrawl.llm.protocol import (
    Choice,
    Completion,
    Listing,
    Message,
    ModelError,
    Refusal,
    Served,
    TooLong,
    Unreachable,
    Usage,
)
from acrawl.llm.question import Question

#: Ollama's default. It cuts a longer prompt without a word, so nothing larger is safe to assume.
_LOCAL_CONTEXT = 4096
#: The hosted providers refuse a prompt that is too long, and the page is then split further.
_HOSTED_CONTEXT = 128_000
_PROBE_TOKENS = 16
_WORD = re.compile(r"\w+")


class Chat:
    def __init__(self, config: Config, endpoint: Endpoint, usage: dict[str, int]) -> None:
        self._config = config
        self._endpoint = endpoint
        self._usage = usage
        self._served: list[Served] | None = None
        self._refused: set[str] = set()
        self._first_count = 0
        self.name = config.model or ""
        self.context = _HOSTED_CONTEXT if endpoint.is_hosted else _LOCAL_CONTEXT

    async def check(self, schema: Mapping[str, Any] | None) -> None:
        """Settle the model's name and context, and see that it answers. Raises `InputError`."""
        try:
            await self._find()
            await self._try_out(schema)
        except ModelError as error:
            raise InputError(
                f"Cannot use the model at {self._endpoint.shown}. {error} {self._advice(error)}"
            ) from None

    async def complete(
        self, messages: list[Message], schema: Mapping[str, Any] | None = None
    ) -> str:
        """The model's whole answer. Raises `ModelError`."""
        try:
            choice, usage = await self._post(messages, schema, self._config.llm_max_tokens)
        except Refusal as error:
            raise (TooLong(str(error)) if error.is_about_length else error) from None
        if self._was_cut(messages, usage.prompt_tokens or 0):
            raise TooLong(
                "The server cut the prompt. Set --llm-context to the size of its context."
            )
        return self._text_of(choice)

    def _text_of(self, choice: Choice) -> str:
        if choice.is_cut_off:
            limit = "--llm-max-tokens" if self._config.llm_max_tokens else "the end of its context"
            raise ModelError(f"The answer was cut off at {limit}.")
        if choice.message.refusal or choice.finish_reason == "content_filter":
            raise ModelError("The model declined to answer.")
        if not choice.is_whole:
            ending = clipped(self._endpoint.redacted(choice.finish_reason or ""), 60)
            raise ModelError(f"The model did not finish its answer ({ending}).")
        if not choice.text:
            raise ModelError("The model's answer is empty.")
        return self._endpoint.redacted(choice.text)

    def _was_cut(self, messages: list[Message], counted: int) -> bool:
        """Whether the server's own count shows that it filled its context or dropped the page."""
        words = sum(len(_WORD.findall(message["content"])) for message in messages)
        # A proxy may report one made-up count for everything, and no context is too small for
        # a few hundred words.
        dropped = counted not in (0, self._first_count) and words > max(2 * counted, 300)
        return dropped or counted >= 0.95 * self.context

    async def _find(self) -> None:
        try:
            self._served = (await self._endpoint.call("models", Listing)).data or []
        except ModelError as error:
            # Some servers and keys can chat but not list.
            if not self.name or isinstance(error, Unreachable):
                raise
        served = self._served or []
        if not self.name and len(served) != 1:
            raise ModelError(f"It serves {len(served) or 'no'} models.")
        self.name = self.name or served[0].id
        # A server with one model may take any name for it.
        stated = (one.context for one in served if one.id == self.name or len(served) == 1)
        self.context = self._config.llm_context or next(stated, None) or self.context

    async def _try_out(self, schema: Mapping[str, Any] | None) -> None:
        """Send a tiny request, leaving out in turn what the server will not take."""
        messages = Question("Say OK.").messages("Nothing.", notes=False, last=True)
        limit: int | None = _PROBE_TOKENS
        while True:
            try:
                _, usage = await self._post(messages, schema, limit)
                self._first_count = usage.prompt_tokens or 0
                return
            except Refusal as error:
                if error.is_cut_off:
                    return
                if error.status not in (400, 422, 500):
                    raise
                # The probe's own small limit must not be held against the model.
                if "token" in str(error) and limit != self._config.llm_max_tokens:
                    limit = self._config.llm_max_tokens
                else:
                    self._refused.add(self._suspect(error, schema is not None))

    def _suspect(self, error: Refusal, has_schema: bool) -> str:
        """The next parameter to leave out. Raises the error where there is none."""
        suspects = [name for name in ("temperature", "max_tokens") if name in str(error)]
        for name in suspects + ["response_format"] * has_schema:
            if name not in self._refused:
                return name
        raise error

    async def _post(
        self, messages: list[Message], schema: Mapping[str, Any] | None, max_tokens: int | None
    ) -> tuple[Choice, Usage]:
        body: dict[str, Any] = {
            "model": self.name,
            "messages": messages,
            "temperature": 0,
        }
        if max_tokens:
            name = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
            body[name] = max_tokens
        if schema is not None:
            wanted = {"name": "answer", "schema": schema}
            body["response_format"] = {"type": "json_schema", "json_schema": wanted}
        body = {name: value for name, value in body.items() if name not in self._refused}
        completion = await self._endpoint.call("chat/completions", Completion, body)
        usage = completion.usage or Usage()
        self._usage["prompt_tokens"] += usage.prompt_tokens or 0
        self._usage["completion_tokens"] += usage.completion_tokens or 0
        if not completion.choices:
            raise ModelError("The response holds no answer.")
        return completion.choices[0], usage

    def _advice(self, error: ModelError) -> str:
        names = [one.id for one in self._served or ()]
        if isinstance(error, Refusal) and error.status in (401, 403):
            if self._endpoint.has_key:
                return "Check the key."
            return f"No key was sent: set {KEY_VARIABLE}."
        if isinstance(error, Unreachable):
            return "See that its server runs, or name another with --llm-url."
        if self._served == [] and not self.name:
            return "Load one into the server (for Ollama: ollama pull NAME)."
        if names and self.name not in names:
            return f"Name one with --model: {', '.join(names[:10])}{', ...' * (len(names) > 10)}"
        return "Check --llm-url, which usually ends in /v1, and --model."
