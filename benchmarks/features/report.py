"""Time and memory of reporting on a large crawl, and how soon the page opens.

The crawl is generated: every page has 5 kB of text, 100 links, twelve headings and the design and
business parts; one URL in fifty is broken, and most pages fail two or three checks.
"""

import argparse
import asyncio
import random
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec

from acrawl.base.page import Page
from benchmarks.harness.measure import measure
from tests.support.browser import tab

SITE = "https://shop.example"
WORDS = [f"word{n}" for n in range(5000)]
DESIGN = {
    "colors": [{"color": f"#1{n}3456", "share": 0.2} for n in range(5)],
    "fonts": [{"font": "Inter", "share": 1.0}],
    "responsive": True,
    "columns": 2,
    "sections": 4,
    "images": {"total": 6, "missing_alt": 1, "types": {"jpeg": 5, "svg": 1}},
    "unread_stylesheets": 0,
}
BUSINESS = {
    "name": "The shop",
    "tagline": None,
    "type": None,
    "address": None,
    "emails": ["hello@shop.example"],
    "phones": [],
    "social": [],
    "testimonials": [],
    "words": 600,
    "sources": {"name": "json-ld"},
}
# The script is the last thing in the file, so the page is ready once the document is.
READY_MS = "performance.getEntriesByType('navigation')[0].domContentLoadedEventEnd"
PAINT_MS = "performance.getEntriesByName('first-contentful-paint')[0]?.startTime"


def address(number: int) -> str:
    if number == 0:
        return SITE + "/"
    return f"{SITE}/department-{number % 40}/products/a-product-with-a-long-name-{number}"


def generate(size: int) -> Iterator[Page]:
    rng = random.Random(0)
    addresses = [address(number) for number in range(size)]
    filler = " ".join(rng.choices(WORDS, k=560))
    for number, url in enumerate(addresses):
        page = Page(
            url=url,
            final_url=url,
            status=200,
            content_type="text/html",
            size=rng.randrange(20_000, 90_000),
            seed=addresses[0],
            source="link" if number else "seed",
            fetched_at="2026-01-01T00:00:00Z",
            elapsed_ms=round(rng.lognormvariate(5, 0.8), 1),
        )
        if number % 50 == 49:
            page.status, page.error = 404, "http"
        else:
            below = addresses[number * 8 + 1 : number * 8 + 9]
            targets = [*addresses[:40], *below, *rng.sample(addresses, 60 - len(below) - 2)]
            outside = [f"https://social.example/share/{number}/{n}" for n in range(2)]
            page.links = list(dict.fromkeys(targets + outside))
            fill(page, f"{number} {filler}", rng)
        yield page


def fill(page: Page, text: str, rng: random.Random) -> None:
    page.title = " ".join(rng.choices(WORDS, k=rng.randrange(4, 10)))
    page.description = rng.choice([None, " ".join(rng.choices(WORDS, k=20))])
    page.headings = [{"level": 1 + n % 3, "text": f"{page.title} {n}"} for n in range(12)]
    page.text = text
    product = {"name": page.title, "price": 9.5, "currency": "EUR", "source": "json-ld"}
    page.design, page.business = DESIGN, BUSINESS | {"products": [product]}


async def opening(report: Path) -> tuple[float, float]:
    """Milliseconds until Chromium first paints the page, and until all of it works."""
    async with tab() as page:
        await page.goto(report.as_uri())
        painted = await (await page.wait_for_function(PAINT_MS)).json_value()
        return painted, await page.evaluate(READY_MS)


def rows(size: int, folder: Path) -> Iterator[str]:
    crawl = folder / "crawl.jsonl"
    with crawl.open("wb") as file:
        file.writelines(msgspec.json.encode(page) + b"\n" for page in generate(size))
    for command, name in [
        ("report", "report.html"),
        ("report", "report.json"),
        ("sitemap", "tree.json"),
    ]:
        out = folder / name
        usage = measure([sys.executable, "-m", "acrawl", command, crawl, "-o", out, "--overwrite"])
        if usage.status:
            raise SystemExit(usage.stderr)
        opens = ""
        if out.suffix == ".html" and shutil.which("chromium"):
            opens = "{:,.0f} ms; {:,.0f} ms".format(*asyncio.run(opening(out)))
        yield (
            f"| {size:,} ({crawl.stat().st_size / 1e6:,.0f} MB) | `{command} -o {name}` "
            f"| {usage.wall:.1f} s | {usage.cpu:.1f} s | {usage.memory / 2**20:,.0f} MiB "
            f"| {out.stat().st_size / 1e6:.1f} MB | {opens} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[10_000, 100_000], metavar="PAGES")
    sizes = parser.parse_args().sizes
    print("| Pages | Command | Wall | CPU | Memory | Output | First paint; ready |")
    print("|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        for size in sizes:
            for row in rows(size, Path(folder)):
                print(row, flush=True)


if __name__ == "__main__":
    main()
