"""Stylesheets on other hosts than the site's."""

from sites import redirect, reply
from wire import PUBLIC, closed_port, crawled, play_public

RED = reply("p { color: red }", Content_Type="text/css")


def styled(*hrefs):
    return "".join(f'<link rel=stylesheet href="{href}">' for href in hrefs) + "<p>Text"


def colors(page):
    return [entry["color"] for entry in page.design["colors"]]


async def test_a_cdn_gives_the_colours_and_gets_no_secrets(serve):
    cdn = await serve({"/a.css": RED, "/b.css": RED})
    home = reply(styled(cdn.url("/a.css"), "/moved.css"), Set_Cookie="session=secret")
    site = await serve({"/": home, "/moved.css": redirect(cdn.url("/b.css"))})
    seed = site.url().replace("//", "//ann:secret@")

    [page] = (await crawled(seed, extract=["design"], headers={"X-Key": "secret"})).values()

    assert (colors(page), page.design["unread_stylesheets"]) == (["#ff0000"], 0)
    assert sorted(hit.path for hit in cdn.log) == ["/a.css", "/b.css", "/robots.txt"]
    sent = {hit.path: hit.headers.keys() & {"Cookie", "Authorization", "X-Key"} for hit in site.log}
    assert len(sent["/moved.css"]) == 3
    assert not any(hit.headers.keys() & sent["/moved.css"] for hit in cdn.log)


async def test_a_cdn_is_asked_under_its_robots_txt_and_the_rate(serve):
    cdn = await serve({"*": RED, "/robots.txt": "User-agent: *\nDisallow: /0"})
    site = await serve({"/": styled(*(cdn.url(f"/{n}.css") for n in range(9)))})
    page = (await crawled(site, extract=["design"], rate=20))["/"]
    assert (page.design["unread_stylesheets"], len(cdn.paths)) == (1, 8)
    assert cdn.log[-1].at - cdn.log[0].at > (9 - 2) / 20 - 0.02


async def test_a_dead_cdn_costs_only_its_colours(serve):
    with closed_port() as port:
        dead = f"http://127.0.0.1:{port}/a.css"
        site = await serve({"/": styled(dead, "/own.css"), "/own.css": RED})
        page = (await crawled(site, extract=["design"], outage_wait=600))["/"]
    assert (colors(page), page.design["unread_stylesheets"]) == (["#ff0000"], 1)


async def test_a_public_site_cannot_link_a_stylesheet_on_a_private_address(serve, monkeypatch):
    inner = await serve({"*": RED})
    site = await serve({"/": styled(inner.url("/a.css"))}, host=PUBLIC)
    play_public(monkeypatch)
    page = (await crawled(site, extract=["design"]))["/"]
    assert (page.design["unread_stylesheets"], inner.log) == (1, [])
