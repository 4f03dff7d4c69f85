"""The OpenAI chat API's shapes, as far as they are used, and what can go wrong."""

import re
from typing import Any, Literal, TypedDict

import msgspec

_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|too (long|large|many tokens)"
    r"|exceeds the maximum number of tokens",
    re.IGNORECASE,
)
_LIMIT_REACHED = re.compile(r"max\w*[ _]tokens.{0,40} reached", re.IGNORECASE)

# Servers differ in their values of `finish_reason`. One that is not known counts as a failure.
_WHOLE = re.compile(r"(stop|eos|end|complete|finish|normal|success).*|")
_CUT_OFF = re.compile(r"length|max_\w*tokens|context")
_BROKEN_OFF = frozenset(("error", "abort", "aborted", "insufficient_system_resource"))

#: What opens and what closes the thinking that reasoning models put before their answer.
_THINKING = (
    *((f"<{tag}>", f"</{tag}>") for tag in ("think", "thinking", "thought", "seed:think")),
    ("[THINK]", "[/THINK]"),
    ("<|channel|>analysis", "<|channel|>final<|message|>"),
)


class ModelError(Exception):
    """The model gave no usable answer. The message is one line for a person."""


class TooLong(ModelError):
    """The request does not fit the model's context."""


class Unreachable(ModelError):
    """No response came."""


class Refusal(ModelError):
    """A response with an error status, or a 200 whose body reports an error."""

    def __init__(self, status: int, reason: str, in_body: bool = False) -> None:
        what = "reported an error" if in_body else f"answered {status}"
        super().__init__(f"The endpoint {what}: {reason.rstrip('.')}.")
        self.status = status

    @property
    def may_pass(self) -> bool:
        return self.status in (408, 429) or self.status >= 500

    @property
    def is_cut_off(self) -> bool:
        """Whether the model ran, and was still thinking when it reached the limit of tokens."""
        return self.status == 400 and bool(_LIMIT_REACHED.search(str(self)))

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
    type: str = "text"
    text: str = ""


class _Reply(msgspec.Struct):
    content: str | list[_Block] | None = None
    refusal: str | None = None


class Choice(msgspec.Struct):
    message: _Reply
    finish_reason: str | None = None

    @property
    def is_whole(self) -> bool:
        return bool(_WHOLE.fullmatch((self.finish_reason or "").lower()))

    @property
    def is_cut_off(self) -> bool:
        return bool(_CUT_OFF.search((self.finish_reason or "").lower()))

    @property
    def text(self) -> str:
        """The answer, less the thinking that reasoning models put before it."""
        content = self.message.content or ""
        if isinstance(content, list):
            content = "".join(block.text for block in content if block.type.endswith("text"))
        return _without_thinking(content.strip()).strip()


def _without_thinking(text: str) -> str:
    for opening, closing in _THINKING:
        before, closed, after = text.partition(closing)
        if text.startswith(opening):
            return after
        # Many chat templates write the opening tag themselves. An answer may also quote the tags.
        if closed and opening not in before and not before.endswith("`") and _json(text) is None:
            return after
    return text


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


def _json(text: str | bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError):
        return None


def reason_in(body: bytes) -> str:
    """What an error's body says."""
    if body.lstrip().startswith(b"<"):
        return "a web page"
    return body.decode(errors="replace") if (said := _json(body)) is None else _reason(said)


def _reason(said: Any) -> str:
    for key in ("error", "message", "detail"):
        if isinstance(said, dict) and said.get(key):
            said = said[key]
    return str(said)


def error_in(body: bytes) -> tuple[int, str] | None:
    """The status and reason of an error in a 200. Gateways send the 200 before the model runs."""
    match _json(body):
        case {"error": error} | {"choices": [{"error": error}, *_]} if error:
            code = str(error.get("code")) if isinstance(error, dict) else ""
            return int(code) if re.fullmatch("[45][0-9][0-9]", code) else 500, _reason(error)
        case {"choices": [{"finish_reason": str(ending)}, *_]} if ending.lower() in _BROKEN_OFF:
            return 500, f"the model broke off its answer ({ending})"
    return None
