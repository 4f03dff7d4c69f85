"""Recognising a link that acts on a site when it is followed, such as "Move to trash".

A crawl with credentials follows none. The rules lean towards leaving a link out: a lost page is
counted in the summary, and a deleted post is gone.
"""

import re
from urllib.parse import parse_qsl, unquote

from acrawl.base import urls

#: These verbs act wherever they stand.
_VERBS = frozenset(
    """
    activate addtocart approve deactivate del delete destroy disable discard dismiss downvote erase
    flush purge reject remove revert revoke rollback toggle trash unapprove unban unblock undelete
    unfollow uninstall unlike unlock unpublish unspam unsubscribe untrash unwatch upvote
    """.split()  # noqa: SIM905
)
#: These are ordinary words too, as in `/docs/install`. They act only where a URL gives a command.
_WEAK_VERBS = frozenset(
    """
    accept add apply archive ban block buy cancel checkout clear clone close confirm copy create
    decline duplicate empty enable execute favorite favourite follow hide install join kill leave
    like lock mark markpatrolled merge move new pin publish reactivate reopen resend reset restart
    restore run save send set spam star start stop submit subscribe suspend switch sync update
    upgrade vote watch
    """.split()  # noqa: SIM905
)
#: An editor locks its page or starts a draft as it opens. `edit.php`, though, may be a mere list.
_EDITORS = frozenset(("customize", "editor"))
_COMMAND_VERBS = _VERBS | _WEAK_VERBS | _EDITORS | {"edit"}
#: The last word of a parameter that names a command, and the parameters that hold free text.
_COMMANDS = frozenset(
    ("act", "action", "cmd", "command", "do", "func", "method", "mode", "op", "operation", "task")
)
_FREE_TEXT = frozenset(("q", "s", "query", "search", "tag", "term", "title", "keyword", "keywords"))
#: A name of more words is a title, such as `how-to-delete-a-file`.
MAX_WORDS = 3

# A word of its own, also in camel case: `/doLogout` and `/logoutUser`, but not `/blog-out`.
_LOGOUT = re.compile(
    r"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:(?:log|sign)(?:[-_+]|%20)?(?:out|off))(?![a-z])"
)
# What guards a form against forgery is put in a link only if the link acts. Joomla's is a name.
_TOKEN = re.compile(
    r"nonce|csrf|xsrf|sesskey|sectok|sesc$|form_?key|^hash$|^[0-9a-f]{32}$"
    r"|^(?!.*(?:page|next|prev|cursor|continu)).*token",
    re.IGNORECASE,
)
_CART = re.compile(
    r"add[-_ ]?to[-_ ]?(?:cart|basket|bag|wish|compare|fav)"
    r"|(?:cart|basket|wishlist)/(?:add|change)",
    re.IGNORECASE,
)
_FILE = re.compile(
    r"\.(?:css|m?js|png|jpe?g|gif|svg|webp|ico|woff2?|pdf|docx?|xlsx?|pptx?|txt|md)$"
)
_STATIC_PAGE = re.compile(r"\.html?$")
_SCRIPT = re.compile(r"\.(?:php|aspx?|ashx|jsp|do|action|cgi|pl)$")
_ID = re.compile(r"\d+|[0-9a-f-]{12,}")
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def logs_out(url: str) -> bool:
    return _LOGOUT.search(urls.path_of(url)) is not None


def acts(url: str) -> bool:
    """Whether a GET of this URL may change something on the site."""
    path, _, query = urls.path_of(url).partition("?")
    parameters = parse_qsl(query, keep_blank_values=True)
    if any(_parameter_acts(name, value) for name, value in parameters):
        return True
    if _FILE.search(path):  # its token is a signature, and its name says nothing
        return False
    has_token = any(_TOKEN.search(name) for name, _ in parameters)
    return has_token or (not _STATIC_PAGE.search(path) and _path_acts(unquote(path), bool(query)))


def _parameter_acts(name: str, value: str) -> bool:
    words = _words(name)
    if _CART.search(name) or _names_verb(words, _VERBS):
        return True
    if name.lower() in _FREE_TEXT or "://" in value:
        return False
    if value.startswith("/") or name in ("r", "route"):  # a path, for a site with one script
        return _path_acts(value, has_query=True)
    if not _COMMANDS.isdisjoint(words[-1:]):
        return bool(_CART.search(value)) or not _COMMAND_VERBS.isdisjoint(_words(value))
    return _names_verb(_words(value), _VERBS)


def _path_acts(path: str, has_query: bool) -> bool:
    segments = [_SCRIPT.sub("", segment) for segment in path.split("/") if segment]
    if _CART.search(path) or any(_names_verb(_words(segment), _VERBS) for segment in segments[-3:]):
        return True
    if _SCRIPT.search(path):
        return _names_verb(_words(segments[-1]), _WEAK_VERBS | _EDITORS)
    # `/orders/17/cancel`, `/cancel/17` and `/cancel?order=17`, but not `/archive/2024`.
    last = [segment.lower() for segment in segments[-2:]]
    ids = [s for s in last if _ID.fullmatch(s) and not re.fullmatch(r"(?:19|20)\d\d", s)]
    return not _WEAK_VERBS.isdisjoint(last if ids else last[-1:] * has_query)


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def _names_verb(words: list[str], verbs: frozenset[str]) -> bool:
    return 0 < len(words) <= MAX_WORDS and (words[0] in verbs or words[-1] in verbs)
