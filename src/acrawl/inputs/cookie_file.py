"""Reading the cookies that curl, wget or a browser's extension saved."""

import math
import re
from pathlib import Path

import msgspec

from acrawl.base.errors import OptionError
from acrawl.base.files import reading
from acrawl.inputs.delimited import decoded
from acrawl.net.cookies import Cookie

# Tabs become spaces when the file is pasted. An empty last field loses its tab.
_GAP = r"(?:\t| ++)"
_LINE = re.compile(
    rf"^[ \t]*+(?P<http_only>#HttpOnly_)?(?P<domain>[^\s#]++){_GAP}(?P<subdomains>TRUE|FALSE){_GAP}"
    rf"(?P<path>[^\t\n]*?){_GAP}(?P<secure>TRUE|FALSE){_GAP}(?P<expires>-?\d++(?:\.\d++)?|){_GAP}"
    rf"(?P<name>[^\t\n]*+(?=\t)|\S++)(?:{_GAP}(?P<value>[^\t\n]*+))?[ \t]*+$",
    re.IGNORECASE | re.MULTILINE,
)
_HEADING = re.compile(r"\s*+# *(?:Netscape )?HTTP Cookie File", re.IGNORECASE)


class _Exported(msgspec.Struct, rename="camel"):
    """A cookie as the extensions, Playwright and Selenium write it."""

    name: str
    value: str
    domain: str
    path: str = "/"
    secure: bool = False
    http_only: bool = False
    host_only: bool | None = None
    expiration_date: float | None = None
    expires: float | None = None
    expiry: float | None = None


class _State(msgspec.Struct):
    cookies: list[_Exported]


def is_cookie_file(start: str) -> bool:
    """Whether a file that starts with this text holds cookies."""
    first = start[:4096].replace("\r", "")
    if first.lstrip().startswith(("[", "{")):
        return all(f'"{key}"' in first for key in ("domain", "name", "value", "path"))
    return bool(_HEADING.match(first) or _LINE.search(first))


def read_cookies(path: Path) -> list[Cookie]:
    """No message quotes the file, since any of its lines may hold a secret."""
    with reading(path) as file:
        text = decoded(file.read(), str(path))[1].replace("\ufeff", "")
    is_json = text.lstrip().startswith(("[", "{"))
    cookies = _from_json(text, path) if is_json else _from_lines(text, path)
    if not cookies:
        raise OptionError("cookie_file", f"there are no cookies in {path}")
    return [cookie for cookie in cookies if cookie.is_sendable]


def _from_lines(text: str, path: Path) -> list[Cookie]:
    cookies = []
    for number, line in enumerate(re.split(r"\r*\n|\r", text), 1):
        if found := _LINE.fullmatch(line):
            cookies.append(_cookie(_exported(found)))
        elif line.strip()[:1] not in ("", "#") or line.startswith("#HttpOnly_"):
            raise OptionError(
                "cookie_file",
                f"line {number:,} of {path} is not a cookie. Each has 7 fields between tabs: "
                "domain, TRUE or FALSE, path, TRUE or FALSE, expiry, name and value",
            )
    return cookies


def _exported(found: re.Match[str]) -> _Exported:
    return _Exported(
        found["name"].strip(),
        (found["value"] or "").strip(),
        found["domain"],
        found["path"],
        secure=found["secure"].upper() == "TRUE",
        http_only=bool(found["http_only"]),
        host_only=found["subdomains"].upper() == "FALSE",
        expires=float(found["expires"] or 0),
    )


def _from_json(text: str, path: Path) -> list[Cookie]:
    try:
        found = msgspec.json.decode(text, type=list[_Exported] | _State)
    except msgspec.DecodeError as error:
        raise OptionError("cookie_file", f"{path} is not a list of cookies: {error}") from None
    return list(map(_cookie, found if isinstance(found, list) else found.cookies))


def _cookie(saved: _Exported) -> Cookie:
    end = saved.expiration_date or saved.expires or saved.expiry or 0
    return Cookie(
        saved.name,
        saved.value,
        _domain(saved.domain),
        saved.path if saved.path.startswith("/") else "/",
        host_only=not saved.domain.startswith(".") if saved.host_only is None else saved.host_only,
        secure=saved.secure,
        http_only=saved.http_only,
        expires=end if end > 0 else math.inf,
        is_secret=True,
    )


def _domain(text: str) -> str:
    """As a URL spells it. wget adds the port, and curl leaves the brackets off an IPv6 address."""
    name = text.removeprefix(".").lower()
    if name.count(":") > 1 and not name.startswith("["):
        return f"[{name}]"
    return re.sub(r":\d+$", "", name)
