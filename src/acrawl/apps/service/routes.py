"""A route, with all that `/openapi.json` says of it. A handler's docstring is its description."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Any

from aiohttp.typedefs import Handler
from msgspec import Meta

from acrawl.apps.remote import Field, Form


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    handler: Handler
    #: The media types of its answer, each with the type of its JSON if that is known.
    answers: Mapping[str, Any]
    status: int = 200
    query: Form = field(default_factory=lambda: Form({}))
    body: Form | None = None
    #: The statuses of errors that are particular to it, with their meanings.
    refusals: Mapping[int, str] = field(default_factory=dict)


def json_of(kind: Any) -> dict[str, Any]:
    return {"application/json": kind}


def offset_field(help: str) -> Field:
    return Field(Annotated[int, Meta(ge=0, le=2**53)], help, keywords={"default": 0})


def limit_field(default: int, most: int) -> Field:
    kind = Annotated[int, Meta(ge=1, le=most)]
    return Field(kind, "At most so many.", keywords={"default": default})
