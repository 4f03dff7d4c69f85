"""A seeded model: a site changes over many nights, with outages, limits and kills.

An index follows the change feed. It never lacks a live page that it once had, never takes in what
stood in for one, and equals a fresh export after each clean night.
ACRAWL_SEEDS=200 plays more seeds.
"""

import os
import random

import pytest
from aiohttp import web
from running import crawled
from sites import redirect, reply

import acrawl
from acrawl.export import changes, chunks

SEEDS = range(int(os.environ.get("ACRAWL_SEEDS", "4")))
NIGHTS = 10
PER_PAGER = 4
FOOTER = "<p>Printed on recycled electrons, by a press that takes pride in every letter.</p>"
STAND_IN = "<title>STAND-IN</title><h1>STAND-IN</h1><p>Please come back later.</p>"


def hang_up(request):
    request.transport.abort()
    return web.Response()


FAULTS = [
    hang_up,
    redirect("/wait"),
    redirect("/wait", 307),
    redirect("/broken"),
    redirect("/broken", 301),
    lambda request: redirect(f"/login?next={request.path}")(request),
    reply(STAND_IN + "<input type=password>"),
    reply("<title>Just a moment...</title>STAND-IN"),
    reply(status=202),
    reply(status=204),
    reply(""),
    reply(STAND_IN, status=403),
    reply(STAND_IN, status=500),
]
FIXED = {
    "/robots.txt": reply("", Content_Type="text/plain"),
    "/wait": reply(STAND_IN),
    "/login": reply(STAND_IN + "<input type=password>"),
    "/broken": reply(status=500),
}


class Blog:
    """Posts that are listed a few at a time on a chain of pagers."""

    def __init__(self, rng):
        self.rng, self.count = rng, 0
        self.posts, self.gone, self.faults = {}, {}, {}
        for _ in range(rng.randint(6, 14)):
            self.add()

    def name(self):
        self.count += 1
        return f"/post/{self.count}"

    def text(self):
        words = (
            "".join(self.rng.choices("aeioubdkmrt", k=6)) for _ in range(self.rng.randint(9, 60))
        )
        return " ".join(words).capitalize() + "."

    def add(self):
        self.posts = {
            self.name(): [self.text() for _ in range(self.rng.randint(1, 3))]
        } | self.posts

    def change(self):
        rng, path = self.rng, self.rng.choice(list(self.posts))
        match rng.choice(["add", "edit", "cut", "delete", "move", "copy"]):
            case "add":
                self.add()
            case "edit":
                self.posts[path] = [self.text(), *self.posts[path][1:]]
            case "cut":
                self.posts[path] = self.posts[path][:1]
            case "delete" if len(self.posts) > 3:
                del self.posts[path]
                self.gone[path] = reply(status=rng.choice([404, 410]))
            case "move":
                self.posts[new := self.name()] = self.posts.pop(path)
                self.gone[path] = redirect(new, rng.choice([301, 308]))
            case "copy":
                self.posts[self.name()] = self.posts[path]

    def pages(self):
        paths, pages = list(self.posts), {}
        for path, texts in self.posts.items():
            sections = "".join(f"<h2>Part {n}</h2><p>{text}</p>" for n, text in enumerate(texts))
            pages[path] = f"<title>{texts[0][:20]}</title><main>{sections}{FOOTER}</main>"
        for start in range(0, len(paths), PER_PAGER):
            listed = paths[start : start + PER_PAGER]
            listed += [f"/page/{start + PER_PAGER}"] * (start + PER_PAGER < len(paths))
            menu = "".join(f'<a href="{path}">{path}</a> ' for path in listed)
            html = f"<title>From {start}</title><main><p>Posts from {start} on.</p><p>{menu}</main>"
            pages[f"/page/{start}" if start else "/"] = html
        return pages

    def answer(self, request):
        path = request.path
        if handler := FIXED.get(path) or self.faults.get(path, self.faults.get("*")):
            return handler(request)
        if (html := self.pages().get(path)) is None:
            return self.gone.get(path, reply(status=404))(request)
        if request.headers.get("If-None-Match") == (tag := f'"{hash(html)}"'):
            return web.Response(status=304)
        return web.Response(text=html, content_type="text/html", headers={"ETag": tag})


def bad_night(blog, rng):
    """Give the site its faults, and the crawl its limits."""
    kind = rng.choice(["outage", "faults", "limit", "both"])
    if kind == "outage":
        blog.faults = {"*": rng.choice([*FAULTS, reply(STAND_IN)])}
    elif kind != "limit":
        paths = [*blog.pages(), *blog.gone]
        blog.faults = {path: rng.choice(FAULTS) for path in rng.sample(paths, rng.randint(1, 4))}
    limits = [{"max_pages": rng.randint(1, 8)}, {"max_depth": rng.randint(0, 2)}]
    return rng.choice(limits) if kind in ("limit", "both") else {}


async def crawl_through_kills(url, output, rng, **options):
    options |= {"output": output, "resume": True, "extract": "sections"}
    await crawled(url, retries=0, outage_wait=0, **options)
    while rng.random() < 0.3:
        whole = output.read_bytes()
        output.write_bytes(whole[: rng.randrange(len(whole))])
        await crawled(url, retries=0, outage_wait=0, **options)
    lines = list(acrawl.load(output))
    assert len({page.url for page in lines}) == len(lines)
    return lines


def texts_in(index):
    return "\n".join(chunk["text"] for chunk in index.values())


@pytest.mark.parametrize("seed", SEEDS)
async def test_index_follows_a_site_through_many_nights(serve, tmp_path, seed):
    rng = random.Random(seed)
    blog = Blog(rng)
    site = await serve({"*": blog.answer})
    index, since, old, known = {}, None, [], set()
    for night in range(NIGHTS):
        for _ in range(rng.randint(0, 4)):
            blog.change()
        blog.faults, is_clean = {}, night in (0, NIGHTS - 1) or rng.random() < 0.3
        limits = {} if is_clean else bad_night(blog, rng)
        output = tmp_path / f"{night}.jsonl{rng.choice(['', '.gz', '.zst'])}"
        new = await crawl_through_kills(site.url(), output, rng, since=since, **limits)
        for change in changes(new, old, chunk_size=200, allow_mass_delete=True):
            index.pop(change["id"], None)
            index |= {change["id"]: change} if change.pop("op") == "upsert" else {}
        since, old = output, new

        texts = texts_in(index)
        live = {(path, text[:40]) for path, post in blog.posts.items() for text in post}
        assert [path for path, start in known & live if start not in texts] == []
        stand_ins = {chunk["url"] for chunk in index.values() if "STAND" in chunk["text"]}
        bringers = {page.url for page in new if page.ok and page.final_url in stand_ins}
        assert not bringers & {site.url(path) for path, _ in known}
        read = {page.final_url for page in new if page.ok}
        known = {
            (path, start)
            for path, start in live
            if (path, start) in known
            or (site.url(path) in read and path not in blog.faults and "*" not in blog.faults)
        }
        if is_clean:
            fresh, _ = await crawled(site.url(), extract="sections")
            assert index == {chunk["id"]: chunk for chunk in chunks(fresh, chunk_size=200)}
