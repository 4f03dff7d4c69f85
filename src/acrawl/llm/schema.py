"""Holding an answer to a JSON Schema."""

import re
from collections.abc import Mapping
from typing import Any

import msgspec

from acrawl.base.errors import OptionError, needs_extra
from acrawl.llm.protocol import ModelError

with needs_extra("llm"):
    import jsonschema
    from jsonschema.protocols import Validator
    from referencing import Registry
    from referencing.exceptions import Unresolvable
    from referencing.jsonschema import specification_with

_FENCE = re.compile(r"^```(?:json)?[ \t]*\n(.*)\n```", re.DOTALL | re.MULTILINE | re.IGNORECASE)


class Schema:
    """A checked schema. A bad one raises `OptionError`."""

    def __init__(self, source: Mapping[str, Any]) -> None:
        self.source = dict(source)
        try:
            self.text = msgspec.json.encode(self.source).decode()
            draft = jsonschema.validators.validator_for(
                self.source, jsonschema.Draft202012Validator
            )
            _check(self.source, draft)
        except jsonschema.SchemaError as error:
            raise OptionError("schema", f"not a JSON Schema: {_fault(error)}") from None
        except (TypeError, AttributeError, ValueError, RecursionError) as error:
            raise OptionError("schema", f"not a JSON Schema: {error}") from None
        # Without a registry of its own, jsonschema downloads what a $ref names.
        self._validator = draft(
            self.source, registry=Registry(), format_checker=draft.FORMAT_CHECKER
        )

    def read(self, answer: str) -> Any:
        """The JSON value that the model wrote. Raises `ModelError` unless it fits."""
        fenced = _FENCE.search(answer)
        try:
            value = msgspec.json.decode(fenced[1] if fenced else answer)
            error = jsonschema.exceptions.best_match(self._validator.iter_errors(value))
        except (ValueError, RecursionError):
            raise ModelError(f"The answer is not JSON: {answer[:100]!r}") from None
        if error:
            raise ModelError(f"The answer does not fit the schema: {_fault(error)}")
        return value


def _fault(error: jsonschema.SchemaError | jsonschema.ValidationError) -> str:
    # The message starts with the value, which may be long, and ends with the rule.
    message = error.message if len(error.message) <= 200 else "..." + error.message[-200:]
    return f"at {error.json_path}, {message}"


def _check(source: dict[str, Any], draft: type[Validator]) -> None:
    """Check the schema and whatever it refers to, which may lie under a key that no draft knows."""
    draft.check_schema(source)
    specification = specification_with(draft.META_SCHEMA["$schema"])
    root = specification.create_resource(source)
    pending = [(root, Registry().resolver_with_root(root))]
    seen = set()
    while pending:
        resource, resolver = pending.pop()
        if isinstance(resource.contents, bool) or id(resource.contents) in seen:
            continue
        seen.add(id(resource.contents))
        pending += [(part, resolver.in_subresource(part)) for part in resource.subresources()]
        for reference in filter(None, map(resource.contents.get, ("$ref", "$dynamicRef"))):
            try:
                target = resolver.lookup(reference)
            except Unresolvable:
                raise ValueError(f"the reference {reference!r} is not in the file itself") from None
            draft.check_schema(target.contents)
            pending.append((specification.create_resource(target.contents), target.resolver))
