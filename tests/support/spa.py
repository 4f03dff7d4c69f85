"""Pages whose content only their scripts bring, and crawling them."""

from contextlib import AsyncExitStack, suppress
from pathlib import Path

import psutil
import pytest
import pytest_asyncio
from aiohttp import web
from browser import chromium_path
from sites import Site, reply

import acrawl

VUE = Path("/usr/share/javascript/vue/vue.min.js")
PRELUDE = """
const app = document.getElementById("app");
const show = (html) => app.insertAdjacentHTML("beforeend", html);
const outcome = (...request) => fetch(...request).then((r) => r.text(), () => "refused");
"""


def rendering_client():
    chromium_path()  # skips where there is none
    return acrawl.Client(render="auto", rate=0)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def client():
    """One browser for a module's tests, which therefore share a loop."""
    async with rendering_client() as client:
        yield client


@pytest_asyncio.fixture(loop_scope="module")
async def serve():
    """The usual `serve`, on that loop."""
    async with AsyncExitStack() as stack:

        async def start(pages=(), **where):
            site = await Site(pages).start(**where)
            stack.push_async_callback(site.stop)
            return site

        yield start


def shell(code, head=""):
    """An empty page that runs `code`, with `app`, `show(html)` and `outcome(url)` at hand."""
    script = f'<script type="module">{PRELUDE}{code}</script>'
    return f'<!doctype html><title>Shell</title>{head}<div id="app"></div>{script}'


def script(code, **headers):
    return reply(code, Content_Type="text/javascript", **headers)


def vue_shop(products):
    """A Vue application: every path gets the same shell, and a router fills it from an API."""
    if not VUE.exists():
        pytest.skip("Vue is not installed (apt install libjs-vue)")
    application = """
        new Vue({
          el: "#app",
          data: { products: null, id: location.pathname.split("/product/")[1] },
          async created() {
            this.products = await (await fetch("/api/products")).json();
            document.title = this.id ? this.products[this.id] : "Shop";
          },
          template: `<main>
            <p v-if="!products">Loading…</p>
            <h1 v-else-if="id">{{ products[id] }}</h1>
            <ul v-else><li v-for="(name, id) in products"><a :href="'/product/' + id">{{ name }}</a>
            </li></ul></main>`,
        });
    """
    return {
        "*": '<div id="app"></div><script src="/vue.js"></script><script src="/app.js"></script>',
        "/robots.txt": "",
        "/sitemap.xml": reply(status=404),
        "/vue.js": script(VUE.read_bytes()),
        "/app.js": script(application),
        "/api/products": lambda request: web.json_response(products),
    }


async def crawled(client, seeds, **options):
    """Each path to its page."""
    async with client.crawl(seeds, **options) as pages:
        return {"/" + page.url.split("/", 3)[3]: page async for page in pages}


def browser_processes(pid=None):
    """Chromium's and the driver's, among the descendants of a process."""
    found = []
    for process in psutil.Process(pid).children(recursive=True):
        with suppress(psutil.Error):
            if any(word in process.exe().lower() for word in ("chrom", "playwright")):
                found.append(process)
    return found
