"""What a rendered page's record holds."""

# ruff: noqa: F401, F811 (the fixtures are imported)
import pytest
from sites import reply
from spa import client, crawled, script, serve, shell, vue_shop

pytestmark = pytest.mark.asyncio(loop_scope="module")

LATE = 'setTimeout(() => show("<p>late</p>"), 400); show("<p>early</p>")'
SHADOWS = """
    customElements.define("x-card", class extends HTMLElement {
      connectedCallback() {
        this.attachShadow({mode: "open"}).innerHTML = `<style>p {}</style><h2>Card</h2>
          <p><slot name="lead">none</slot></p><x-inner></x-inner><p><slot name="x">spare</slot>`;
      }
    });
    customElements.define("x-inner", class extends HTMLElement {
      connectedCallback() {
        const root = this.attachShadow({mode: "open"});
        setTimeout(() => (root.innerHTML = '<p><a href="/deep">deep</a>'), 50);
      }
    });
    show('<x-card><i>unslotted</i><b slot="lead">slotted</b></x-card>');
"""
ENDLESS = """
    let batch = 0;
    const more = () => show(`<p style="height: 2000px">batch ${batch++}</p>`);
    more();
    addEventListener("scroll", async () => {
      if (scrollY + innerHeight >= document.body.scrollHeight - 5) await outcome("/"), more();
    });
"""
ON_SIGHT = """
    show(`<div style="height: 90vh; overflow: auto"><p style="height: 2000px">top</p>
      <p id="lazy" style="height: 9px"></p><p style="height: 4000px">end</p></div>`);
    new IntersectionObserver(([seen]) => seen.isIntersecting && (lazy.textContent = "middle"))
      .observe(lazy);
"""
BANNER = """
    show(`<div id="b" style="position: fixed">We use cookies.
      <button>Accept all</button><button>Reject all</button></div>`);
    b.onclick = ({target}) => { b.className = "shut"; show(`<p>after ${target.textContent}</p>`) };
"""
NO_BANNER = """
    show("<h1>Cookie dough</h1><p>Buy it?</p><button id=b>OK</button>");
    b.onclick = () => show("bought");
"""
TEXTS = {
    "timer": (shell(LATE), "early\nlate"),
    "slow data": (shell('show("<p>menu</p>"); show(await outcome("/slow"))'), "menu\nslow"),
    "module": (shell('show((await import("/module.js")).word)'), "imported"),
    "decoded": (shell('show(atob("aGlkZGVu"))'), "hidden"),
    "shadow roots": (shell(SHADOWS), "Card\nslotted\ndeep\nspare"),
    "loaded on sight": (shell(ON_SIGHT), "top\nmiddle\nend"),
    "banner": (shell(BANNER, "<style>.shut {display: none}</style>"), "after Reject all"),
    "no banner": (shell(NO_BANNER), "Cookie dough\nBuy it?\nOK"),
    "dialogs": (shell('alert("a"); confirm("b"); show("on")'), "on"),
    "script error": (shell('show("half"); missing()'), "half"),
    "worker": (shell('new Worker("/worker.js").onmessage = ({data}) => show(data)'), "slow"),
    "polling": (shell('show("news"); for (;;) await outcome("/module.js")'), "news"),
    "sandboxed": (
        reply(shell('show("run")') + "as is", Content_Security_Policy="sandbox"),
        "as is",
    ),
    "encoding": (
        reply(shell('show("Да")', "<meta charset=windows-1251>").encode("cp1251")),
        "Да",
    ),
    "lone surrogate": (shell('show("a\\ud800")'), "a\ufffd"),
}


async def test_text_that_scripts_bring_is_in_the_record(client, serve):
    site = await serve(
        {f"/{name.replace(' ', '-')}": page for name, (page, _) in TEXTS.items()}
        | {
            "/slow": reply("slow", delay=0.4),
            "/module.js": script('export const word = "imported"'),
            "/worker.js": script('fetch("/slow").then((r) => r.text()).then(postMessage)'),
        }
    )
    seeds = {name: site.url(f"/{name.replace(' ', '-')}") for name in TEXTS}
    async with client.crawl(list(seeds.values()), max_depth=0) as pages:
        found = {page.url: page.detail or page.text async for page in pages}
    assert {name: found[url] for name, url in seeds.items()} == {
        name: text for name, (_, text) in TEXTS.items()
    }


async def test_a_vue_application_is_crawled_through_the_links_it_adds(client, serve):
    site = await serve(vue_shop(["Café", "Tea", "Milk"]))
    pages = await crawled(client, site.url(), extract="markdown")
    assert {path: page.title for path, page in pages.items()} == {
        "/": "Shop",
        "/product/0": "Café",
        "/product/1": "Tea",
        "/product/2": "Milk",
    }
    assert "# Tea" in pages["/product/1"].markdown
    assert not any(page.needs_js for page in pages.values())
    once = [*pages, "/vue.js", "/app.js"]
    assert sorted(site.paths) == sorted(once + ["/api/products"] * 4)


async def test_an_endless_page_is_scrolled_as_often_as_allowed(client, serve):
    site = await serve({"/": shell(ENDLESS)})
    page = await client.fetch(site.url(), max_scrolls=2)
    assert page.text == "batch 0\nbatch 1\nbatch 2"


async def test_wait_for_outlasts_the_settling_and_says_when_nothing_matches(client, serve):
    code = """show("soon");
        const id = setInterval(() => (show("<h1>here</h1>"), clearInterval(id)), 700)"""
    site = await serve({"/": shell(code)})
    assert (await client.fetch(site.url(), wait_for="#app h1")).text == "soon\nhere"
    page = await client.fetch(site.url(), wait_for="h2", timeout=0.5)
    assert (page.error, page.detail) == ("render", "Nothing matched h2 within 0.5 s.")
    assert page.text.startswith("soon")


async def test_always_runs_full_pages_too_and_auto_does_not(client, serve):
    full = f"<p>{'word ' * 300}</p><script>document.write('added')</script>"
    site = await serve({"/": full, "/a.txt": reply("<b>plain", Content_Type="text/plain")})
    assert "added" not in (await client.fetch(site.url())).text
    assert "added" in (await client.fetch(site.url(), render="always")).text
    assert (await client.fetch(site.url("/a.txt"), render="always")).text == "<b>plain"


async def test_links_are_resolved_against_the_address_that_a_router_sets(client, serve):
    site = await serve({"/": shell('history.pushState(0, "", "/en/"); show("<a href=a>a</a>")')})
    page = await client.fetch(site.url())
    assert (page.final_url, page.links) == (site.url(), [site.url("/en/a")])


async def test_handlers_and_the_dom_see_the_rendered_page(client, serve):
    site = await serve({"/": shell('show("<h1>é</h1>")')})
    handlers = {"/*": lambda url, page, context: {"data": page.dom.css_first("h1").text()}}
    page = await client.fetch(site.url(), handlers=handlers, extract="headers,html")
    assert (page.data, page.dom.css_first("h1").text()) == ("é", "é")
    assert page.html.startswith("<!DOCTYPE html>")
    assert page.size == int(page.headers["content-length"])


async def test_fields_see_the_rendered_page(client, serve):
    site = await serve({"/": shell('show("<b>4,50 €</b>")')})
    fields = {"tea": {"fields": {"price": {"css": "b", "type": "number"}}}}
    page = await client.fetch(site.url(), fields=fields)
    assert page.items == [{"kind": "tea", "price": 4.5}]


async def test_since_sees_new_data_behind_an_unchanged_shell(client, serve, tmp_path):
    def same(request):
        status = 304 if "If-None-Match" in request.headers else 200
        return reply(shell('show(await outcome("/data"))'), status, ETag='"1"')(request)

    site = await serve({"/": same, "/data": "old"})
    await crawled(client, site.url(), output=tmp_path / "old.jsonl")
    site.pages["/data"] = "new"
    page = (await crawled(client, site.url(), since=tmp_path / "old.jsonl"))["/"]
    assert (page.change, page.text) == ("changed", "new")


@pytest.mark.parametrize(
    ("label", "word", "escaped"),
    [("iso-8859-1", "café", "caf%E9"), ("shift_jis", "茶", "%92%83"), ("euc-kr", "차", "%C2%F7")],
)
async def test_queries_and_scripts_are_in_the_pages_own_encoding(
    client, serve, label, word, escaped
):
    code = f'document.write(`<a href="/find?q={word}">{word}</a>`)'
    page = f'<meta charset="{label}"><body><script src="/a.js"></script>'
    site = await serve({"/": reply(page.encode(label)), "/a.js": script(code.encode(label))})
    found = await client.fetch(site.url(), render="always")
    assert (found.text, found.links) == (word, [site.url(f"/find?q={escaped}")])
