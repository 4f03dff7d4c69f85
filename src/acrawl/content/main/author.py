"""Who wrote a page."""

import html
import re
from collections.abc import Iterator
from itertools import chain

from selectolax.lexbor import LexborNode

from acrawl.content.html.document import Document
from acrawl.content.html.text import block_text, squeeze
from acrawl.content.main import dates
from acrawl.content.main.layout import Part
from acrawl.content.main.masthead import LONGEST_LINE, Masthead
from acrawl.content.main.works import items, listed, works

_META = (
    *("author", "article:author", "citation_author", "dc.creator", "dcterms.creator"),
    *("parsely-author", "sailthru.author", "byl"),
)
_MARKUP = ":is([itemprop~=author], [rel~=author], [class*=author i], [class*=byline i])"
_BY = r"""(?:
    (?:(?:written|posted|published|words|story|erstellt|geschrieben|verfasst|veröffentlicht|text
        |écrit|publié|rédigé|escrito|publicado|scritto|geschreven|skrevet)\ )?
    (?:by|von|par|por|door|przez|(?-i:di|av|af))(?:\ ?:|\ )
    | (?:aut(?:h?or(?:s|a|in|en|e)?|eur|rice)|text|tekst|автор|yazar|作者|著者|記者)\ ?[:：]
)\s*"""
_STARTS_WITH_BY = re.compile(rf"^{_BY}", re.I | re.X)
#: It opens a line, or follows the date or a separator.
_BYLINE = re.compile(rf"(?:^|[\d|·•/,–—-]\ ){_BY}(?P<name>.+)", re.I | re.X | re.M)
#: A quick test of a block's text, which has no spaces.
_MAY_BE_BY = re.compile(
    r"(?:By|BY|[Vv]on|[Pp][ao]r|[Dd]oor|rzez|di|a[vf])[^a-z]|by|(?i:aut|tekst|text|yazar).{0,6}:"
    r"|втор|者".encode()
)
#: `Von Miller` is a name, though `Von Ann Lee` is a byline.
_SHORT_NAME = re.compile(r"(?:Von|Par|Por|Door) \S+")
_AFTER_NAME = re.compile(
    r"\s+(?:[–—/-]|on|in|am|le|el|em|updated|published|last)(?:\s.*|$)|\s*[|·•(].*|[\s,]+\d.*", re.I
)
_NOT_NAME = re.compile(r"://|^[/#]|^(?:about|authors?|posted|written|view|more|follow)\b", re.I)
_PARTICLES = frozenset("and und et y e i en & de del da di du la van von der den al bin".split())  # noqa: SIM905
_PROFILE = re.compile(r"/(?:aut(?:h?or(?:s|en|es)?|eurs?))/[^/]")
_LONGEST_NAME, _LONGEST_LINK, _MOST_WORDS = 120, 40, 12


def author(page: Masthead) -> str | None:
    """A site that names itself as the author is believed only if no byline names another."""
    doc = page.doc
    stated = [*filter(None, map(_name, _stated(doc)))]
    people = (name for name in stated if not _is_site(name, doc))
    shown = filter(None, map(_name, _shown(page)))
    marked = filter(None, map(_name, _marked(page)))
    return next(chain(people, shown, stated, marked), None)


def _stated(doc: Document) -> Iterator[str]:
    names = {str(item["@id"]): item.get("name") for item in items(doc) if "@id" in item}
    for work in works(doc):
        people = [
            who.get("name") or names.get(str(who.get("@id"))) if isinstance(who, dict) else who
            for who in listed(work.get("author"))
        ]
        found = filter(None, (_name(who) for who in people if isinstance(who, str)))
        yield ", ".join(dict.fromkeys(found))
    yield from filter(None, map(doc.meta.get, _META))


def _is_site(name: str, doc: Document) -> bool:
    name = name.lower()
    return name in ("admin", doc.meta.get("og:site_name", "").lower()) or (
        "".join(name.split()) in doc.url.lower().partition("//")[2].partition("/")[0]
    )


def _shown(page: Masthead) -> Iterator[str]:
    """The names in the bylines around the headline."""
    for block in page.blocks:
        if block.size <= LONGEST_LINE:
            yield from (name for name in _in_block(block, page) if page.is_own(block.nodes[0]))


def _in_block(block: Part, page: Masthead) -> Iterator[str]:
    links = _links(block) if block.linked else []
    profiles = (squeeze(link.text()) for link in links if _is_profile(link))
    if names := [name for name in profiles if 0 < len(name) < _LONGEST_LINK]:
        yield ", ".join(dict.fromkeys(names))
    elif _MAY_BE_BY.search(block.text):
        for match in _BYLINE.finditer(block_text(block.nodes)):
            name = _before_details(match["name"], page.language)
            is_link = any(squeeze(link.text()) == name for link in links)
            if is_link or (block.tag != "h2" and _is_capitalised(name)):
                yield name


def _links(block: Part) -> list[LexborNode]:
    elements = (node for node in block.nodes if node.is_element_node)
    return [node for element in elements for node in element.traverse() if node.tag == "a"]


def _is_profile(link: LexborNode) -> bool:
    get = link.attributes.get
    return "author" in (get("rel") or "") or bool(_PROFILE.search(get("href") or ""))


def _is_capitalised(name: str) -> bool:
    """Whether this can be a name, and not the rest of a sentence such as `By the river`."""
    words = name.split()
    if not words or words[0][0].islower() or (len(words) == 1 and name.isascii()):
        return False
    return len(words) <= _MOST_WORDS and all(not w[0].islower() or w in _PARTICLES for w in words)


def _marked(page: Masthead) -> Iterator[str]:
    for node in page.marked(_MARKUP):
        named = node.css_first("[itemprop~=name]") or node
        text = named.attrs.get("content") or block_text([named])
        if len(text) <= _LONGEST_NAME:
            name = _STARTS_WITH_BY.sub("", text.replace("\n", " \n", 1)).partition("\n")[0]
            yield _before_details(name, page.language)


def _before_details(text: str, language: str) -> str:
    """The name without the date, the category and the like that follow it."""
    end = next((match.start() for _, match in dates.written(text, language)), None)
    return _AFTER_NAME.sub("", text[:end].strip()).strip(" ,")


def _name(text: str) -> str | None:
    name = squeeze(html.unescape(text)).strip(" ,")
    name = name if _SHORT_NAME.fullmatch(name) else _STARTS_WITH_BY.sub("", name)
    return name if any(map(str.isalpha, name)) and not _NOT_NAME.search(name) else None
