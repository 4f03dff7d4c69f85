"""JSON in and out. Every error is `{"error", "field"}`, and under `/v2/` also has `success`."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from acrawl.apps.remote import Field, Form
from acrawl.base.errors import InputError, OptionError, OutputError

MAX_BODY = 4 * 2**20
LATER = {"Retry-After": "1"}

log = logging.getLogger("acrawl.service")


class Problem(msgspec.Struct):
    """What was wrong, and the field that it was wrong with if there is one."""

    error: str
    field: str | None = None


class RefusalError(Exception):
    def __init__(self, status: int, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.headers = headers


def reply(value: Any, status: int = 200, headers: Mapping[str, str] | None = None) -> web.Response:
    body = msgspec.json.encode(value) + b"\n"
    return web.Response(body=body, status=status, headers=headers, content_type="application/json")


def public_url(request: web.Request) -> str:
    """The request's URL as its client knows it, without the query."""
    is_behind_tls = request.headers.get("X-Forwarded-Proto", "").startswith("https")
    return f"{'https' if is_behind_tls else 'http'}://{request.host}{request.path}"


@web.middleware
async def errors_as_json(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Exception as error:
        if request.writer.output_size:  # only a broken connection can tell the client now
            raise
        refusal = _refusal(request, error)
        problem = Problem(str(refusal), error.option if isinstance(error, OptionError) else None)
        flag = {"success": False} if request.path.startswith("/v2/") else {}
        return reply(flag | msgspec.structs.asdict(problem), refusal.status, refusal.headers)


def _refusal(request: web.Request, error: Exception) -> RefusalError:
    match error:
        case RefusalError():
            return error
        case OptionError():
            return RefusalError(400, str(error))
        case InputError():  # the operator's to mend, such as a missing browser
            return RefusalError(503, str(error))
        case OutputError():
            return RefusalError(507, str(error))
        case web.HTTPError():
            allowed = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
            return RefusalError(error.status, f"{error.reason}. See /openapi.json.", allowed)
    log.exception("%s %s met a fault in acrawl.", request.method, request.path)
    return RefusalError(500, "The request met a fault in acrawl. The service's log has it.")


async def read_body(request: web.Request, form: Form) -> dict[str, Any]:
    if not request.can_read_body and not form.required:
        return {}
    if request.content_type != "application/json":
        raise RefusalError(415, "Send JSON, with Content-Type: application/json.")
    try:
        given = msgspec.json.decode(await request.read(), type=dict[str, Any])
    except web.HTTPRequestEntityTooLarge:
        raise RefusalError(413, f"The body is over {MAX_BODY // 2**20} MiB.") from None
    except (msgspec.DecodeError, UnicodeError, RecursionError, web.RequestPayloadError) as error:
        raise RefusalError(400, f"The body is not a JSON object: {error}") from None
    return form.read(given)


def read_query(request: web.Request, form: Form) -> dict[str, Any]:
    """The parameters, with the defaults of those that are missing."""
    given = {
        name: _parsed(request.query.getall(name), form.fields.get(name))
        for name in request.query
        if name != "key"
    }
    return form.defaults | form.read(given)


def _parsed(texts: list[str], field: Field | None) -> Any:
    if len(texts) > 1:
        return texts
    data = texts[0].encode(errors="replace")
    if field and not field.is_text:
        with suppress(msgspec.DecodeError, UnicodeError):
            return msgspec.json.decode(data, type=int | bool)
    return data.decode()
