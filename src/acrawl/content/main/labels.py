"""The phrases with which sites announce what is not the story: "Most read", "Read also", "Photo".

Each is matched against the whole of a short block, or of what precedes its colon, in lower case and
without spaces, digits and punctuation.
"""

import re
from string import digits, punctuation

from acrawl.content.main.layout import Part

#: Ahead of what readers wrote.
COMMENTS = re.compile(
    r"""
    (?: (?: all | readers? | user | top | show | view | no )? comments? | join the (?: conversation
        | discussion ) | (?: leave | add | post | write ) (?: a | your )? (?: comment | reply ) .*
        | (?: comments | responses | thoughts ) (?: on | to ) (?: “ | this ) .*
    | (?: alle | keine | ein | leser )? kommentare? (?: zu „ .* )? | (?: schreibe | hinterlasse ) n?
        (?: sie )? einen kommentar .*
    | (?: vos | laisser un )? commentaires? | (?: deja un | deixe um )? coment [aá] rios?
    | (?: lascia un )? comment [io] | reacties | komentarze | komentáře | kommentarer | yorumlar
    | комментари [ийя] | коментарі | 评论 | 網友評論 | コメント | 댓글 | التعليقات )
    """,
    re.VERBOSE,
)
#: Ahead of links to other pages.
ELSEWHERE = re.compile(
    r"""
    (?: (?: related | similar | recommended | trending | popular | latest | recent | top | more
        | other | most (?: read | popular | viewed | shared | commented ) )
        (?: articles? | posts? | stor (?: y | ies ) | news | coverage | content | videos? | reads )
        | (?: related | recommended | trending | most (?: read | popular | viewed | shared ) )
        (?: now | today | this week | for you )? | (?: dont miss | up next | editors picks )
        | read (?: more | also | next | this ) | (?: also | must ) read | more (?: from .+ | on this
        (?: topic | story )? )
        | you (?: may | might ) (?: also )? (?: like | enjoy | be interested .* )
    | (?: ähnliche | verwandte | weitere | neueste | beliebte ) (?: artikel | beiträge | meldungen
        | nachrichten | themen ) .* | mehr (?: zum thema .* | dazu | themen | lesen )
        | meist (?: gelesen | kommentiert ) .* | (?: lesen sie | lies ) (?: hier | dazu )? auch
        | auch (?: interessant | lesen ) | lesetipp | .* könnten? .* interessi (?: eren | ert ) .*
    | (?: [àa] )? (?: lire | voir ) (?: aussi | également ) | sur le même (?: sujet | thème )
        | les plus lus | articles (?: similaires | liés | connexes )
    | (?: lee | lea | leer | mira | vea ) (?: también | más | además )? | también lee
        | .* (?: puede | podría ) interesar | lo más (?: leído | visto ) | más leídas
        | (?: noticias | notícias | notas | artículos | artigos ) relacionad [ao] s
    | (?: leia | veja | saiba ) (?: também | mais ) | mais lidas
    | leggi anche | articoli correlati | i più letti | potrebbe interessarti .*
    | lees (?: ook | meer ) | meest gelezen | gerelateerde .+ | läs (?: också | även | mer )
        | mest läst | (?: læs | les ) også | lue myös
    | (?: prze )? czytaj (?: też | także | również | więcej ) | zobacz (?: też | także | również )
        | polecamy | najczęściej czytane | čtěte také | ilgili haberler | baca juga
    | читайте (?: также | також | ещ [её] ) | по теме | самое читаемое | популярное
    | 相关 (?: 阅读 | 文章 | 新闻 | 推荐 ) | 延伸閱讀 | 推荐阅读
        | 関連記事 | 人気記事 | 관련기사 | اقرأ أيضا )
    """,
    re.VERBOSE,
)
#: A picture's credit, the mark of an advertisement, or the start of a share bar.
_SMALL_PRINT = re.compile(
    r"""
    (?: [pf]h?otos? (?: credits? )? | (?: image )? credits? | bild (?: quelle | er )? | crédits?
        | imagen | fotografía | zdjęcie | фото | © .*
    | advertisement | (?: story | article ) continues below .* | sponsored | anzeige | werbung
        | publicité | publicidade? | pubblicità | advertentie | reklama | реклама | 广告 | 広告
    | share (?: this )? (?: article | post | story | page )? | (?: artikel | beitrag )? teilen
        | partager | compartir | compartilhe | condividi | udostępnij | поделиться )
    """,
    re.VERBOSE,
)
#: Within a plea or a notice at the end of a story.
_PLEA = re.compile(
    r"""
    (?: sign up | subscribe | abonn | suscr[íi]b | assine | iscriviti | zapisz ) .{0,60} newsletter
    | newsletter .{0,60} (?: abonn | anmeld | sign up | subscribe ) | subscribe (?: now | today )
    | sign up here | consider (?: supporting | donating ) | support our (?: journalism | work )
    | follow us on | folge (?: n sie )? uns | suivez-nous | s[íi]guenos | seguici su | volg ons
    | all rights reserved | alle rechte vorbehalten | tous droits réservés | derechos reservados
    | direitos reservados | riproduzione riservata | prawa zastrzeżone | ^ (?: copyright )? ©
    """,
    re.VERBOSE,
)
#: Within the caption of a press or stock photograph.
_CREDIT = re.compile(r"©|(?:photo|foto|bild|credit):|getty|shutterstock|istock|imago/")
_NOT_LETTERS = (digits + punctuation).encode()
LONGEST = 80
_LONGEST_NOTICE = 400


def label(block: Part) -> str:
    """The block's text as the phrases are written, if it is short enough to be one."""
    text = block.text[: LONGEST + 1].partition(b":")[0]
    return text.translate(None, _NOT_LETTERS).decode().lower() if len(text) <= LONGEST else ""


def is_interruption(block: Part) -> bool:
    """Whether a block is a pointer to another page, a credit, or the mark of an advertisement."""
    if is_caption(block) and _holds(block, _CREDIT):
        return True
    if not (text := label(block)):
        return False
    is_short = block.size <= LONGEST
    if is_short and _SMALL_PRINT.fullmatch(text):
        return True
    is_alone = is_short and b":" not in block.text[:-1]
    return (is_alone or block.linked * 3 > block.size) and bool(ELSEWHERE.fullmatch(text))


def is_plea(block: Part) -> bool:
    return _holds(block, _PLEA)


def is_caption(block: Part) -> bool:
    return "aption" in block.names and block.tag != "table"


def _holds(block: Part, phrase: re.Pattern[str]) -> bool:
    return block.size < _LONGEST_NOTICE and bool(phrase.search(block.text.decode().lower()))
