"""Scrapy on the shop of benchmarks/features/fields.py, with the selectors of its fields.

It is tuned past what Scrapy's manual teaches: the selectors are compiled once and run on the lxml
tree, and items are written straight to the file, past the item pipeline and the feed exporter.
"""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any
from urllib.parse import urljoin

from common import OUTPUT, new_links
from lxml.etree import XPath
from parsel import css2xpath
from scrapy import Request
from scrapy.http import Response
from with_scrapy import Site, run


def every(css: str) -> XPath:
    return XPath(css2xpath(css), smart_strings=False)


def first(css: str) -> XPath:
    return XPath(f"normalize-space(({css2xpath(css)})[1])", smart_strings=False)


CARDS, TAGS = every(".card"), every(".tag::text")
H1, H2, LINK, IMAGE = map(first, ("h1", "h2", "a::attr(href)", ".gallery img::attr(src)"))
PRICE, META, STOCK, ADDED, ABOUT = map(first, (".price", ".meta", ".stock", ".added", ".about"))
JSONLD = first('script[type="application/ld+json"]')
SKU, DIGITS = re.compile(r"SKU (\w+)"), re.compile(r"\d+")


def price(node: Any) -> float:
    return float(PRICE(node).removesuffix(" €").replace(".", "").replace(",", "."))


def card(url: str, node: Any) -> dict[str, Any]:
    link = urljoin(url, LINK(node))
    return {"kind": "card", "name": H2(node), "link": link, "price": price(node)}


def product(url: str, root: Any) -> dict[str, Any]:
    return {
        "kind": "product",
        "name": H1(root),
        "price": price(root),
        "sku": SKU.search(META(root))[1],
        "stock": int(DIGITS.search(STOCK(root))[0]),
        "added": datetime.strptime(ADDED(root), "%d %B %Y").date().isoformat(),
        "image": urljoin(url, IMAGE(root)),
        "tags": TAGS(root),
        "about": ABOUT(root),
        "brand": json.loads(JSONLD(root))["brand"]["name"],
    }


class Shop(Site):
    def parse(self, response: Response) -> Iterator[Request]:
        url, root = response.url, response.selector.root
        items = [product(url, root)] if "/product/" in url else [card(url, n) for n in CARDS(root)]
        OUTPUT.write(json.dumps({"url": url, "items": items}) + "\n")
        for link in new_links(url, root):
            yield Request(link, dont_filter=True)


run(Shop)
