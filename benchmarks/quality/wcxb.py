"""The WCXB pages and their score.

WCXB, the Web Content Extraction Benchmark, is by Murrough Foley, under CC-BY-4.0.
"""

import hashlib
import json
import lzma
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

DATA = Path(__file__).parents[3] / "shared" / "data" / "content" / "wcxb-dev.jsonl.xz"


def pages(path: Path) -> Iterator[dict[str, Any]]:
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as lines:
        yield from map(json.loads, lines)


def site(page: dict[str, Any]) -> str:
    """The domain that a page belongs to, without subdomains."""
    host = urlsplit(page["url"] or "").hostname or str(page.get("id"))
    labels = 3 if re.search(r"\.(co|com|org|ac|gov|net|edu)\.\w\w$", host) else 2
    return ".".join(host.split(".")[-labels:])


def site_hash(page: dict[str, Any]) -> int:
    return int.from_bytes(hashlib.sha256(site(page).encode()).digest()[:4])


def held_out(page: dict[str, Any]) -> bool:
    """Whether a page is of the fifth of the sites that no training or tuning sees."""
    return site_hash(page) % 5 == 0


def words(text: str | None) -> list[str]:
    return re.findall(r"\w+", (text or "").lower())


def f1(found: Counter[str], wanted: Counter[str]) -> float:
    if not wanted:
        return float(not found)
    return 2 * (found & wanted).total() / (found.total() + wanted.total())


def score(page: dict[str, Any], text: str | None) -> float:
    return f1(Counter(words(text)), Counter(words(page["content"])))
