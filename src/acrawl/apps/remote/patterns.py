"""A stranger's patterns, which run on the loop that everyone shares.

Python's `re` can backtrack for hours, so `re:` goes to RE2, whose time is linear in the URL. A
costly expression on a page of long links still adds up, so the time is metered too.
"""

import time
from collections.abc import Sequence

from acrawl.base import urls
from acrawl.base.errors import OptionError
from acrawl.base.linear_regex import linear_regex
from acrawl.base.patterns import PatternList

#: Like `re:`, but the expression is searched for in the URL's path alone.
ON_PATH = "path-re:"
#: The instructions of one list's expressions. RE2's worst case is this many steps a character.
MAX_PROGRAM = 1000
#: CPU seconds that a list may take for each link, and how far it may get ahead of that.
ALLOWANCE = 0.0001
MAX_DEBT = 0.05


class Metered(PatternList):
    """Whether a URL matches any of the patterns. Raises `OptionError` once they prove slow."""

    def __init__(self, option: str, patterns: Sequence[str], max_url_length: int) -> None:
        self._longest = max_url_length
        self._debt = 0.0
        self._room = MAX_PROGRAM
        super().__init__(option, patterns, self._linear)

    def _linear(self, pattern: str) -> urls.Pattern:
        if not pattern.startswith(("re:", ON_PATH)):
            return pattern
        try:
            compiled = linear_regex(pattern.partition(":")[2], captures=False)
        except ValueError as error:
            raise OptionError(self.option, str(error)) from None
        self._room -= compiled.programsize
        if self._room < 0:
            raise OptionError(self.option, "the regular expressions are too large; use globs")
        if pattern.startswith(ON_PATH):
            return lambda url: compiled.search(urls.path_of(url).partition("?")[0]) is not None
        return lambda url: compiled.search(url) is not None

    def __call__(self, url: str) -> bool:
        started = time.thread_time()
        is_match = super().__call__(url[: self._longest])
        # One long pause may be the garbage collector's. It takes several to blame the patterns.
        spent = min(time.thread_time() - started, MAX_DEBT / 3)
        self._debt = max(0.0, self._debt + spent - ALLOWANCE)
        if self._debt > MAX_DEBT:
            raise OptionError(self.option, "the patterns take too long on this site's links")
        return is_match
