"""Items a second from a generated shop, against a tuned Scrapy spider with the same selectors.

python -m benchmarks.features.fields [PRODUCTS [RUNS]]

Each run is timed from the command's start to its exit, and must give exactly the shop's items.
"""

import json
import random
import statistics
import sys
import tempfile
from collections.abc import Callable
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.harness.generated import WORDS
from benchmarks.harness.measure import Usage
from benchmarks.harness.sites import serve_folder
from benchmarks.races.crawlers import Job, Launch, acrawl_launcher, launch_scrapy, run

FIELDS = r"""
[card]
match = "/list/*"
each = ".card"
fields.name = "h2"
fields.link = { css = "a", attr = "href" }
fields.price = { css = ".price", type = "number" }

[product]
match = "/product/*"

[product.fields]
name = "h1"
price = { css = ".price", type = "number" }
sku = { css = ".meta", regex = 'SKU (\w+)' }
stock = { css = ".stock", type = "integer" }
added = { css = ".added", type = "date" }
image = { css = ".gallery img", attr = "src" }
tags = { css = ".tag", all = true }
about = ".about"
brand = { jsonld = "Product.brand.name" }
"""
PAGE = """<!DOCTYPE html><html lang="en"><head><meta charset="utf-8"><title>{title}</title>
<meta name="description" content="{title}"><style>{style}</style><script>{script}</script></head>
<body><header><nav><ul>{menu}</ul></nav></header><main>{main}</main>
<footer><p>A generated shop.</p></footer></body></html>"""
CARD = """<li class="card"><a href="../product/{number}.html"><img src="{image}" alt="">
<h2>{name}</h2></a><p><span class="price">{shown_price}</span> <button>Buy</button></p></li>"""
PRODUCT = """<div class="gallery"><img src="{image}" alt=""></div><h1>{name}</h1>
<p><span class="price">{shown_price}</span></p><p class="stock">In stock ({stock} available)</p>
<p class="meta">Article: SKU {sku}</p><p>Added <span class="added">{shown_day}</span></p>
<ul>{shown_tags}</ul><p class="about">{about}</p><section>{reviews}</section><ul>{related}</ul>
<script type="application/ld+json">{jsonld}</script>"""
REVIEW = '<article class="review"><h3>{}</h3><div><b>{}</b> wrote:</div><p>{}</p></article>'
PER_LIST, MENU_LISTS, RELATED, CONCURRENCY = 24, 40, 8, 30
STYLE = ".card > a { margin: 0 auto; padding: 1rem; color: #333 }\n" * 60
SCRIPT = "window.queue = window.queue || []; queue.push({event: 'view'});\n" * 60
PLAIN_WORDS = [word for word in WORDS if word.isalpha()]

Item = dict[str, Any]


class Shop:
    """Listing pages that lead to product pages, and the items that they hold."""

    def __init__(self, size: int) -> None:
        self._dice = random.Random(0)
        self._products = [self._product(number) for number in range(size)]
        self._lists = range(-(-size // PER_LIST))
        self._menu = _links("/list", self._lists[:MENU_LISTS])

    def _words(self, count: int) -> str:
        return " ".join(self._dice.choices(PLAIN_WORDS, k=count))

    def _product(self, number: int) -> Item:
        dice = self._dice
        price, day = dice.randrange(100, 500_000) / 100, date(2020, 1, 1) + timedelta(number % 1500)
        return {
            "number": number,
            "name": f"{self._words(4)} {number}",
            "price": price,
            "shown_price": f"{price:,.2f} €".translate(str.maketrans(",.", ".,")),
            "sku": f"A{number:06}",
            "stock": dice.randrange(500),
            "added": day.isoformat(),
            "shown_day": f"{day.day} {day:%B %Y}",
            "image": f"/images/{number}.jpg",
            "tags": self._words(3).split(),
            "about": self._words(80),
            "brand": self._words(2),
        }

    def write(self, folder: Path) -> None:
        pages = {"list": map(self._list_page, self._lists)}
        pages["product"] = map(self._product_page, self._products)
        for name, texts in pages.items():
            (folder / name).mkdir()
            for number, text in enumerate(texts):
                (folder / name / f"{number}.html").write_text(text, "utf-8")

    def _page(self, title: str, main: str) -> str:
        return PAGE.format(title=title, style=STYLE, script=SCRIPT, menu=self._menu, main=main)

    def _list_page(self, number: int) -> str:
        shown = self._products[number * PER_LIST : (number + 1) * PER_LIST]
        cards = "".join(CARD.format(**product) for product in shown)
        pager = _links("/list", self._lists[number : number + 10])
        return self._page(f"Page {number}", f"<ul>{cards}</ul><ul>{pager}</ul>")

    def _product_page(self, product: Item) -> str:
        dice, brand = self._dice, {"@type": "Brand", "name": product["brand"]}
        reviews = (map(self._words, (5, 2, 50)) for _ in range(dice.randrange(30)))
        main = PRODUCT.format(
            **product,
            shown_tags="".join(f'<li class="tag">{tag}</li>' for tag in product["tags"]),
            reviews="".join(REVIEW.format(*review) for review in reviews),
            related=_links("/product", dice.choices(range(len(self._products)), k=RELATED)),
            jsonld=json.dumps({"@type": "Product", "name": product["name"], "brand": brand}),
        )
        return self._page(product["name"], main)

    def items(self, site: str) -> list[Item]:
        names = ("name", "price", "sku", "stock", "added", "tags", "about", "brand")
        items = []
        for product in self._products:
            own = {name: product[name] for name in names}
            items.append({"kind": "product", **own, "image": site + product["image"][1:]})
            link = f"{site}product/{product['number']}.html"
            items.append({"kind": "card", "name": own["name"], "price": own["price"], "link": link})
        return _in_order(items)


def _links(folder: str, numbers: Any) -> str:
    return "".join(f'<li><a href="{folder}/{n}.html">Number {n}</a></li>' for n in numbers)


def _in_order(items: list[Item]) -> list[Item]:
    return sorted(items, key=lambda item: (item["kind"], item["name"]))


def scrape(launch: Callable[[Job, Path], Launch], seed: str, expected: list[Item]) -> Usage:
    with tempfile.TemporaryDirectory() as name:
        folder, output = Path(name), Path(name, "pages.jsonl")
        (folder / "seeds.txt").write_text(seed)
        (folder / "fields.toml").write_text(FIELDS)
        usage = run(launch(Job([seed], CONCURRENCY, CONCURRENCY), output), folder, limit=600)
        lines = output.read_bytes().splitlines() if output.exists() else []
    found = _in_order([item for line in lines for item in json.loads(line)["items"]])
    if found != expected:
        raise SystemExit(f"Its {len(found):,} items are not the shop's.\n{usage.stderr}")
    return usage


def main(products: int = 8000, runs: int = 3) -> None:
    fields = ("--fields", "fields.toml")
    launchers = {
        "Scrapy, tuned": partial(launch_scrapy, script="shop_with_scrapy.py"),
        "acrawl": acrawl_launcher(*fields),
        "acrawl, `--omit meta,text`": acrawl_launcher(*fields, "--omit", "meta,text"),
    }
    shop, speeds = Shop(products), []
    print("| Crawler | Items/s | Times Scrapy | CPU | Memory |\n|---|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as folder, serve_folder(Path(folder)) as site:
        shop.write(Path(folder))
        expected = shop.items(site)
        for name, launch in launchers.items():
            usages = [scrape(launch, f"{site}list/0.html", expected) for _ in range(runs)]
            wall, cpu, memory = (
                statistics.median(getattr(usage, figure) for usage in usages)
                for figure in ("wall", "cpu", "memory")
            )
            speeds.append(speed := len(expected) / wall)
            figures = f"{speed:,.0f} | {speed / speeds[0]:.1f} | {cpu:.1f} s"
            print(f"| {name} | {figures} | {memory / 2**20:.0f} MiB |", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
