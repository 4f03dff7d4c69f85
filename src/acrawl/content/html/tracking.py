"""Taking tracking and session parameters out of links, so that one page has one URL."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache

from acrawl.base import urls
from acrawl.base.page import Record

#: These never choose a page.
STRIPPED = """
    utm_* mtm_* pk_campaign pk_kwd gclid gclsrc gbraid wbraid dclid gad_source gad_campaignid
    srsltid _ga _gl fbclid igshid msclkid yclid twclid ttclid li_fat_id mc_cid mc_eid mkt_tok _hsenc
    _hsmi __hs* hsctatracking vero_id oly_anon_id oly_enc_id s_kwcid ef_id
    jsessionid phpsessid aspsessionid* cfid cftoken zenid oscsid
""".split()  # noqa: SIM905
#: These may as well name a story or a conference's session. They are stripped only from a page on
#: which nearly all links to its own origin have them, and hardly choose between those links.
MAYBE_SESSIONS = ("sid", "sessid", "sessionid", "session_id", "session")
SESSION_SHARE, MOST_VALUES_OF_A_PATH = 0.8, 3

_PARAMETER = re.compile(r"[?&;]([^?&;=#/]+)=[^?&;#]*")
_IN_PATH = re.compile(r";([^;=/]+)=[^;/]*")


def _any_of(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)", re.IGNORECASE)


class Stripper:
    """`strip` and `keep` are globs of names, and `keep` wins."""

    def __init__(self, strip: Sequence[str], keep: Sequence[str]) -> None:
        self._strip, self._keep = _any_of([*STRIPPED, *strip]), _any_of(keep)
        self._is_stripped = lru_cache(maxsize=1024)(self._matches)

    def _matches(self, name: str) -> bool:
        return bool(self._strip.match(name)) and not self._keep.match(name)

    def clean(self, page: str, record: Record) -> None:
        """Take the parameters out of each key of the record that holds the page's links."""
        if not (changes := self._changes(page, record["links"])):
            return

        def cleaned(link: str) -> str:
            url, mark, fragment = link.partition("#")
            return changes.get(url, url) + mark + fragment

        followed = set(map(cleaned, set(record["links"]).difference(record["nofollow"])))
        record["links"] = list(dict.fromkeys(map(cleaned, record["links"])))
        record["nofollow"] = [url for url in record["links"] if url not in followed]
        for anchor in record.get("anchors", ()):
            anchor["url"] = cleaned(anchor["url"])
        if "references" in record:
            record["references"] = {
                cleaned(url): text for url, text in record["references"].items()
            }

    def _changes(self, page: str, links: Sequence[str]) -> dict[str, str]:
        """Each of a page's links that has such parameters, to its URL without them."""
        candidates = [url.partition("#")[0] for url in links if "=" in url]
        if not candidates:
            return {}
        names = set(_PARAMETER.findall("#".join(candidates)))
        unwanted = {name for name in names if self._is_stripped(name)}
        for name in names:
            if name.lower() in MAYBE_SESSIONS and not self._keep.match(name):
                unwanted |= {name} if _is_session(name, page, links) else set()
        stripped = ((url, _without(url, unwanted)) for url in (candidates if unwanted else ()))
        return {url: clean for url, clean in stripped if clean != url}


stripper = lru_cache(maxsize=64)(Stripper)


def _is_session(name: str, page: str, links: Sequence[str]) -> bool:
    origin = urls.origin_of(page) + "/"
    own = {url.partition("#")[0] for url in links if url.startswith(origin) and url != page}
    paths = Counter(clean for url in own if (clean := _without(url, {name})) != url)
    is_everywhere = len(paths) > 1 and paths.total() >= SESSION_SHARE * len(own)
    return is_everywhere and max(paths.values()) <= MOST_VALUES_OF_A_PATH


def _without(url: str, names: set[str]) -> str:
    path, mark, query = url.partition("?")
    path = _IN_PATH.sub(lambda found: "" if found[1] in names else found[0], path)
    pairs = [pair for pair in query.split("&") if pair.partition("=")[0] not in names]
    return f"{path}{mark}{'&'.join(pairs)}" if pairs else path
