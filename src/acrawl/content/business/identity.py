"""Whose site this is: name, tagline and type."""

import re
from collections.abc import Iterator
from functools import cached_property

from acrawl.base import urls
from acrawl.content.business.schema import Thing, clean, text_of, things_in
from acrawl.content.business.types import Source
from acrawl.content.html.document import Document

#: Values in order of trust, of which the first that is not None counts.
Candidates = Iterator[tuple[str | None, Source]]

# schema.org's Organization and its kinds.
_ORGANIZATION = re.compile(
    r"""\w*(Organization|Business|Store|Shop|Agency|Agent|Contractor|Clinic|Salon|School|Dealer
    |Repair|Rental|Club|Office|Restaurant|Establishment|Company|Station|Center|Group|Team)
    |(Professional|Legal|Financial|Accounting|Emergency)Service|Corporation|NGO|Airline|Consortium
    |CollegeOrUniversity|Preschool|Library|Hospital|Dentist|Physician|Pharmacy|Optician|Attorney
    |VeterinaryCare|Notary|Bakery|BarOrPub|Brewery|Winery|Distillery|Hotel|Motel|Hostel|Resort
    |BedAndBreakfast|Campground|Electrician|Plumber|Locksmith|HousePainter|Florist|DaySpa
    |ExerciseGym|ChildCare|BankOrCreditUnion|AutoWash|SelfStorage|TattooParlor|ArtGallery
    |DryCleaningOrLaundry|AnimalShelter|GolfCourse|MovieTheater|Physiotherapy|Casino""",
    re.VERBOSE,
)
_NOT_ORGANIZATIONS = frozenset(("ProductGroup", "MusicGroup", "PostOffice"))
# A brand, an employer or an entry in a list is someone else.
_OWNER_ROLES = frozenset(("", "publisher", "provider", "mainEntity", "copyrightHolder"))
_TITLE_BREAK = re.compile(r"\s+[-–—:/·•»]+\s+|\s*\|\s*|:\s+")
_HOME = re.compile(r"/([a-z]{2}([-_][a-z]{2})?/?)?((index|home|default)(\.\w+)?)?", re.IGNORECASE)
_COPYRIGHT = re.compile(r"(?:©|copyright).{0,100}", re.IGNORECASE)
_FILLER = re.compile(
    r"home( ?page)?|welcome( to.*)?|index|blog|shop|my (site|store|blog|website)|default.*"
    r"|official (web)?site|just another wordpress.*|my wordpress blog|https?://.*|@.*",
    re.IGNORECASE,
)


def letters(text: str) -> str:
    """What is left to compare of a name once case, spaces and punctuation are gone."""
    return re.sub(r"[\W_]+", "", text.lower().replace("&", "and"))


def alike(one: str, other: str) -> bool:
    """Whether one name holds the other."""
    short, long = sorted((letters(one), letters(other)), key=len)
    return short in long if len(short) > 3 else len(short) > 1 and long.startswith(short)


class Site:
    """What one page says about its site."""

    def __init__(self, doc: Document) -> None:
        self.doc = doc
        self.things = things_in(doc)
        url = urls.normalize(doc.url)  # HTML may be parsed with no address
        self.path = urls.path_of(url).partition("?")[0] if url else ""
        self.host = urls.host_of(url).partition(":")[0] if url else ""
        self.is_home = bool(_HOME.fullmatch(self.path)) and "?" not in doc.url

    @cached_property
    def label(self) -> str:
        """The telling part of the host name: `acme` of `shop.acme.co.uk`."""
        labels = self.host.split(".")[:-1]
        if len(labels) > 1 and labels[-1] in ("co", "com", "org", "net", "ac", "gov", "edu"):
            labels.pop()
        return labels[-1] if labels and not labels[-1].isdigit() else ""

    @cached_property
    def owners(self) -> list[Thing]:
        """The descriptions of the organisation behind the site."""
        found = [t for t in self.things if t.role in _OWNER_ROLES and organization_types(t)]
        if own := [thing for thing in found if self._is_own(thing)]:
            return own
        # A copy on another host is still the site; a page about another business is not.
        names = {letters(thing.text("name") or "") for thing in found}
        return found if len(names) == 1 and "og:site_name" not in self.doc.meta else []

    def _is_own(self, thing: Thing) -> bool:
        name = thing.text("name") or ""
        url = urls.normalize(thing.text("url") or "")
        return (
            alike(name, self.label)
            or alike(name, self.doc.meta.get("og:site_name", ""))
            or (url is not None and urls.host_of(url) == self.host and urls.path_of(url) == "/")
        )

    @cached_property
    def websites(self) -> list[Thing]:
        return [thing for thing in self.things if "WebSite" in thing.types]

    @cached_property
    def title_parts(self) -> list[str]:
        return _TITLE_BREAK.split((self.doc.title or "")[:300])

    @cached_property
    def has_cart(self) -> bool:
        return self.doc.tree.css_first(_CART) is not None

    def without_name(self, title: str) -> str:
        """A page's title less the site's name at its end."""
        last = _TITLE_BREAK.split(title)[-1]
        known = (self.label, letters(self.doc.meta.get("og:site_name", "")))
        return (letters(last) in known and title.removesuffix(last).rstrip(" -–—:/·•»|")) or title

    def names(self) -> Candidates:
        for thing in self.owners + self.websites:
            yield self._name_in(thing.text("name")), thing.source
        yield self._name_in(clean(self.doc.meta.get("og:site_name"))), "open-graph"
        # A title's end is as often a section or a town, so something else has to agree.
        ends = [part for part in (self.title_parts[-1], self.title_parts[0]) if _is_name(part)]
        notices = " ".join(_COPYRIGHT.findall(self.doc.text[-3000:]))
        for part in ends:
            if alike(part, self.label) and abs(len(letters(part)) - len(self.label)) <= 4:
                yield part, "page"
        for part in ends:
            if len(letters(part)) > 2 and letters(part) in letters(notices):
                yield part, "page"
        if len(self.label) > 2:
            spelled = r"\b{}\b(?!\.\w)".format("[ -]?".join(letters(self.label)))
            found = re.search(spelled, f"{notices} {self.title_parts[-1]}", re.IGNORECASE)
            yield found and found[0], "page"

    def _name_in(self, text: str | None) -> str | None:
        """The name, less a slogan that was put in the same field."""
        parts = _TITLE_BREAK.split(text or "")
        name = next((part for part in parts if alike(part, self.label)), text)
        return name if name and _is_name(name) else None

    def taglines(self, name: str | None) -> Candidates:
        for text, source in self._slogans(name):
            is_short = text and 2 <= len(text.split()) <= 20
            if text and is_short and not _FILLER.fullmatch(text):
                yield (text if letters(text) not in letters(name or "") else None), source

    def _slogans(self, name: str | None) -> Candidates:
        for thing in self.owners:
            yield thing.text("slogan"), thing.source
        for thing in self.websites:
            # Some sites repeat each page's description here.
            text = thing.text("description")
            if self.is_home or text != clean(self.doc.meta.get("description")):
                yield text, thing.source
        marked = ".site-description, .site-tagline, .site-slogan, .wp-block-site-tagline"
        if node := self.doc.tree.css_first(marked + ", .tagline, .slogan" * self.is_home):
            yield clean(text_of(node)), "page"
        if self.is_home and name and len(self.title_parts) == 2:
            others = [part for part in self.title_parts if not alike(part, name)]
            yield (others[0] if len(others) == 1 else None), "page"

    def types(self, sells: bool) -> Candidates:
        kinds = [(kind, thing) for thing in self.owners for kind in organization_types(thing)]
        for kind, thing in sorted(kinds, key=lambda pair: pair[0] == "LocalBusiness"):
            if kind != "Organization":
                yield kind, thing.source
        if sells and self.has_cart:
            yield "OnlineStore", "page"


_CART = (
    'a[href$="/cart"], a[href$="/cart/"], a[href$="/basket"], a[href$="/basket/"],'
    'form[action*="/cart"], [name="add-to-cart"]'
)


def organization_types(thing: Thing) -> list[str]:
    kinds = (kind for kind in thing.types if len(kind) < 50 and kind not in _NOT_ORGANIZATIONS)
    return [kind for kind in kinds if _ORGANIZATION.fullmatch(kind)]


def _is_name(text: str) -> bool:
    return 1 < len(text) <= 80 and len(text.split()) <= 9 and not _FILLER.fullmatch(text)
