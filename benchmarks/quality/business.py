"""The business and design parts on the product and service pages of WCXB.

WCXB gives each page's type, title and main text, and no business facts. So these are checks of
agreement: with that reference, and between the guesses and the page's own structured data.

    python -m benchmarks.quality.business [WCXB.jsonl.xz]
"""

import json
import lzma
import re
import statistics
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from acrawl.content.business.identity import alike
from acrawl.content.business.prices import offered_price
from acrawl.content.business.profile import page_business
from acrawl.content.business.schema import things_in
from acrawl.content.business.types import Business
from acrawl.content.design.profile import finish_design, page_design
from acrawl.content.html.document import Document

DATA = Path(__file__).parents[3] / "shared" / "data" / "content" / "wcxb-dev.jsonl.xz"
FACTS = ("name", "tagline", "type", "address", "emails", "phones", "social", "products")
STRUCTURED = """script[type*="ld+json"], meta[property^="og:"], meta[name^="og:"],
    meta[property^="product:"], meta[name^="product:"]"""


def read() -> Iterator[dict]:
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else DATA
    if not path.exists():
        sys.exit(f"{path} is missing. Name WCXB's development split, as JSON lines in xz.")
    with lzma.open(path) as lines:
        yield from (
            page for page in map(json.loads, lines) if page["type"] in ("product", "service")
        )


def guessed(page: dict) -> Business:
    """What is found once the page's structured data is gone."""
    doc = Document(page["html"], page["url"])
    for node in doc.tree.css(f":is({STRUCTURED})"):
        node.decompose()
    for node in doc.tree.css("[itemscope]"):
        del node.attrs["itemscope"]
    return page_business(doc)


def words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))


def same_name(one: str, other: str) -> bool:
    shortest = min(len(words(one)), len(words(other)))
    return alike(one, other) or len(words(one) & words(other)) > shortest / 2


def checks(page: dict, found: Business) -> Iterator[tuple[str, bool]]:
    """Each check that applies to the page, and whether it holds."""
    if page["type"] == "product" and found["products"]:
        names = [product["name"] for product in found["products"]]
        agrees = any(same_name(name, page["title"] or "") for name in names)
        yield "A product's name matches WCXB's title", agrees
    guess = guessed(page)
    if guess["name"] and found["sources"].get("name", "page") != "page":
        yield "The guessed name matches the stated one", same_name(guess["name"], found["name"])
    if guess["address"] and found["sources"].get("address", "page") != "page":
        yield (
            "The guessed address matches the stated one",
            same_name(guess["address"], found["address"]),
        )
    for thing in things_in(Document(page["html"], page["url"])):
        prices = [p["price"] for p in guess["products"] if p["name"] == thing.text("name")]
        if prices and (stated := offered_price(thing)):
            yield "The guessed price equals the stated one", stated.amount in prices


def measure(page: dict, cpu: dict[str, list[float]]) -> Business:
    marks = [time.process_time()]
    doc = Document(page["html"], page["url"])
    _ = doc.text, doc.meta
    marks.append(time.process_time())
    found = page_business(doc)
    marks.append(time.process_time())
    draft = page_design(doc)
    marks.append(time.process_time())
    finish_design(draft, [])
    marks.append(time.process_time())
    steps = ("Parse and text", "page_business", "page_design", "finish_design")
    for step, start, end in zip(steps, marks, marks[1:], strict=False):
        cpu[step].append(1000 * (end - start))
    return found


def table(*rows: tuple) -> None:
    for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]):
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def main() -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    results: dict[str, list[bool]] = defaultdict(list)
    cpu: dict[str, list[float]] = defaultdict(list)
    for page in read():
        found = measure(page, cpu)
        counts["Pages"][page["type"]] += 1
        for fact in (*FACTS, "testimonials"):
            counts[f"With `{fact}`"][page["type"]] += bool(found[fact])
        counts["With a price"][page["type"]] += any(p["price"] for p in found["products"])
        for check, holds in checks(page, found):
            results[check].append(holds)
            if not holds:
                print(f"Not so: {check}: {page['url']}", file=sys.stderr)
    table(("", "Product", "Service"), *((k, n["product"], n["service"]) for k, n in counts.items()))
    table(("Check", "Holds", "Of"), *((k, sum(r), len(r)) for k, r in sorted(results.items())))
    times = (
        (k, f"{statistics.median(t):.1f}", f"{statistics.mean(t):.1f}") for k, t in cpu.items()
    )
    table(("CPU per page, ms", "Median", "Mean"), *times)


if __name__ == "__main__":
    main()
