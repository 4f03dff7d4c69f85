"""The stage that sets `change`, for `--since`.

Only evidence removes a page: 404, 410 or a permanent redirect. Whatever else comes in its place
leaves it `unknown`, and the line carries the old content forward.
"""

from collections import Counter
from functools import lru_cache

import msgspec

from acrawl.base import urls
from acrawl.base.page import Change, FetchInfo, Record
from acrawl.content import differences
from acrawl.content.differences import MAIN_KEYS, TEXT_KEYS, Repeated, signature
from acrawl.content.html.login_signs import has_password_field
from acrawl.content.media_types import reader_of
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import Response
from acrawl.pipeline.draft import Draft
from acrawl.pipeline.extractor import Extractor
from acrawl.scheduling.internal import InternalRequests
from acrawl.scheduling.robots import Robots
from acrawl.storage.evidence import GONE, has_failed, is_temporary, place_of
from acrawl.storage.previous import PreviousCrawl

#: What a site repeats is learned from so many of its old pages.
SAMPLE_SIZE = 50
#: A host is asked at most so often for a second page, to see whether it gives the same for both.
MAX_PROBES = 3
#: The most characters of its own that a login form has, and a notice such as "Back soon".
MAX_FORM_TEXT = 600
MAX_NOTICE_TEXT = 250

_SAME_TEXT = "The same text came in place of this page and of others."


class ComparisonStage:
    def __init__(
        self,
        previous: PreviousCrawl,
        extractor: Extractor,
        main_extractor: Extractor,
        frontier: Frontier,
        robots: Robots,
        internal: InternalRequests,
    ) -> None:
        """`main_extractor` gives the `content` part, which the crawl's own may lack."""
        self._previous = previous
        self._extractor = extractor
        self._main_extractor = main_extractor
        self._frontier = frontier
        self._robots = robots
        self._internal = internal
        self._repeated = lru_cache(maxsize=256)(self._learn_repeated)
        #: For each text that has replaced a page's, the texts that it has replaced.
        self._replacements: dict[int, set[int]] = {}
        #: Those of them that have proved to stand in for pages.
        self._notices: set[int] = set()
        self._probes: Counter[str] = Counter()

    def _learn_repeated(self, host: str) -> Repeated:
        return Repeated.of(self._previous.sample(host, SAMPLE_SIZE))

    def wants(self, draft: Draft) -> bool:
        return True

    async def run(self, draft: Draft) -> None:
        change = await self._change(draft)
        if change == "unknown":
            self._carry(draft)
        draft.record["change"] = change

    async def _change(self, draft: Draft) -> Change:
        info, previous = draft.info, self._previous
        led_to, leads_to = previous.destinations.get(info.url), place_of(info)
        if self._is_diverted(info, led_to):
            if draft.has_page and self._looks_like_a_page(draft):
                previous.add_diversion(info)
            is_answer = not info.error and (info.status or 0) < 400
            detail = f"It redirects, for the time being, to {leads_to}"
            return _stand_in(info, detail) if is_answer else "unknown"
        if draft.has_page and self._notices and signature(draft.record) in self._notices:
            return _stand_in(info, _SAME_TEXT)
        is_read = info.skipped in (None, "not_html")
        if info.url not in previous.destinations and not (is_read and previous.has_copy(leads_to)):
            return "new"
        if info.status in GONE:
            return "removed"
        has_moved = bool(info.redirects and led_to) and leads_to not in (info.url, led_to)
        is_hidden = info.skipped == "robots" and previous.has_copy(led_to) and not has_moved
        if has_failed(info) or is_hidden or info.skipped == "stand_in":
            return "unknown"
        if info.skipped == "duplicate" and leads_to in previous.failed:
            return _stand_in(info, f"It redirects to {leads_to}, which gave no page.")
        change: Change = "unchanged" if led_to or info.skipped == "robots" else "new"
        if is_read and (change := await self._compare_answer(draft, led_to)) == "unknown":
            return change
        if has_moved:
            return "removed" if led_to == info.url else "changed"
        return "changed" if is_read and led_to not in (None, leads_to) else change

    def _is_diverted(self, info: FetchInfo, led_to: str | None) -> bool:
        """Whether a temporary redirect leads away from the page that was known."""
        previous, leads_to = self._previous, place_of(info)
        if leads_to == led_to or not is_temporary(info, led_to or info.url):
            return False
        if not previous.has_copy(led_to):
            return previous.is_landing(leads_to) and not previous.has_copy(leads_to)
        # A link to "the latest" may move on to another page that the crawl knows.
        return not previous.has_copy(leads_to) or any(h["url"] == led_to for h in info.redirects)

    def _looks_like_a_page(self, draft: Draft) -> bool:
        """Whether it has some text of its own, or leads to new pages, as a mere notice does not."""
        host, known = draft.request.host, self._previous.destinations
        repeated = self._repeated(host)
        is_entrance = any(
            urls.host_of(url) == host and url not in known for url in draft.record["links"]
        )
        has_text = differences.own_length(draft.record, repeated) > MAX_NOTICE_TEXT
        return (is_entrance or has_text) and not _is_login_form(draft, repeated)

    def _carry(self, draft: Draft) -> None:
        """Keep what was last read, and on `redirect_to` the place where that was."""
        info, previous = draft.info, self._previous
        place = previous.destinations.get(info.url)
        if not previous.has_copy(place) and previous.has_copy(place_of(info)):
            place = place_of(info)
        is_held_elsewhere = info.skipped == "duplicate" and place == info.final_url
        previous.carry(info, draft.record, None if is_held_elsewhere else previous.copy(place))
        if place:
            info.redirect_to = None if place == info.final_url else place
        elif info.skipped == "stand_in" and info.redirects:
            info.redirect_to = info.url  # so that no line passes for the answer of `final_url`

    async def _compare_answer(self, draft: Draft, led_to: str | None) -> Change:
        info, previous = draft.info, self._previous
        old = previous.copy(place_of(info))
        if info.status == 304 and old:
            previous.carry(info, draft.record, old)
            info.status, info.skipped, info.detail = old["status"], old["skipped"], old["detail"]
            return "unchanged"
        known = old or previous.copy(led_to)
        if known and _is_page(known):
            if info.source == "check":
                return "unknown"
            if detail := await self._why_stand_in(draft, known):
                return _stand_in(info, detail)
        if old is None or (not _is_page(old) and info.source != "check"):
            return "new"
        return "unchanged" if await self._is_same(draft, old) else "changed"

    # What stands in for a page

    async def _why_stand_in(self, draft: Draft, old: Record) -> str | None:
        info, record = draft.info, draft.record
        if self._is_empty(draft, old):
            return f"The server answered {info.status} without the page."
        if not draft.has_page or signature(record) == signature(old):
            return None
        repeated = self._repeated(urls.host_of(info.final_url))
        if not differences.is_replaced(record, old, repeated):
            return None
        if record["title"] != old["title"] and _is_login_form(draft, repeated):
            return "A login form came in place of the page."
        replaced = self._replacements.setdefault(signature(record), set())
        replaced.add(signature(old))
        if len(replaced) > 1 or await self._probe_gives_the_same(draft, old, repeated):
            self._notices.add(signature(record))
            return _SAME_TEXT
        return None

    def _is_empty(self, draft: Draft, old: Record) -> bool:
        info = draft.info
        if info.status in (202, 204, 205) and info.status != old["status"]:
            return True
        if info.size == 0 and old["size"]:
            return True
        # Other options may well find no main content where the old ones did.
        keys = TEXT_KEYS if old.get("made_by") == self._previous.made_by else {"text"}
        shared = keys & draft.record.keys() if info.ok else ()
        return any(old.get(key) and not draft.record[key] for key in shared)

    async def _probe_gives_the_same(self, draft: Draft, old: Record, repeated: Repeated) -> bool:
        """Ask for a neighbour, since the first page to be replaced has no other to compare with."""
        host, site = draft.request.host, draft.request.site
        has_lost_links = old["links"] and set(old["links"]).isdisjoint(draft.record["links"])
        before, now = (differences.own_length(each, repeated) for each in (old, draft.record))
        is_suspect = (
            has_lost_links or now <= MAX_NOTICE_TEXT < before or self._previous.has_stand_ins
        )
        if not is_suspect or self._probes[host] >= MAX_PROBES:
            return False
        self._probes[host] += 1
        if (other := await self._neighbour(draft, old)) is None:
            return False
        size = 2 * len(draft.response.body or b"")
        response = await self._internal.fetch(other, site, size, redirects=0, cacheable=False)
        record = await _record_of(self._extractor, other, response)
        return bool(record) and signature(record) == signature(draft.record)

    async def _neighbour(self, draft: Draft, old: Record) -> str | None:
        """The nearest old page that may be requested, and that had some other text."""
        known = (signature(old), signature(draft.record))
        for url in self._previous.nearest(draft.info.final_url):
            theirs = self._previous.copy(url)
            is_other = (
                theirs
                and theirs["content_type"] == old["content_type"]
                and signature(theirs) not in known
            )
            is_wanted = is_other and self._frontier.wants(url, draft.request.provenance.seed.url)
            page = urls.without_fragment(url)
            if is_wanted and await self._robots.allows(page, draft.request.site):
                return page
        return None

    # Whether a page's own content is the same

    async def _is_same(self, draft: Draft, old: Record) -> bool:
        info = draft.info
        shared, differing = differences.differing_keys(draft.record, old)
        if info.skipped is None and not shared.isdisjoint(TEXT_KEYS):
            if not differences.are_page_wide(differing):
                return False
            has_main = any(old[key] for key in shared & MAIN_KEYS)
            return not differing or has_main or await self._is_change_outside(draft, old)
        # With no text to compare, what the server says about the body has to do.
        is_alike = (info.size or 0) == (old["size"] or 0) and info.etag == old["etag"]
        return bool(not differing and is_alike and info.last_modified == old["last_modified"])

    async def _is_change_outside(self, draft: Draft, old: Record) -> bool:
        """For records without the main content: whether only the site's template has changed."""
        url = draft.info.final_url
        repeated = self._repeated(urls.host_of(url))
        added = differences.added_lines(draft.record, old, repeated)
        if added is None or not repeated.lines:
            return False
        if not added:
            return signature(draft.record) != signature(old) and _has_lost(draft.record, old)
        main = await _record_of(self._main_extractor, url, draft.response)
        return bool(main) and set(added).isdisjoint(differences.lines_of(main))


def _has_lost(new: Record, old: Record) -> bool:
    """Lines that were only put in another order are a change of the page's own."""
    return len(differences.lines_of(new)) < len(differences.lines_of(old))


def _stand_in(info: FetchInfo, detail: str) -> Change:
    info.skipped, info.detail = "stand_in", detail
    return "unknown"


def _is_page(old: Record) -> bool:
    """Whether an old record holds more than the answer to a link check."""
    return bool(old["source"] != "check" or old.get("change") == "unknown")


def _is_login_form(draft: Draft, repeated: Repeated) -> bool:
    has_field = has_password_field(draft.response.body or b"")
    return has_field and differences.own_length(draft.record, repeated) <= MAX_FORM_TEXT


async def _record_of(extractor: Extractor, url: str, response: Response) -> Record:
    """What the extractor makes of a response; nothing if that is no HTML page."""
    if response.error or response.body is None or reader_of(response.content_type) != "html":
        return {}
    return msgspec.json.decode((await extractor.extract(url, response)).content, type=Record)
