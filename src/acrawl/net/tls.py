"""TLS that accepts what browsers accept, and the same on every version of Python."""

import re
import ssl
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from acrawl.base.errors import OptionError
from acrawl.net.timing import TimedSSLObject

#: Python's choice, and after it the older suites that browsers still offer.
_CIPHERS = "@SECLEVEL=2:ECDHE+AESGCM:ECDHE+CHACHA20:ECDHE+AES:DHE+AES:RSA+AES:!aNULL:!aDSS:!AESCCM"
#: Allows a server without secure renegotiation. Python names it from 3.12 on.
_OP_LEGACY_SERVER_CONNECT = 0x4
#: In DER: the object identifier of "CA Issuers", and then a URL with its length.
_ISSUER_URL = re.compile(rb"\x2b\x06\x01\x05\x05\x07\x30\x02\x86\x81?(.)(?=http://)", re.DOTALL)
#: In DER: the start of an X.509 v3 certificate, with its length.
_CERTIFICATE = re.compile(rb"\x30\x82(..)\x30(?:\x81.|\x82..)\xa0\x03\x02\x01\x02", re.DOTALL)
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[\w+/=\s]+-----END CERTIFICATE-----")
_MAX_PER_FILE = 10


def _new_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers(_CIPHERS)
    context.set_alpn_protocols(["http/1.1"])
    context.sslobject_class = TimedSSLObject
    context.options |= _OP_LEGACY_SERVER_CONNECT
    return context


@lru_cache(maxsize=1)
def unverified() -> ssl.SSLContext:
    context = _new_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers(_CIPHERS.replace("SECLEVEL=2", "SECLEVEL=1"))
    return context


@lru_cache(maxsize=64)
def verifying(ca_file: Path | None, intermediates: bytes = b"") -> ssl.SSLContext:
    """Trusts the system's authorities and those of `ca_file`."""
    context = _new_context()
    context.load_default_certs()
    if ca_file:
        _load(context, ca_file)
    if intermediates:
        # They only complete a chain, since without the flag below a chain must end in a root.
        context.load_verify_locations(cadata=intermediates)
    else:
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def _load(context: ssl.SSLContext, ca_file: Path) -> None:
    try:
        context.load_verify_locations(ca_file)
    except OSError as error:
        problem = (
            "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        )
        raise OptionError("ca_file", f"cannot read {ca_file}: {problem}") from None


def issuer_url(certificate: bytes) -> str | None:
    """Where a DER certificate says that its issuer's can be had."""
    found = _ISSUER_URL.search(certificate)
    return found and certificate[found.end() :][: ord(found[1])].decode("ascii", "replace")


def intermediates_in(file: bytes) -> list[bytes]:
    """The CA certificates in a DER, PKCS #7 or PEM file, less any that could pass for a root."""
    store = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    ders = [file[m.start() : m.end(1) + int.from_bytes(m[1])] for m in _CERTIFICATE.finditer(file)]
    pems = [text.decode() for text in _PEM.findall(file)]
    for certificate in (ders or pems)[:_MAX_PER_FILE]:
        with suppress(ssl.SSLError):
            store.load_verify_locations(cadata=certificate)
    try:
        pairs = zip(store.get_ca_certs(binary_form=True), store.get_ca_certs(), strict=True)
    except (ssl.SSLError, ValueError):
        return []
    return [
        der for der, fields in pairs if _letters(fields["subject"]) != _letters(fields["issuer"])
    ]


def _letters(name: Any) -> list[str]:
    """Equal for all names that OpenSSL takes for one: it ignores case, spaces and some order."""
    return sorted(c for part in name for _, text in part for c in "".join(text.split()).casefold())
