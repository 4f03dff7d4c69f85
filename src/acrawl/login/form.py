"""Logging in once: finding the form, filling it in, sending it, and judging what comes back."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, NoReturn
from urllib.parse import quote, quote_plus

from acrawl.base import urls
from acrawl.base.errors import LoginError
from acrawl.base.wording import clipped
from acrawl.content.html import login_signs
from acrawl.content.html.decoding import as_utf8
from acrawl.content.html.forms import Form, read_forms
from acrawl.login.requests import Requests
from acrawl.net.messages import REDIRECTS, Response, SiteSession

_REFUSAL = re.compile(
    r"(?:invalid|incorrect|wrong|bad|unknown)\W+(?:\w+\W+){0,3}(?:password|credential|login|user)"
    r"|(?:password|credentials?|log ?in|sign ?in|authentication)\W+(?:\w+\W+){0,5}"
    r"(?:invalid|incorrect|wrong|failed)",
    re.IGNORECASE,
)
_SECOND_FACTOR = re.compile(
    r"(?<![a-z])(?:t?otp|2fa|mfa)|two.?factor|one.?time|verification.?code", re.IGNORECASE
)


class Visit(NamedTuple):
    """Where a request ended, after its redirects."""

    url: str
    response: Response
    was_redirected: bool

    @property
    def body(self) -> bytes:
        return self.response.body or b""

    @property
    def place(self) -> str:
        """The URL for a message. Its query may hold a token."""
        return re.split("[?;]", self.url)[0]

    def forms(self) -> list[Form]:
        return read_forms(self.body, self.response.header("Content-Type"), self.url)

    def lines(self) -> list[str]:
        return login_signs.text_lines(as_utf8(self.body, self.response.header("Content-Type"))[0])


@dataclass(repr=False)
class Login:
    """One attempt, in a session of its own. A refused password is never sent a second time."""

    url: str
    values: Mapping[str, str]
    site: SiteSession
    requests: Requests
    #: The hosts that it has been led through.
    hosts: set[str] = field(default_factory=set)

    async def run(self) -> tuple[Visit, Visit]:
        """The form's page, and the page that the login led to. Raises LoginError."""
        page = await self._visit(self.url)
        form, values = self._choose(page, self.values), self.values
        if not form.passwords and (later := values.keys() - form.types.keys()):
            # The user's name is asked for first, and the password on the next page.
            page = await self._submit(page, form, {n: values[n] for n in values.keys() - later})
            form = self._choose(page, {name: values[name] for name in later})
            values = {n: v for n, v in values.items() if n in later or n in form.blanks}
        self._check_names(page, form, values)
        landing = await self._submit(page, form, values)
        if problem := self._why_refused(page, form, landing):
            self._fail(problem, _reason(page, landing))
        return page, landing

    async def _visit(self, url: str, response: Response | None = None) -> Visit:
        hops = await self.requests.follow(url, self.site, response)
        self.hosts.update(urls.host_of(hop) for hop, _ in hops)
        visit = Visit(*hops[-1], len(hops) > 1)
        if visit.response.status in REDIRECTS:
            self._fail(f"{visit.place} redirects without end, or to no web page.")
        if visit.response.error not in (None, "http") or visit.response.temporary:
            self._fail(f"{visit.place}: {visit.response.detail}")
        return visit

    def _choose(self, page: Visit, values: Mapping[str, str]) -> Form:
        """The form that has most of these fields and leaves the fewest blank: not a sign-up."""
        forms = [form for form in page.forms() if form.passwords or form.types.keys() & values]
        if not forms and page.response.error:
            self._fail(f"{page.place}: {page.response.detail}")
        if not forms:
            self._fail(
                f"{page.place} has no form with a password or with your fields. If a script draws "
                "it, log in with a browser and use --cookie-file."
            )
        return max(
            forms, key=lambda f: (len(f.types.keys() & values), bool(f.passwords), -len(f.blanks))
        )

    def _check_names(self, page: Visit, form: Form, values: Mapping[str, str]) -> None:
        """A name that the form lacks is sent too, as a script might, unless it looks mistyped."""
        blanks = [name for name in form.blanks if name not in values]
        lacks_password = form.passwords and values.keys().isdisjoint(form.passwords)
        if blanks and (lacks_password or values.keys() - form.types.keys()):
            self._fail(
                f"The form on {page.place} asks for {', '.join(form.blanks)}, and --login-field "
                f"does not give {', '.join(blanks)}."
            )

    async def _submit(self, page: Visit, form: Form, values: Mapping[str, str]) -> Visit:
        self._check_page(page)
        if form.method != "POST" or form.action is None:
            self._fail(
                f"The form on {page.place} is sent by a script, or would put the password in a "
                "URL. Log in with a browser and use --cookie-file."
            )
        data, kind = form.filled(values)
        headers = {"Content-Type": kind, "Origin": urls.origin_of(page.url), "Referer": page.url}
        target = form.action
        for _ in range(5):  # 307 and 308 ask for the same form again
            self._check_target(page, target)
            response = await self.requests.fetch(
                target, self.site, method="POST", data=data, headers=headers
            )
            moved = response.location(target) if response.status in (307, 308) else None
            if not (moved and moved.startswith(urls.WEB_SCHEMES)):
                break
            target = moved
        landing = await self._visit(target, response)
        if response.error or landing.response.status == 401:
            self._fail(response.detail or landing.response.detail, _reason(page, landing))
        return landing

    def _check_page(self, page: Visit) -> None:
        """The form must be where the user said: a redirect cannot choose who gets the password."""
        config, host = self.requests.config, urls.host_of(page.url)
        if self.url.startswith("https:") and page.url.startswith("http:"):
            self._fail(f"It leads to {page.place}, which is not encrypted. No password was sent.")
        if host not in (self.site.host, *config.allow_host, *config.header_host):
            # Where there are headers, --header-host would send them there too.
            option = "--allow-host" if config.headers else "--header-host"
            self._fail(
                "It leads to a form on another host, so no password was sent. If you trust that "
                f"host, add {option} {host}."
            )

    def _check_target(self, page: Visit, target: str) -> None:
        own = urls.origin_of(page.url)
        if (origin := urls.origin_of(target)) not in (own, own.replace("http:", "https:", 1)):
            self._fail(
                f"The form on {page.place} would send the password to another origin, {origin}. "
                "It was not sent there."
            )

    def _why_refused(self, page: Visit, form: Form, landing: Visit) -> str | None:
        forms = landing.forms()
        if any(_SECOND_FACTOR.search(name) for other in forms for name in other.blanks):
            return (
                "The site asks for a one-time code. Log in with a browser, and use --cookie-file."
            )
        if login_signs.offers_logout(landing.body) and not login_signs.offers_logout(page.body):
            return None
        asked = set(form.passwords or form.blanks)
        if any(asked.intersection(other.blanks) and len(other.passwords) < 2 for other in forms):
            return "The site showed its form again. Check the name and the password."
        if any(map(_REFUSAL.search, _new_lines(page, landing)[:20])):
            return "The site refused it. Check the name and the password."
        return None if self.site.jar else "The site set no cookie."

    def _fail(self, problem: str | None, reason: str = "") -> NoReturn:
        if reason:
            problem = f"{problem} The page says: {clipped(_without(reason, self.values), 200)}"
        raise LoginError(f"The login at {self.url.partition('?')[0]} failed. {problem}")


def _without(text: str, values: Mapping[str, str]) -> str:
    """A site may quote what it was sent. A very short value is taken out only as a word."""
    for value in sorted(filter(str.strip, values.values()), key=len, reverse=True):
        for spelling in map(re.escape, (" ".join(value.split()), quote(value), quote_plus(value))):
            text = re.sub(spelling if len(value) > 3 else rf"(?<!\w){spelling}(?!\w)", "…", text)
    return text


def _new_lines(before: Visit, after: Visit) -> list[str]:
    known = set(before.lines())
    return [line for line in after.lines() if line not in known]


def _reason(before: Visit, after: Visit) -> str:
    """What the site says that it did not say before, which is its reason if it gives one."""
    lines = [line for line in _new_lines(before, after) if " " in line][:20]
    reasons = list(filter(_REFUSAL.search, lines)) or sorted(lines, key=len, reverse=True)
    return reasons[0] if reasons else ""
