"""The crawl's rules hold for what the browser requests."""

# ruff: noqa: F401, F811 (the fixtures are imported)
import pytest
from aiohttp import web
from sites import links, redirect, reply
from spa import client, crawled, script, serve, shell

pytestmark = pytest.mark.asyncio(loop_scope="module")


def header(site, path, name):
    return next(hit for hit in site.log if hit.path == path).headers.get(name)


async def test_only_what_can_bring_content_is_requested(client, serve):
    head = """<link rel=stylesheet href=/style.css><link rel=icon href=/icon.png>
        <link rel=prefetch href=/prefetch><link rel=manifest href=/manifest>
        <script type=speculationrules>{"prefetch": [{"urls": ["/guess"]}],
            "prerender": [{"urls": ["/prerender"]}]}</script>"""
    code = """
        show("<p>text</p><img src=/image.png><video src=/video.mp4 autoplay></video>");
        show("<iframe src=/frame></iframe><object data=/object></object>");
        navigator.sendBeacon("/beacon");
        new EventSource("/events");
        new WebSocket(`ws://${location.host}/socket`);
        open("/popup");
        navigator.serviceWorker?.register("/service.js");
        new SharedWorker(URL.createObjectURL(new Blob([`fetch("${origin}/shared")`])));
        await outcome("/delete", {method: "DELETE"});
        show(typeof RTCPeerConnection);
    """
    css = "@font-face {font-family: f; src: url(/font)} p {font-family: f; background: url(/back)}"
    site = await serve({"/": shell(code, head), "/style.css": reply(css, Content_Type="text/css")})
    page = await client.fetch(site.url())
    assert (page.text, page.links) == ("text\nundefined", [site.url("/frame")])
    assert site.paths == ["/", "/style.css"]


async def test_requests_keep_the_rate_and_waiting_for_it_is_no_timeout(client, serve):
    code = "show((await Promise.all([...Array(12).keys()].map((n) => outcome(`/${n}`)))).join(''))"
    site = await serve({"/": shell(code), "*": "x", "/robots.txt": ""})
    page = await client.fetch(site.url(), rate=10, timeout=1)
    assert page.text == "x" * 12
    times = [hit.at for hit in site.log]
    assert len(times) <= 10 * (times[-1] - times[0] + 0.02) + 2


async def test_robots_excludes_and_the_size_cap_hold_also_after_a_redirect(client, serve):
    code = """
        for (const path of ["/moved", "/private", "/to-private", "/excluded", "/big", "/gone"])
          show(`<p>${await outcome(path)}</p>`);
    """
    site = await serve(
        {
            "/": shell(code),
            "/robots.txt": "User-agent: *\nDisallow: /private",
            "/moved": redirect("/here"),
            "/here": "here",
            "/to-private": redirect("/private"),
            "/big": "x" * 3000,
        }
    )
    async with client.crawl(site.url(), exclude="/excluded", max_size=2000) as pages:
        page = await anext(pages)
    assert page.text.split("\n") == ["here", *["refused"] * 4, "Not found"]
    assert not {"/private", "/excluded"} & set(site.paths)
    assert [warning.partition(": ")[2] for warning in pages.stats.warnings] == [
        "robots.txt does not allow it.",
        "it is larger than --max-size.",
    ]


async def test_a_page_that_scripts_make_too_large_is_cut(client, serve):
    site = await serve({"/": shell('show("<p>" + "word ".repeat(5000))')})
    page = await client.fetch(site.url(), max_size=2000)
    assert page.truncated
    assert 1000 < len(page.text) < 2000


async def test_secrets_stay_with_the_seeds_host_and_origins_stay_apart(client, serve):
    async def echo(request):
        allowed = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "x-key"}
        return web.Response(body=await request.read(), headers=allowed)

    other = await serve({"/open": echo, "/closed": "closed"})
    code = f"""
        const how = {{method: "POST", body: "é", headers: {{"X-Key": "1"}}}};
        show(await outcome("{other.url("/open")}", how) + " " + await outcome("/own"));
        show(" " + await outcome("{other.url("/closed")}"));
    """
    site = await serve({"/": shell(code), "/own": "own"})
    page = await client.fetch(site.url(), headers=["Authorization: secret"], user_agent="bot/1")
    assert page.text == "é own refused"
    assert header(site, "/own", "Authorization") == "secret"
    assert not any("Authorization" in hit.headers for hit in other.log)
    assert {hit.headers["User-Agent"] for hit in site.log + other.log} == {"bot/1"}


async def test_the_proxy_carries_what_scripts_request(client, serve):
    site = await serve()
    pages = {"/": shell('show(await outcome("/data"))'), "/data": "data"}
    proxy = await serve({"*": lambda request: pages.get(request.path)})
    assert (await client.fetch(site.url(), proxy=proxy.url())).text == "data"
    assert site.log == []


async def test_a_public_sites_scripts_reach_no_private_address(client, serve, monkeypatch):
    def is_private(address):
        return address != "127.0.0.2"  # this server plays the public site

    monkeypatch.setattr("acrawl.net.messages.is_private", is_private)
    monkeypatch.setattr("acrawl.net.connector.is_private", is_private)
    private = await serve({"/": reply("secret", Access_Control_Allow_Origin="*")})
    code = f'show(await outcome("{private.url()}") + " " + await outcome("/bounce"))'
    site = await serve({"/": shell(code), "/bounce": redirect(private.url())}, host="127.0.0.2")
    assert (await client.fetch(site.url(), robots=False)).text == "refused refused"
    assert private.log == []


async def test_cookies_pass_between_the_crawl_and_its_scripts(client, serve):
    code = """
        await outcome("/api");
        show(`<p>${document.cookie}</p><a href="/next">next</a>`);
        document.cookie = "script=3";
    """
    site = await serve(
        {
            "/": reply(shell(code), Set_Cookie="session=1; HttpOnly"),
            "/api": reply(Set_Cookie="api=2"),
            "/next": links(),
        }
    )
    assert (await crawled(client, site.url()))["/"].text == "api=2\nnext"
    assert header(site, "/api", "Cookie") == "session=1"
    assert set(header(site, "/next", "Cookie").split("; ")) == {"session=1", "api=2", "script=3"}
    site.log.clear()
    assert (await crawled(client, site.url(), cookies=False))["/"].text == "next"
    assert not any("Cookie" in hit.headers for hit in site.log)


async def test_cookies_keep_their_quotes_when_a_script_sets_the_first(client, serve):
    code = """document.cookie = 'a="x y"'; await outcome("/api"); show("<a href=/next>n</a>")"""
    site = await serve({"/": shell(code), "/api": reply(Set_Cookie='b="z"'), "/next": links()})
    await crawled(client, site.url())
    assert header(site, "/next", "Cookie") == 'a="x y"; b="z"'


async def test_a_cookie_that_the_server_deletes_leaves_the_page_too(client, serve):
    page = shell('await outcome("/out"); show(`<p>left: ${document.cookie}</p>`)')
    site = await serve(
        {"/": reply(page, Set_Cookie="a=1"), "/out": reply(Set_Cookie="a=; Max-Age=0")}
    )
    assert (await client.fetch(site.url())).text == "left:"


async def test_a_script_that_navigates_is_a_redirect(client, serve):
    other = await serve({"/": links()})
    moves = {"/on": "/target", "/off": other.url(), "/banned": "/private", "/loop": "/loop"}
    site = await serve(
        {path: shell(f'location.replace("{to}")') for path, to in moves.items()}
        | {"/target": links(title="Target"), "/robots.txt": "User-agent: *\nDisallow: /private"}
    )
    pages = await crawled(client, [site.url(path) for path in moves], max_redirects=1)
    assert {
        path: (p.error or p.skipped or p.title, p.redirect_to) for path, p in pages.items()
    } == {
        "/on": ("Target", None),
        "/off": ("offsite_redirect", other.url()),
        "/banned": ("robots", site.url("/private")),
        "/loop": ("redirect_loop", site.url("/loop")),
    }
    assert pages["/on"].redirects == [{"url": site.url("/on"), "status": 307}]
    assert (other.log, site.paths.count("/target"), site.paths.count("/private")) == ([], 1, 0)


async def test_a_cookie_that_a_script_sets_before_reloading_is_sent(client, serve):
    first = shell('document.cookie = "seen=1"; location.reload()')
    site = await serve({"/": lambda request: links(title="In") if request.cookies else first})
    assert (await client.fetch(site.url())).title == "In"


async def test_a_cached_crawl_renders_again_without_the_network(client, serve, tmp_path):
    page = shell('show(await outcome("/data") + word)', "<script src=/a.js></script>")
    site = await serve({"/": page, "/data": "data", "/a.js": script('word = "!"')})
    await crawled(client, site.url(), cache=tmp_path)
    site.log.clear()
    assert (await crawled(client, site.url(), cache=tmp_path))["/"].text == "data!"
    assert site.log == []


async def test_with_credentials_the_browser_requests_nothing_that_acts(client, serve):
    code = """
        await outcome("/posts/7/delete");
        await outcome("/cart/add", {method: "POST", body: "7"});
        await outcome("/onward");
        await import("/run.php?action=trash").catch(() => {});
        show(`<p>${await outcome("/posts/7")}</p><a href="/leave">a</a>
          <a href="#/posts/7/delete">b</a> <a href="/cancel.php#/posts">c</a>`);
    """
    site = await serve(
        {
            "/": shell(code),
            "/posts/7": "post",
            "/onward": redirect("/logout"),
            "/leave": shell('location.replace("/posts/7/trash")'),
        }
    )
    pages = await crawled(client, site.url(), headers=["Authorization: secret"])
    assert (list(pages), pages["/"].text) == (["/", "/leave"], "post\na b c")
    assert site.paths == ["/", "/onward", "/posts/7", "/leave"]
