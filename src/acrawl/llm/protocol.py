"""The OpenAI chat API's shapes, as far as they are used, and what can go wrong."""

import re
from typing import Any, Literal, TypedDict

import msgspec

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|too (long|large|many tokens)"
    r"|exceeds the maximum number of tokens",
    re.IGNORECASE,
)


class ModelError(Exception):
    """The model gave no usable answer. The message is one line for a person."""


class TooLong(ModelError):
    """The request does not fit the model's context."""


class Unreachable(ModelError):
    """No response came."""


class Refusal(ModelError):
    """A response with an error status."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(f"The endpoint answered {status}: {reason.rstrip('.')}.")
        self.status = status

    @property
    def is_about_length(self) -> bool:
        return self.status == 413 or (self.status != 429 and bool(_TOO_LONG.search(str(self))))


class Message(TypedDict):
    role: Literal["system", "user", "assistant"]
    content: str


class Usage(msgspec.Struct):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Block(msgspec.Struct):
    text: str = ""


class _Reply(msgspec.Struct):
    content: str | list[_Block] | None = None
    refusal: str | None = None


class Choice(msgspec.Struct):
    message: _Reply
    finish_reason: str | None = None

    @property
    def text(self) -> str:
        """The answer, less the thinking that reasoning models put before it."""
        content = self.message.content or ""
        if isinstance(content, list):
            content = "".join(block.text for block in content)
        if content.lstrip().startswith("<think>"):
            content = content.partition("</think>")[2]
        return content.strip()


class Completion(msgspec.Struct):
    choices: list[Choice]
    usage: Usage | None = None


class _Meta(msgspec.Struct):
    n_ctx: int | None = None


class Served(msgspec.Struct):
    """One entry of `/models`. The standard has no context size, so each server adds its own."""

    id: str
    max_model_len: int | None = None
    context_length: int | None = None
    context_window: int | None = None
    meta: _Meta | None = None

    @property
    def context(self) -> int | None:
        stated = self.max_model_len or self.context_length or self.context_window
        return stated or (self.meta.n_ctx if self.meta else None)


class Listing(msgspec.Struct):
    #: Ollama sends null while it has no model.
    data: list[Served] | None


def reason_in(body: bytes) -> str:
    """What an error's body says."""
    if body.lstrip().startswith(b"<"):
        return "a web page"
    try:
        said: Any = msgspec.json.decode(body)
    except (ValueError, RecursionError):
        return body.decode(errors="replace")
    for key in ("error", "message", "detail"):
        if isinstance(said, dict) and said.get(key):
            said = said[key]
    return str(said)
