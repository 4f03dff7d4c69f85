"""An answer for a text of any length: in one request, or in pieces that are then combined."""

import asyncio
from collections.abc import Coroutine, Iterable, Mapping
from typing import TYPE_CHECKING, Any, Self, cast

from acrawl.base.config import Config
from acrawl.base.errors import InputError
from acrawl.base.page import Record
from acrawl.base.wording import clipped
from acrawl.llm.chat import Chat
from acrawl.llm.endpoint import Endpoint
from acrawl.llm.pieces import split, tokens
from acrawl.llm.protocol import ModelError, TooLong
from acrawl.llm.question import Question, correction

if TYPE_CHECKING:
    from acrawl.llm.schema import Schema

#: The fewest tokens of text worth a request.
_MIN_ROOM = 64
#: Tokens kept for the server's chat template.
_MARGIN = 64


class Model:
    """`async with` checks the endpoint, the model and the schema, and raises `InputError`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._schema = _load(cast(Mapping[str, Any] | None, config.schema))
        #: Kept up to date: requests sent, the server's token counts, and pages left unanswered.
        self.usage = {"requests": 0, "prompt_tokens": 0, "completion_tokens": 0, "failures": 0}
        self._endpoint = Endpoint(config, self.usage)
        self._chat = Chat(config, self._endpoint, self.usage)

    async def __aenter__(self) -> Self:
        try:
            await self._chat.check(self._schema.source if self._schema else None)
            self._room(Question(self._config.prompt or "", schema=self._schema))
        except BaseException as error:
            await self._endpoint.close()
            if isinstance(error, ModelError):
                raise InputError(str(error)) from None
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._endpoint.close()

    @property
    def name(self) -> str:
        return self._chat.name

    async def annotate(self, record: Record) -> None:
        """Set the record's `answer`, or else its `answer_error`."""
        # The whole text would bring back what the user's selectors left out.
        is_chosen = self._config.select or self._config.drop
        text = record.get("markdown") or ("" if is_chosen else record.get("text")) or ""
        title, url = record.get("title") or "", record.get("final_url") or ""
        header = f"Title: {clipped(title, 200)}\n" * bool(title) + f"URL: {clipped(url, 200)}"
        try:
            answer = await self.ask(Question(self._config.prompt or "", header, self._schema), text)
        except ModelError as error:
            self.usage["failures"] += 1
            record.update(answer=None, answer_error=str(error))
        else:
            record.update(answer=answer, answer_error=None)

    async def ask(self, question: Question, text: str) -> Any:
        """The answer: text, or a value that fits the question's schema. Raises `ModelError`."""
        if not text.strip():
            raise ModelError("The page has no text to ask about.")
        room, notes = self._room(question), False
        while True:
            pieces = await asyncio.to_thread(self._split, text, room)
            if len(pieces) == 1:
                try:
                    return await self._conclude(question, text, notes)
                except TooLong as error:
                    room = _halved(text, error)
                    continue
            shorter = await self._notes_on(question, pieces, notes)
            # Notes on notes must shrink, or this would never end.
            if notes and len(shorter) > 0.75 * len(text):
                raise ModelError(
                    "The answers for the page's pieces are too long to combine. Ask for less, or "
                    "use a model with a larger context."
                )
            text, notes = shorter, True

    async def _conclude(self, question: Question, text: str, notes: bool) -> Any:
        messages = question.messages(text, notes=notes, last=True)
        if not (schema := question.schema):
            return await self._chat.complete(messages)
        answer = await self._chat.complete(messages, schema.source)
        try:
            return schema.read(answer)
        except ModelError as error:
            messages += correction(answer, str(error))
        return schema.read(await self._chat.complete(messages, schema.source))

    async def _notes_on(self, question: Question, pieces: list[str], notes: bool) -> str:
        async def read(piece: str) -> str:
            try:
                return await self._chat.complete(question.messages(piece, notes=notes, last=False))
            except TooLong as error:
                halves = self._split(piece, _halved(piece, error))
            return "\n\n".join(await _all(map(read, halves)))

        answers = await _all(map(read, pieces))
        return "\n\n".join(f"# Part {n}\n{answer}" for n, answer in enumerate(answers, 1))

    def _room(self, question: Question) -> int:
        """How many tokens of text fit in one request, beside the instructions and the answer."""
        context = self._chat.context
        answer = self._config.llm_max_tokens or min(context // 4, 8192)
        fixed = sum(tokens(one["content"]) for one in question.messages("", notes=True, last=False))
        if (room := context - answer - fixed - _MARGIN) < _MIN_ROOM:
            raise ModelError(
                f"The instructions (about {fixed} tokens) and the answer ({answer}) leave no room "
                f"for a page in a context of {context}. If it is larger, set --llm-context."
            )
        return room

    def _split(self, text: str, room: int) -> list[str]:
        most = self._config.llm_max_pieces
        if (pieces := split(text, room, most)) is None:
            raise ModelError(f"The page needs more than {most} pieces (--llm-max-pieces).")
        return pieces


def _load(source: Mapping[str, Any] | None) -> "Schema | None":
    if source is None:
        return None
    from acrawl.llm.schema import Schema

    return Schema(source)


def _halved(text: str, error: TooLong) -> int:
    """The room to try after the server refused the text: a little over half, to make two pieces."""
    if (room := tokens(text) * 3 // 5) < _MIN_ROOM:
        raise ModelError(str(error)) from None
    return room


async def _all(jobs: Iterable[Coroutine[Any, Any, str]]) -> list[str]:
    """Every job's result. The first failure stops the rest, which would only cost tokens."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(job) for job in jobs]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]
