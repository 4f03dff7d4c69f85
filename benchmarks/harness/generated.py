"""A site of any size, made from its page numbers: pages cost microseconds, and no disk."""

import random
from dataclasses import dataclass

SECTIONS = (b"guides", b"reference", b"news", b"products", b"support", b"community", b"research")
HOME = "/guides/notes-on-topic-0.html"
CHILDREN = 10
LAYOUTS = 211
WORDS = (  # noqa: SIM905
    "the of and to in a is for with that on as by this are from or be can when each which request "
    "server page value example network library release support customer product window research "
    "configuration performance documentation environment interface naïve café — &amp; 2024 3.5"
).split()

PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title} | Page %(number)d</title>
<meta name="description" content="{description}"><meta property="og:title" content="{title}">
<link rel="stylesheet" href="/static/site.css">
<style>{style}</style>
<script>{script}</script>
</head>
<body class="page">
<header class="site-header"><nav aria-label="Main"><ul class="menu">{menu}</ul></nav></header>
<div class="layout"><main id="main"><article><h1>{title}</h1>
{sections}
</article></main>
<aside class="sidebar"><h2>Read next</h2><ul>%(links)b</ul></aside></div>
<footer class="site-footer"><p>{description}</p><a href="#main">Back to top</a>
<a href="https://social.invalid/share">Share</a> <a href="mailto:web@site.invalid">Write</a>
</footer>
</body>
</html>
"""
SECTION = """<section id="part-{number}" class="content-block">
<h2>{heading}<a class="anchor" href="#part-{number}">¶</a></h2>
<p>{0} <strong>{1}</strong> {2} <code class="literal">{3}</code> {4}</p>
<div class="card"><div class="card-body"><ul><li>{5}</li><li><em>{6}</em></li></ul></div></div>
<table class="data"><tr><th>{7}</th><td>{8}</td></tr><tr><th>{9}</th><td>{10}</td></tr></table>
<figure><img src="/static/{number}.png" alt="{heading}" loading="lazy"></figure><p>{11}</p>
</section>"""
SMALL_PAGE = (
    b"<!DOCTYPE html><title>Page %(number)d</title><h1>Page %(number)d</h1><ul>%(links)b</ul>"
)
LINK = b'<li><a href="%b/%b/notes-on-topic-%d.html">Notes on topic %d</a></li>\n'


@dataclass(frozen=True)
class Site:
    """Pages form a tree, so all can be reached, and each also links to others far and wide."""

    links: list[bytes]  # to each page
    layouts: list[bytes]
    related: int

    def page(self, path: bytes) -> bytes | None:
        pages = len(self.links)
        digits = path.rpartition(b"-")[2].removesuffix(b".html")
        if not digits.isdigit() or (number := int(digits)) >= pages:
            return None
        children = range(number * CHILDREN + 1, min((number + 1) * CHILDREN + 1, pages))
        related = [(number * 7919 + n * 104729) * n % pages for n in range(self.related)]
        links = b"".join([self.links[n] for n in (number // CHILDREN, *children, *related)])
        return self.layouts[number % len(self.layouts)] % {b"number": number, b"links": links}


def make_site(pages: int, small: bool) -> Site:
    links = list(map(_link, range(pages)))
    if small:
        return Site(links, [SMALL_PAGE], related=6)
    dice = random.Random(0)
    menu = b"".join(links[:25]).decode()
    return Site(links, [_layout(dice, menu) for _ in range(LAYOUTS)], related=20)


def _link(number: int) -> bytes:
    start = b"" if number % 3 else b".."
    return LINK % (start, SECTIONS[number % len(SECTIONS)], number, number)


def _layout(dice: random.Random, menu: str) -> bytes:
    def words(count: int) -> str:
        return " ".join(dice.choices(WORDS, k=count))

    def section(number: int) -> str:
        texts = map(words, (25, 2, 20, 1, 20, 8, 6, 1, 4, 1, 4, 30))
        return SECTION.format(*texts, number=number, heading=words(4))

    page = PAGE.format(
        title=words(6),
        description=words(22),
        style=".card > .card-body { margin: 0 auto; padding: 1rem; color: #333 }\n" * 20,
        script="window.queue = window.queue || []; queue.push({event: 'view'});\n" * 30,
        menu=menu,
        sections="\n".join(map(section, range(round(dice.lognormvariate(2.5, 0.7))))),
    )
    # Raw UTF-8 would set off spider-rs's encoding detector, and time that instead of its crawl.
    return page.encode("ascii", "xmlcharrefreplace")
