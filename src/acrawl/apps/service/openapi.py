"""`/openapi.json`, made from the routes, and so from `Config` and the operator's limits."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from acrawl.apps.service.access import PUBLIC_PATHS
from acrawl.apps.service.replies import Problem
from acrawl.apps.service.routes import Route
from acrawl.base.version import __version__

_REFERENCE = "#/components/schemas/{name}"
_ID = {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}


def document(routes: list[Route], has_token: bool) -> dict[str, Any]:
    kinds = [Problem, *filter(None, (kind for route in routes for kind in route.answers.values()))]
    components = {"schemas": msgspec.json.schema_components(kinds, ref_template=_REFERENCE)[1]}
    paths: dict[str, dict[str, Any]] = {}
    for route in routes:
        operation = _operation(route)
        if has_token and route.path not in PUBLIC_PATHS:
            operation["security"] = [{"token": []}]
            operation["responses"]["401"] = _problem("The token is missing or wrong.")
        paths.setdefault(route.path, {})[route.method.lower()] = operation
    if has_token:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    info = {"title": "acrawl", "version": __version__}
    return {"openapi": "3.1.0", "info": info, "paths": paths, "components": components}


def _operation(route: Route) -> dict[str, Any]:
    answer = {"description": "Done.", "content": _content(route.answers.items())}
    operation: dict[str, Any] = {
        "operationId": _operation_id(route),
        "summary": route.handler.__doc__,
        "parameters": list(_parameters(route)),
        "responses": {
            str(route.status): answer,
            **{str(status): _problem(meaning) for status, meaning in _refusals(route)},
        },
    }
    if route.body:
        content = {"application/json": {"schema": route.body.schema()}}
        operation["requestBody"] = {"required": bool(route.body.required), "content": content}
    return operation


def _operation_id(route: Route) -> str:
    """Firecrawl's crawls and batches share their handlers."""
    group = route.path.split("/")[2] + "_" if route.path.startswith("/v2/") else ""
    return group + route.handler.__name__


def _parameters(route: Route) -> Iterator[dict[str, Any]]:
    if "{id}" in route.path:
        yield _ID
    for name, field in route.query.fields.items():
        yield {"name": name, "in": "query", "description": field.help, "schema": field.schema()}


def _refusals(route: Route) -> Iterator[tuple[int, str]]:
    if route.body or route.query.fields:
        yield 400, "A field is wrong, or over the operator's limit."
    yield 403, "The Host or the Origin is not the service's."
    if "{id}" in route.path:
        yield 404, "There is no such job."
    yield from route.refusals.items()
    if route.body:
        yield 413, "The body is too large."
        yield 415, "The body is not application/json."
        yield 429, "The service is full. Try again later."
        yield 503, "The service lacks something that this needs."
        yield 507, "The service could not write its files."


def _problem(meaning: str) -> dict[str, Any]:
    return {"description": meaning, "content": _content([("application/json", Problem)])}


def _content(answers: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {
        media: {"schema": {"$ref": _REFERENCE.format(name=kind.__name__)}} if kind else {}
        for media, kind in answers
    }
