"""What a page shows of its reader's session: a login form, a link to log in, or one to log out.

These run on the event loop for any page, so they search its bytes in linear time and build no tree.
"""

import html
import re
from urllib.parse import unquote

from acrawl.base import urls

#: The most characters of text in a page that is headed "Log in"; and in one that is not, in all
#: and outside its forms.
MAX_TEXT, MAX_UNHEADED_TEXT, MAX_TEXT_BESIDE_FORM = 2000, 400, 100

_IN = (
    r"(?:log|sign)[-_ ]?(?:in|on)(?![a-z])|anmeld|einloggen|inloggen|(?<!é)(?<!de)connexion"
    r"|se connecter|iniciar sesi|accedi|zaloguj|Вход|Войти|登录|ログイン|로그인"
)
_OUT = (
    r"(?:log|sign)[-_ ]?(?:out|off)(?![a-z])|abmelden|ausloggen|uitloggen|d(?:é|e)connexion"
    r"|cerrar sesi|wyloguj|Выход|Выйти|退出|ログアウト|로그아웃"
)
_SAYS_LOGIN = re.compile(f"(?<![a-z])(?:{_IN})".encode(), re.IGNORECASE)
# A path's last name or a parameter's value, as in `/wp-login.php` and `?title=Special:UserLogin`.
_LOGIN_URL = re.compile(
    r"[/=:](?:[a-z]+[-_]|user|member|account)?"
    r"(?:(?:log|sign)[-_]?(?:in|on)|anmelden|anmeldung|connexion|inloggen|sessions?/new)"
    r"(?:\.[a-z]+)?/?(?:$|[?&;])",
    re.IGNORECASE,
)


def _control(words: str) -> re.Pattern[bytes]:
    """A link, form or button with these words in its address or at the start of its label."""
    address = rf"""\s(?:href|action)=["']?[^"'\s<>]{{0,300}}?(?:{words})"""
    label = rf"""(?:>|\svalue=["'])\s{{0,200}}(?:{words})[^<"']{{0,12}}\s{{0,200}}[<"']"""
    return re.compile(f"{address}|{label}".encode(), re.IGNORECASE)


def _element(names: bytes) -> re.Pattern[bytes]:
    return re.compile(rb"<(%s)[\s>].*?(?:</\1\s*>|\Z)" % names, re.IGNORECASE | re.DOTALL)


_LOGIN_CONTROL, _LOGOUT_CONTROL = _control(_IN), _control(_OUT)
_PASSWORD_FIELD = re.compile(rb"""<input\s[^<>]{0,500}?\btype\s*=\s*["']?password""", re.IGNORECASE)
_UNSEEN = _element(rb"script|style|template|svg|select|textarea")
_FURNITURE = _element(rb"title|nav|header|footer|aside|dialog")
_FORM, _TITLE, _HEADING = _element(rb"form"), _element(rb"title"), _element(rb"h[1-3]")
_TAG = re.compile(rb"<[^<>]*>")


def has_password_field(body: bytes) -> bool:
    return _PASSWORD_FIELD.search(body) is not None


def offers_logout(body: bytes) -> bool:
    return _LOGOUT_CONTROL.search(body) is not None


def offers_login(body: bytes) -> bool:
    return _LOGIN_CONTROL.search(body) is not None


def is_login_url(url: str) -> bool:
    return _LOGIN_URL.search(unquote(urls.path_of(url))) is not None


def is_login_page(body: bytes) -> bool:
    """Whether a login form is all that the page is for, and not a box beside its content."""
    if not has_password_field(body) or offers_logout(body):
        return False
    main = _FURNITURE.sub(b"", _UNSEEN.sub(b"", body))
    if not (fields := len(_PASSWORD_FIELD.findall(main))):
        return False
    headings = filter(None, (_TITLE.search(body), _HEADING.search(main)))
    if any(_SAYS_LOGIN.search(_TAG.sub(b"", heading[0])) for heading in headings):
        return _text_length(main) <= MAX_TEXT
    is_bare = _text_length(_FORM.sub(b"", main)) <= MAX_TEXT_BESIDE_FORM
    is_short = is_bare and _text_length(main) <= MAX_UNHEADED_TEXT
    return fields == 1 and is_short and offers_login(main)


def text_lines(body: bytes) -> list[str]:
    """The text of each block of a page in UTF-8."""
    inline = re.sub(rb"</?(?:a|b|i|em|span|strong)\b[^<>]*>", b"", _UNSEEN.sub(b"", body))
    pieces = (html.unescape(piece.decode("utf-8", "replace")) for piece in _TAG.split(inline))
    return [" ".join(words) for piece in pieces if (words := piece.split())]


def _text_length(body: bytes) -> int:
    return sum(map(len, text_lines(body)))
