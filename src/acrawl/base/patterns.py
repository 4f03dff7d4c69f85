"""Include and exclude patterns that can say afterwards which of them missed what was meant."""

import re
from collections.abc import Callable, Iterable, Iterator

from acrawl.base import urls
from acrawl.base.wording import clipped

#: So many patterns of a list are watched, and so many URLs are kept to try other spellings on.
MAX_WATCHED = 100
SAMPLE_SIZE = 2000


class PatternList:
    """Whether a URL matches any of the patterns. Each is tested at most once for a URL."""

    def __init__(
        self,
        option: str,
        patterns: Iterable[urls.Pattern],
        prepare: Callable[[str], urls.Pattern] = str,
    ) -> None:
        """`prepare` turns a pattern's text into what is matched."""
        self.option = option
        self._sample: list[str] = []
        self._unmatched: dict[str, urls.Matcher] = {}
        self._others: list[urls.Pattern] = []
        for pattern in patterns:
            if not isinstance(pattern, str):
                self._others.append(pattern)
            elif len(self._unmatched) < MAX_WATCHED:
                self._unmatched[pattern] = urls.matcher([prepare(pattern)])
            else:
                self._others.append(prepare(pattern))
        self._watched = list(self._unmatched)
        self._tests = [urls.matcher(self._others)] if self._others else []

    def __call__(self, url: str) -> bool:
        if len(self._sample) < SAMPLE_SIZE:
            self._sample.append(url)
        if firsts := [text for text, matches in self._unmatched.items() if matches(url)]:
            self._tests += map(self._unmatched.pop, firsts)
            return True
        return any(matches(url) for matches in self._tests)

    def notes(self) -> Iterator[str]:
        """For a person, once the crawl is over."""
        for text in self._watched if self._sample else ():
            subject = f"The {self.option} pattern '{clipped(text, 200)}'"
            if text in self._unmatched:
                yield f"{subject} matched no link.{self._advice(text)}"
            elif folder := self._as_folder(text):
                yield f"{subject} matched only that page. For all under it, write '{folder}'."
        for inner in self._others:
            if isinstance(inner, PatternList):
                yield from inner.notes()

    def _as_folder(self, text: str) -> str | None:
        """The glob for what is under one page, if there is anything."""
        if "*" in text or _is_regex(text) or text == "/":
            return None
        folder = text.rstrip("/") + "/"
        is_folder, is_under = urls.matcher([folder]), urls.matcher([folder + "*"])
        has_more = any(is_under(url) and not is_folder(url) for url in self._sample)
        return folder + "*" if has_more else None

    def _advice(self, text: str) -> str:
        if _is_regex(text):
            return ""
        if re.search(r",\s|,[/*]|\s[/*]", text):
            return " If that is a list, give each of its patterns separately."
        for guess in _spellings(text) if len(text) <= 200 and text.count("*") < 10 else ():
            if any(map(urls.matcher([guess]), self._sample)):
                return f" Did you mean '{guess}'?"
        return ""


def _is_regex(text: str) -> bool:
    return text.startswith(("re:", "path-re:"))


def _spellings(text: str) -> Iterator[str]:
    """What else a glob may have meant, narrowest first: a folder, less a host, or anywhere."""
    path = text.partition("://")[2] or text
    for meant in (path, path.partition("/")[2]) if path[0] not in "/*" else (path,):
        if core := meant.strip("/*"):
            yield from (f"/{core}/*", f"/{core}*", f"*/{core}/*", f"*{core}*")
