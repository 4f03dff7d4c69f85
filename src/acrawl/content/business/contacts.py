"""How to reach the business: emails, phones, address and social profiles.

A page also names other people's. So outside structured data a contact counts only where sites put
their own (header, footer, home and contact pages), or where it bears the site's name.
"""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.base.errors import needs_extra
from acrawl.content.business.identity import Candidates, Site, alike, letters
from acrawl.content.business.schema import Thing, ancestors, clean
from acrawl.content.business.types import Social
from acrawl.content.html.text import block_text, squeeze

with needs_extra("report"):
    import phonenumbers

#: Of each kind, on one page.
MAX_CONTACTS = 10
#: More links than this in a page's body are a directory of other people.
MAX_IN_BODY = 3
#: Characters of a page that are searched for contacts.
MAX_SEARCHED = 30_000

_OWN_AREAS = """:is(header, footer, address, [role=contentinfo], [role=banner], #footer, #header,
    .footer, .site-footer, .topbar, .top-bar, .contact, #contact, .contact-info,
    [data-elementor-type=footer], [data-elementor-type=header], div[id*=footer i]
    ):not(body, article header, article footer, blockquote *)"""
_CONTACT_PAGE = re.compile(r"/(contact|kontakt|about|impressum|imprint)[^/]{0,12}/?$", re.I)

_EMAIL = re.compile(r"(?<![\w.+-])\w[\w.+-]{0,63}@(?:[a-z0-9-]{1,63}\.){1,5}[a-z]{2,24}\b", re.I)
_NOT_EMAIL = re.compile(
    r"^(you|your\w*|name|user(name)?|email|example|test|(john|jane)\.?doe|no-?reply)@"
    r"|@(your\w*|domain|mysite)\.|\.(png|jpe?g|gif|webp|svg|avif|js|css)$"
)

_PHONE = re.compile(r"(?<![\w.+/-])[+(]{0,2}\d[\d ().\-–/]{6,20}\d(?![\w-])")
_PHONE_CUE = re.compile(
    r"\b(tel|tél|telefon|(tele)?phone|ph|call|mobile|toll.free|[pt] ?:)\W", re.I
)
_FAX_CUE = re.compile(r"(fax|\bf)\W*$", re.IGNORECASE)
_US_FORMAT = re.compile(r"(1[ .-])?(\(\d{3}\) ?|\d{3}[.-])\d{3}[.-]\d{4}")
# Country domains that are sold to everyone say nothing about a number.
_WORLDWIDE = frozenset(("AI", "CC", "CO", "FM", "GG", "IO", "LY", "ME", "SH", "SO", "TO", "TV"))

_US_ADDRESS = r"""\d{1,6}\ (?:[NSEW]\.?\ )?[A-Z0-9][\w.'\ -]{2,40}?
    \b(?:St|Street|Ave|Avenue|Rd|Road|Blvd|Boulevard|Dr|Drive|Way|Ln|Lane|Pkwy|Parkway|Hwy|Highway
    |Ct|Court|Pl|Place|Plaza|Circle|Square|Broadway)\b[\w.,#\ -]{2,60}?,?\ [A-Z]{2},?
    \ (?:\d{5}(?:-\d{4})?|[A-Z]\d[A-Z]\ ?\d[A-Z]\d)\b"""
_UK_ADDRESS = r"""\d{1,4}(?:-\d{1,4})?[A-Za-z]?,?\ [A-Z][\w'\ ]{2,30}?
    \b(?:St|Street|Road|Rd|Lane|Avenue|Way|Place|Square|Close|Drive)\b[A-Za-z.,\ -]{2,60}?
    \ [A-Z]{1,2}\d[A-Z\d]?\ \d[A-Z]{2}\b"""
_ADDRESS = re.compile(
    rf"(?<![\w-])(?!20\d\d\ [A-Z]\w+\ \w+\ \w)(?:{_US_ADDRESS}|{_UK_ADDRESS})", re.X
)
_POSTCODE = re.compile(r"\b(\d{4,6}|[A-Z]{1,2}\d[A-Z\d]? ?\d[A-Z][A-Z\d])\b")
_ADDRESS_PARTS = ("streetAddress", "addressLocality", "addressRegion", "postalCode")
_OG_ADDRESS_PARTS = ("street_address", "locality", "region", "postal_code", "country_name")

_HANDLE = r"[\w.%-]{2,100}"
#: Each network's host, name, and the paths that are profiles.
_NETWORKS = {
    "facebook.com": ("facebook", rf"(?:(?:pages|people|p|groups)/(?:{_HANDLE}/)?)?{_HANDLE}"),
    "instagram.com": ("instagram", _HANDLE),
    "x.com": ("x", r"@?\w{2,15}"),
    "linkedin.com": ("linkedin", rf"(?:company|school|showcase|in)/{_HANDLE}"),
    "youtube.com": ("youtube", rf"(?:@|c/|channel/|user/)?{_HANDLE}"),
    "tiktok.com": ("tiktok", "@" + _HANDLE),
    "pinterest.com": ("pinterest", _HANDLE),
    "github.com": ("github", _HANDLE),
    "threads.net": ("threads", "@" + _HANDLE),
    "threads.com": ("threads", "@" + _HANDLE),
    "bsky.app": ("bluesky", "profile/" + _HANDLE),
    "t.me": ("telegram", _HANDLE),
    "vimeo.com": ("vimeo", r"[a-z][\w-]+"),
}
_SOCIAL_URL = re.compile(
    r"https?://(?:(?:www|m|web|mobile|[a-z]{2}(?:-[a-z]{2})?)\.)?([a-z.]+)/([^?#]+?)"
    r"(?:/(?:about|videos|featured|posts|mycompany))?/*(?:[?#].*)?"
)
# The networks' own pages, and the profiles that site builders leave in their templates.
_NOT_PROFILES = re.compile(
    r"sharer?|intent|home|login|search|watch|playlist|embed|results|explore|hashtag|privacy|policy"
    r"|features|security|pricing"
    r"|help|about|legal|tr|.*\.php|wix|wixstudio|shopify|squarespace|wordpress(dotcom|com)?|webflow",
    re.IGNORECASE,
)


class Contacts:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.tree = site.doc.tree
        self.is_own_page = site.is_home or bool(_CONTACT_PAGE.search(site.path))
        self.areas = {node.mem_id: node for node in self.tree.css(_OWN_AREAS)[:200]}
        self.points = [p for o in site.owners for p in (o, *o.things("contactPoint"))]

    def _in_area(self, node: LexborNode) -> bool:
        return any(up.mem_id in self.areas for up in ancestors(node))

    @cached_property
    def text(self) -> str:
        """The text in which a contact is the site's own."""
        text = block_text(node for node in self.areas.values() if not self._in_area(node))
        return (text + "\n" + self.site.doc.text * self.is_own_page)[:MAX_SEARCHED]

    def _links(self, scheme: str) -> Iterator[tuple[str, LexborNode, bool]]:
        """Each link's target, its element, and whether it stands where the site's own do."""
        for node in self.tree.css(f'a[href^="{scheme}" i]')[:200]:
            target = unquote((node.attrs["href"] or "")[len(scheme) : 200]).partition("?")[0]
            yield target.strip("/ "), node, self.is_own_page or self._in_area(node)

    def emails(self) -> list[str]:
        links = list(self._links("mailto:"))
        stated = [text for point in self.points for text in point.texts("email")]
        found = _emails_in([*stated, *(target for target, _, is_own in links if is_own)])
        elsewhere = _emails_in(target for target, _, _ in links)
        for email in self._written_emails():
            (found if email in self.text.lower() else elsewhere).append(email)
        label = letters(self.site.label)
        named = [email for email in elsewhere if label and label in letters(email)]
        return list(dict.fromkeys(found + _unless_directory(named)))[:MAX_CONTACTS]

    def _written_emails(self) -> list[str]:
        visible, body = self.site.doc.text.lower(), self.tree.body
        if body is None or "@" not in visible:
            return []
        # Visible text runs neighbouring links together, which would make up an address.
        pieces = (node.text_content or "" for node in body.traverse(include_text=True))
        emails = list(dict.fromkeys(_emails_in(piece[:MAX_SEARCHED] for piece in pieces)))
        return [email for email in emails[:50] if email in visible]

    def phones(self) -> list[str]:
        stated = [text for point in self.points for text in point.texts("telephone")]
        found: dict[str, str] = {}
        for text in (*stated, *self._linked_phones(), *self._phones_in_text()):
            if phone := _phone(text, self._region):
                key = phone_key(phone)
                found[key] = max(found.get(key, phone), phone, key=phone_detail)
        return list(found.values())[:MAX_CONTACTS]

    def _linked_phones(self) -> list[str]:
        own: list[str] = []
        elsewhere: list[str] = []
        for target, node, is_own in self._links("tel:"):
            shown = _PHONE.search(node.text()[:100])
            if shown and "+" not in target and phone_key(shown[0]) == phone_key(target):
                target = shown[0]  # the same number, set out for people
            (own if is_own else elsewhere).append(target)
        return own + _unless_directory(elsewhere)

    def _phones_in_text(self) -> Iterator[str]:
        for match in list(_PHONE.finditer(self.text))[:50]:
            before, text = self.text[max(match.start() - 30, 0) : match.start()], match[0]
            if _FAX_CUE.search(before):
                continue
            if _is_valid(text, "US" if _US_FORMAT.fullmatch(text) else None) or (
                _PHONE_CUE.search(re.split(r"\d", before)[-1])
                and _is_valid(text, self._region or self._language_region)
            ):
                yield text

    @cached_property
    def _region(self) -> str | None:
        """The country of numbers that name none, where it is known and not merely likely."""
        addresses = [a for owner in self.site.owners for a in owner.things("address")]
        domain = self.site.host.rpartition(".")[2].upper().replace("UK", "GB")
        codes = [(a.text("addressCountry") or "").upper() for a in addresses]
        codes += [] if domain in _WORLDWIDE else [domain]
        return next((code for code in codes if code in phonenumbers.SUPPORTED_REGIONS), None)

    @cached_property
    def _language_region(self) -> str:
        root = self.tree.root
        code = ((root and root.attrs.get("lang")) or "")[-2:].upper()
        return code if code in phonenumbers.SUPPORTED_REGIONS else "US"

    def addresses(self) -> Candidates:
        for owner in self.site.owners:
            yield _stated_address(owner), owner.source
        parts = [self.site.doc.meta.get(f"business:contact_data:{p}") for p in _OG_ADDRESS_PARTS]
        yield (parts[0] and clean(", ".join(filter(None, parts)))) or None, "open-graph"
        # Of several, none is known to be the business's own.
        written = {squeeze(a) for a in _ADDRESS.findall(_joined(self.text.split("\n")))}
        if len({address[-5:] for address in written}) == 1:
            yield min(written), "page"
        elif not written and len(marked := self.tree.css("address")) == 1:
            yield _marked_address(marked[0]), "page"

    def social(self, name: str | None) -> list[Social]:
        stated = [url for owner in self.site.owners for url in owner.texts("sameAs")]
        found = [profile for url in stated if (profile := _profile(url))]
        for node in self.tree.css(_SOCIAL_LINKS)[:200]:
            profile = _profile(self.site.doc.resolve(node.attrs["href"]) or "")
            if profile and self._is_own_profile(node, profile["url"].rpartition("/")[2], name):
                found.append(profile)
        return list({p["url"].lower(): p for p in found}.values())[: 2 * MAX_CONTACTS]

    def _is_own_profile(self, link: LexborNode, handle: str, name: str | None) -> bool:
        names = (self.site.label, name or "")
        if letters(handle) in map(letters, names):
            return True
        is_named = any(alike(handle, known) for known in names)
        if "/in/" in (link.attrs["href"] or ""):  # staff have these too
            return is_named or any(up.tag == "footer" for up in ancestors(link))
        return self._in_area(link) or (_is_icon(link) and (is_named or self.is_own_page))


_SOCIAL_LINKS = ":is({})".format(
    ", ".join(f'a[href*="{host}/"]' for host in (*_NETWORKS, "twitter.com"))
)


def _unless_directory(contacts: list[str]) -> list[str]:
    return contacts if len(set(contacts)) <= MAX_IN_BODY else []


def _is_icon(link: LexborNode) -> bool:
    """Whether a link shows no more than an icon or the network's name."""
    return len(link.text().split()) <= 1


def _emails_in(texts: Iterable[str]) -> list[str]:
    found = (email.lower() for text in texts if "@" in text for email in _EMAIL.findall(text))
    return [email for email in found if not _NOT_EMAIL.search(email)]


def _parsed(text: str, region: str | None) -> phonenumbers.PhoneNumber | None:
    try:
        return phonenumbers.parse(text, region)
    except phonenumbers.NumberParseException:
        return None


def _is_valid(text: str, region: str | None) -> bool:
    number = _parsed(text, region)
    return number is not None and phonenumbers.is_valid_number(number)


def _phone(text: str, region: str | None) -> str | None:
    """E.164 where the country is known, and otherwise the number as written."""
    number = _parsed(text, region)
    if number and phonenumbers.is_valid_number(number):
        return phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    digits = re.sub(r"\D", "", text)
    is_made_up = len(set(digits)) < 3 or "123456789" in digits
    if is_made_up or not 7 <= len(digits) <= 15 or not _PHONE.fullmatch(text):
        return None
    if number and text.startswith("+") and phonenumbers.is_possible_number(number):
        return "+" + digits
    return text.removeprefix("+")  # what follows is no country's number


def phone_key(phone: str) -> str:
    """The same for a number with and without its country code."""
    return re.sub(r"\D", "", phone)[-8:]


def phone_detail(phone: str) -> tuple[bool, int, str]:
    """Greatest for the spelling of a number that says most."""
    return phone.startswith("+"), len(phone), phone


def _joined(lines: Iterable[str]) -> str:
    return ", ".join(line.strip(", ") for line in lines)


def _stated_address(owner: Thing) -> str | None:
    for address in owner.things("address")[:1]:
        if street := address.text("streetAddress"):
            rest = map(address.text, (*_ADDRESS_PARTS[1:], "addressCountry"))
            tail = street.partition(",")[2]  # some put the whole address in the street
            return _joined([street, *dict.fromkeys(p for p in rest if p and p not in tail)])
        return None
    text = owner.text("address")
    return text if text and re.search(r"\d", text) else None


def _marked_address(node: LexborNode) -> str | None:
    """`<address>` holds any way to get in touch, so only a postcode makes it a postal one."""
    lines = block_text([node]).split("\n")[:8]
    text = _joined(x for x in lines if not re.search(r"@|©|\d[\d ().-]{8}\d|:$|\.\w+/", x[:200]))
    is_postal = "," in text and len(text) < 160 and _POSTCODE.search(text)
    return text if is_postal and len(re.findall(r"\d+", text)) > 1 else None


def _profile(url: str) -> Social | None:
    parts = _SOCIAL_URL.fullmatch((urls.normalize(url) or "")[:300])
    if parts is None:
        return None
    host, path = parts[1].replace("twitter.com", "x.com"), parts[2]
    network, shape = _NETWORKS.get(host, ("", ""))
    if not re.fullmatch(shape, path) or _NOT_PROFILES.fullmatch(re.split("[/@]", path)[-1]):
        return None
    return Social(network=network, url=f"https://{host}/{path}")
