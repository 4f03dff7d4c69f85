"""What an exception from the network means, in the record's terms."""

import errno
import os
import socket
import ssl

import aiohttp
from msgspec.structs import replace

from acrawl.base import urls
from acrawl.base.page import Error
from acrawl.net.aiohttp_private import HttpProcessingError
from acrawl.net.bodies import BrokenBodyError
from acrawl.net.connector import BlockedAddressError, Exchange, TargetDNSError
from acrawl.net.messages import Response
from acrawl.net.protocol import OutOfStepError
from acrawl.net.proxies import SocksError

#: All that a request can raise. `ValueError` covers names that DNS cannot encode.
FAULTS = (aiohttp.ClientError, HttpProcessingError, OSError, ValueError)

# c-ares: ENODATA, ENOTFOUND, EBADNAME.
_NO_SUCH_NAME = (1, 4, 8)
# OpenSSL: unable to get the issuer's certificate, or the local issuer's.
_NO_ISSUER = (2, 20)


def explained(fault: Exception, exchange: Exchange, response: Response, timeout: float) -> Response:
    """The response with its error. No message quotes a request, which may hold a secret."""
    temporary = untrusted = lacks_issuer = stale = False
    unreachable = not exchange.connected and response.status is None
    cause = getattr(fault, "os_error", fault)
    name = exchange.request.target.split("/", 3)[2]
    place = "the proxy" if isinstance(fault, aiohttp.ClientProxyConnectionError) else name
    error: Error
    # The session wraps a refusal that comes from outside its dialling.
    if isinstance(cause, BlockedAddressError) or isinstance(fault.__cause__, BlockedAddressError):
        error, detail = (
            "blocked_address",
            f"{name} is a private address, which is not allowed here.",
        )
    elif isinstance(fault, TimeoutError):
        stage = "connect to" if unreachable else "get a whole answer from"
        error, detail = "timeout", f"Could not {stage} {name} within {timeout:g} s."
        temporary = True
    elif isinstance(fault, OutOfStepError):
        error, detail = "protocol", f"{name} sent more than it was asked for."
        temporary = stale = True
    elif response.status is not None:
        why = fault if isinstance(fault, BrokenBodyError) else "it broke off before its end"
        error, detail = "body", f"The body is incomplete: {why}."
        temporary = True
    elif isinstance(fault, aiohttp.ClientConnectorDNSError | UnicodeError):
        temporary = _is_temporary_dns(cause)
        name = urls.name_of(exchange.request.target)
        name = "the proxy" if exchange.proxy and not isinstance(fault, TargetDNSError) else name
        detail = f"DNS gave no answer for {name}." if temporary else f"No host is named {name}."
        error = "dns"
    elif isinstance(fault, ssl.SSLCertVerificationError):
        verdict = getattr(fault, "certificate_error", fault)
        why = getattr(verdict, "verify_message", "not valid")
        error, detail = "tls", f"The certificate of {name} is not trusted: {why.rstrip('.')}."
        untrusted, lacks_issuer = True, getattr(verdict, "verify_code", None) in _NO_ISSUER
    elif isinstance(cause, ssl.SSLError):
        why = (getattr(cause, "reason", None) or "handshake failed").replace("_", " ").lower()
        error, detail = "tls", f"No TLS connection with {name}: {why}."
        temporary = exchange.connected
    elif isinstance(fault.__cause__, SocksError):
        error, detail, temporary = "connect", str(fault.__cause__), True
    elif isinstance(fault, aiohttp.ClientHttpProxyError):
        error, detail = "connect", f"The proxy answered {fault.status} when asked for {name}."
        temporary = fault.status >= 500
    elif isinstance(fault, aiohttp.ClientResponseError | HttpProcessingError):
        error, detail = "protocol", f"{name} did not answer in valid HTTP."
    elif isinstance(fault, ValueError):
        error, detail = "invalid_url", "This URL cannot be sent in a request."
    else:
        error, detail = "connect", _connection_fault(cause, place, exchange.connected)
        temporary = True
        stale = exchange.connected and not exchange.dialled
    flags = {"temporary": temporary, "untrusted": untrusted, "stale": stale}
    flags["lacks_issuer"] = lacks_issuer
    return replace(response, error=error, detail=detail, unreachable=unreachable, **flags)


def _is_temporary_dns(cause: BaseException) -> bool:
    if isinstance(cause, socket.gaierror):
        return cause.errno == socket.EAI_AGAIN
    code = cause.__cause__.args[0] if cause.__cause__ and cause.__cause__.args else None
    return not isinstance(cause, UnicodeError) and code not in _NO_SUCH_NAME


def _connection_fault(cause: BaseException, place: str, connected: bool) -> str:
    if connected:
        return f"{place} closed the connection without an answer."
    number = getattr(cause, "errno", None) or 0
    why = os.strerror(number).lower() if number in errno.errorcode else "no address answered"
    return f"Could not connect to {place}: {why}."
