"""The fields of a JSON request: one definition both checks them and gives their schema."""

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Any

import msgspec
from msgspec import Meta

from acrawl.base import urls
from acrawl.base.config import OPTIONS
from acrawl.base.errors import OptionError
from acrawl.base.wording import clipped

#: A request may set these where the operator has named a model.
MODEL_OPTIONS = ("prompt", "schema")

_Address = Annotated[str, Meta(min_length=1, max_length=8192)]


@dataclass(frozen=True)
class Field:
    type: Any
    help: str
    required: bool = False
    #: JSON Schema keywords that the type does not give.
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def schema(self) -> dict[str, Any]:
        return {**msgspec.json.schema(self.type), "description": self.help, **self.keywords}

    @cached_property
    def is_text(self) -> bool:
        return self.schema().get("type") == "string"


URL = Field(_Address, "An http or https URL.", required=True)
SEEDS = Field(Annotated[list[_Address], Meta(min_length=1)], "The URLs to start from.", True)


@dataclass(frozen=True)
class Form:
    fields: Mapping[str, Field]

    @cached_property
    def required(self) -> list[str]:
        return [name for name, field in self.fields.items() if field.required]

    def schema(self) -> dict[str, Any]:
        return {
            "type": "object",
            "properties": {name: field.schema() for name, field in self.fields.items()},
            "required": self.required,
            "additionalProperties": False,
        }

    def optional(self, names: Iterable[str]) -> "Form":
        """A form of those of these fields that this one has, with none required."""
        chosen = (name for name in names if name in self.fields)
        return Form({name: replace(self.fields[name], required=False) for name in chosen})

    @cached_property
    def defaults(self) -> dict[str, Any]:
        keywords = {name: field.keywords for name, field in self.fields.items()}
        return {name: words["default"] for name, words in keywords.items() if "default" in words}

    def read(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The fields that have a value. Raises `OptionError` for the first that is wrong."""
        values = {name: self._value(name, value) for name, value in given.items()}
        for name in self.required:
            if name not in values:
                raise OptionError(name, "this field is required")
        return {name: value for name, value in values.items() if value is not None}

    def _value(self, name: str, value: Any) -> Any:
        if name not in self.fields:
            raise OptionError(clipped(name, 100), self._why_not(name))
        try:
            value = msgspec.convert(value, self.fields[name].type)
        except msgspec.ValidationError as error:
            problem = clipped(str(error).replace("`", "").replace(" - at $", f" at {name}"), 300)
            raise OptionError(name, problem[0].lower() + problem[1:]) from None
        if self.fields[name].type in (URL.type, SEEDS.type):
            _check_some_url(name, [value] if isinstance(value, str) else value)
        return value

    def _why_not(self, name: str) -> str:
        if name in MODEL_OPTIONS:
            return "this server was started without --model"
        if name in OPTIONS:
            return "this request cannot set it"
        near = difflib.get_close_matches(name[:100], self.fields, 1)
        return "there is no such field" + (f"; did you mean {near[0]}?" if near else "")


def _check_some_url(name: str, seeds: list[str]) -> None:
    """Among good seeds a bad one gets a line of its own. Without any, there is nothing to do."""
    if not any(map(urls.seed_url, seeds)):
        raise OptionError(name, "expected an http or https URL")


def in_json_terms(text: str) -> str:
    """A message of the command's, with `max_pages` for `--max-pages`."""
    return re.sub(r"(?<!\S)--([a-z-]+)", lambda flag: flag[1].replace("-", "_"), text)
