"""The phrases with which sites announce what is not the story: "Most read", "Read also", "Photo".

Each is matched against the whole of a short block, or of what precedes its colon, in lower case and
without spaces, digits and punctuation.
"""

import re
from collections.abc import Iterator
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
        | auch (?: interessant | lesen ) | lesetipp | (?: das | diese .* ) könnten? .* interessieren
    | (?: [àa] )? (?: lire | voir ) (?: aussi | également ) | sur le même (?: sujet | thème )
        | les plus lus | articles (?: similaires | liés | connexes )
    | (?: lee | lea | leer | mira | vea ) (?: también | más | además )? | también lee
        | (?: también )? [tl]e (?: puede | podría ) interesar
        | lo más (?: leído | visto ) | más leídas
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


def _phrases(text: str) -> list[str]:
    return "".join(text.split()).split(",")


#: Within a plea or a notice at the end of a story.
_PLEAS = _phrases(
    """our newsletter, unseren newsletter, newsletter abonn, notre newsletter, nuestro boletín,
    nuestra newsletter, nossa newsletter, alla newsletter, do newslettera, subscribe now,
    subscribe today, sign up here, consider supporting, consider donating, support our journalism,
    follow us on, folgen sie uns, folge uns, suivez-nous, síguenos, seguici su, volg ons,
    all rights reserved, alle rechte vorbehalten, tous droits réservés, derechos reservados,
    direitos reservados, riproduzione riservata, prawa zastrzeżone, ©"""
)
#: Within the caption of a press or stock photograph.
_CREDITS = _phrases("©, photo:, foto:, bild:, credit:, getty, shutterstock, istock, imago/")
_NOT_LETTERS = (digits + punctuation).encode()
LONGEST = 80
_LONGEST_NOTICE = 300


def label(block: Part) -> str:
    """The block's text as the phrases are written, if it is short enough to be one."""
    text = block.text[: LONGEST + 1].partition(b":")[0]
    return text.translate(None, _NOT_LETTERS).decode().lower() if len(text) <= LONGEST else ""


def interruptions(blocks: list[Part]) -> Iterator[Part]:
    """The pointers to other pages, the credits and the marks of advertisements among blocks."""
    for block in blocks:
        is_short, is_linked = block.size <= LONGEST, block.linked * 3 > block.size
        if is_short or is_linked:
            text = label(block)
            points = is_linked or b":" not in block.text[:-1]
            if (is_short and _SMALL_PRINT.fullmatch(text)) or (
                points and ELSEWHERE.fullmatch(text)
            ):
                yield block
        if is_caption(block) and block.size < 2 * LONGEST and _holds(block, _CREDITS):
            yield block


def is_plea(block: Part) -> bool:
    return _holds(block, _PLEAS)


def is_caption(block: Part) -> bool:
    return "aption" in block.names and block.tag != "table"


def _holds(block: Part, phrases: list[str]) -> bool:
    text = block.text.decode().lower() if block.size < _LONGEST_NOTICE else ""
    return any(map(text.__contains__, phrases))
