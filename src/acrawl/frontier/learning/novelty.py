"""What a page says that its host has not said before.

Text is compared phrase by phrase, so that the same words count as known in an excerpt, a table, a
diff or JSON. A site's template needs no finding: it is known from the second page on.
"""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import unquote

from acrawl.frontier.learning.memory import Facts, Memory

#: So many words in new phrases are content, even if each word is known.
ENOUGH_WORDS = 30
#: Past so many, a page is content without a closer look.
PLENTY_OF_WORDS = 200

_PHRASE_ENDS = b'\t!"#()*+,.:;<=>?[\\]{|}'
_TO_LINES = bytes.maketrans(_PHRASE_ENDS, b"\n" * len(_PHRASE_ENDS))
_TOKEN = re.compile(r"[^\W_]+")
# Numbers, times such as `12ms` and hashes change on pages that say nothing new.
_NO_WORD = re.compile(r"\d+[a-z]{0,3}|[0-9a-f]{7,}|\w{1,2}", re.ASCII)


class Novelty(NamedTuple):
    #: Whether it says something of its own, and in how many words.
    has_content: bool = False
    words: int = 0
    #: The share of its text that is in new phrases, be it only for a number.
    share: float = 0.0
    #: Whether another page has exactly this text.
    is_copy: bool = False


class HostText:
    """The text that one host has given."""

    def __init__(self, memory: Memory, host: str) -> None:
        self._texts = Facts(memory, host, "texts")
        #: Each as pages have shown them, and as only their views have.
        self._phrases = Facts(memory, host, "phrases"), Facts(memory, host, "phrases of views")
        self._words = Facts(memory, host, "words"), Facts(memory, host, "words of views")

    def is_copy(self, text: str) -> bool:
        return not self._texts.add(text)

    def compare(self, text: str, urls: Sequence[str], is_page: bool) -> Novelty:
        """`urls` are the page's own and its links. Words that only echo them do not count.

        What an export or an edit form shows first is still new when a page proper shows it.
        """
        lines = text.encode().translate(_TO_LINES).decode().lower().split("\n")
        new_text = " ".join(_new_among(map(str.strip, lines), *self._phrases, is_page))
        share, words = len(new_text) / max(len(text), 1), _TOKEN.findall(new_text)
        new_words = _new_among(words, *self._words, is_page)
        if 0 < len(words) < PLENTY_OF_WORDS:
            echoed = set(_TOKEN.findall(unquote(" ".join(urls)).lower()))
            words = [word for word in words if word not in echoed and not _NO_WORD.fullmatch(word)]
        has_content = len(words) >= ENOUGH_WORDS or not set(new_words).isdisjoint(words)
        return Novelty(has_content, len(words), share)


def _new_among(texts: Iterable[str], of_pages: Facts, of_views: Facts, is_page: bool) -> list[str]:
    new = of_pages.new_among(set(texts), remember=is_page)
    return new if is_page else of_views.new_among(new)
