"""News and blog pages, each with passages that its content must and must not hold.

They are from the evaluation corpus of trafilatura, under Apache-2.0, annotated by Adrien Barbaresi,
Lukas Kozmus and Lena Klink (BBAW) and tsolewski.
"""

from collections import Counter
from typing import Any

from acrawl.content.html.text import squeeze
from benchmarks.quality import wcxb

DATA = wcxb.DATA.with_name("segments.jsonl.xz")


def held_out(page: dict[str, Any]) -> bool:
    """Whether a page is of the third of the sites that no training or tuning sees."""
    # A few pages have a file name for an address, so their site is not known.
    return page["url"].startswith("http") and wcxb.site_hash(page) % 3 == 0


def marks(page: dict[str, Any], text: str | None) -> Counter[str]:
    """How many of the page's passages the text has `found`, has `missed`, and holds as `junk`."""
    text = squeeze(text or "")
    found = sum(squeeze(passage) in text for passage in page["with"])
    junk = sum(squeeze(passage) in text for passage in page["without"])
    return Counter(found=found, missed=len(page["with"]) - found, junk=junk)


def scores(total: Counter[str]) -> dict[str, float]:
    found, missed, junk = total["found"], total["missed"], total["junk"]
    return {
        "F1": 2 * found / (2 * found + missed + junk),
        "Precision": found / (found + junk),
        "Recall": found / (found + missed),
    }
