"""Applications that keep their route in the fragment, as in `/#/care`."""

# ruff: noqa: F401, F811 (the fixtures are imported)
import json

import pytest
from sites import command, links, redirect, reply
from spa import client, crawled, serve, shell

import acrawl

pytestmark = pytest.mark.asyncio(loop_scope="module")

ROUTER = """
    const views = await (await fetch("/views")).json();
    const draw = () => {
      const name = location.hash.replace(/^#!?\\/?/, "") || "home";
      document.title = name;
      app.innerHTML = `<h1 id="top-of-view">${name}</h1>${views[name]}`;
    };
    addEventListener("hashchange", draw);
    draw();
"""
VIEWS = {
    "home": '<a href="#/care">Care</a> <a href="/#!/soil">Soil</a> <a href="#top-of-view">Up</a>',
    "care": '<p>Water it weekly.</p><a href="#/">Home</a> <a href="#/care/winter#frost">Winter</a>',
    "soil": '<p>It likes loam.</p><a href="#!">Menu</a> <a href="#/care">Care</a>',
    "care/winter": "<p>Bring it indoors.</p>",
}
TITLES = {"/": "home", "/#/care": "care", "/#!/soil": "soil", "/#/care/winter": "care/winter"}


def application(views=VIEWS, path="/", head=""):
    return {path: shell(ROUTER, head), "/views": json.dumps(views)}


def titles(pages):
    return {path: page.detail or page.title for path, page in pages.items()}


async def test_each_view_has_a_line_in_the_crawl_its_sitemap_and_its_exports(
    client, serve, tmp_path
):
    site, file = await serve(application()), tmp_path / "crawl.jsonl"
    pages = await crawled(client, site.url(), output=file, extract="sections,anchors")
    assert titles(pages) == TITLES
    assert all(page.final_url == page.url for page in pages.values())
    assert pages["/#/care"].links == [site.url(), site.url("/#/care/winter")]
    assert [anchor["url"] for anchor in pages["/#/care"].anchors] == pages["/#/care"].links
    assert set(site.paths) == {"/", "/views"}

    tree = (await command("sitemap", file, "--format", "tree")).out
    assert all(path in tree for path in TITLES)
    await command("export", file, "--to", "markdown", "-o", tmp_path / "md")
    (folder,) = (tmp_path / "md").glob("127*")
    files = {path.relative_to(folder).as_posix() for path in folder.rglob("*.md")}
    assert files == {"index.md", "care.md", "soil.md", "care/winter.md"}
    assert "\\#" not in (await command("export", file, "--to", "llms-txt")).out
    chunks = (await command("export", file, "--to", "chunks")).records
    assert {chunk["url"] for chunk in chunks} == set(map(site.url, TITLES))


async def test_without_rendering_a_route_is_a_fragment_like_any_other(client, serve):
    site = await serve({"/": links("#/care", "/#!/soil")})
    pages = await crawled(client, site.url("/#/care"), render="never")
    assert (list(pages), pages["/"].links) == (["/"], [site.url()])


async def test_a_seeds_route_is_its_view_also_after_redirects(client, serve):
    moves = {
        "/app": redirect("/app/"),
        "/soil": redirect("/app/#!/soil"),
        "/winter": shell('location.replace("/app/#/care/winter")'),
        "/start": shell('location.replace("/app/")'),
    }
    site = await serve(application(path="/app/") | moves)
    seeds = ["/app#/care", "/soil", "/winter", "/start#/care"]
    pages = await crawled(client, list(map(site.url, seeds)), max_depth=0)
    assert [(pages[seed].final_url, pages[seed].title) for seed in seeds] == [
        (site.url("/app/#/care"), "care"),
        (site.url("/app/#!/soil"), "soil"),
        (site.url("/app/#/care/winter"), "care/winter"),
        (site.url("/app/"), "home"),
    ]


async def test_scope_robots_and_cookies_go_by_the_page_and_patterns_by_the_route(client, serve):
    views = VIEWS | {"soil": '<a href="#/care">Care</a> <a href="?utm_source=x#/a.pdf">A</a>'}
    site = await serve(application(views, "/app/"))
    site.pages["/robots.txt"] = "User-agent: *\nAllow: /app/$\nAllow: /views\nDisallow: /"
    pages = await crawled(client, site.url("/app/#!/soil"), scope="path", exclude="/app/#/care/*")
    assert titles(pages) == {
        "/app/#!/soil": "soil",
        "/app/#/care": "care",
        "/app/#/a.pdf": "a.pdf",
        "/app/": "home",
    }


async def test_auto_renders_a_full_page_that_has_views(client, serve):
    menu = f"<nav>{'word ' * 200}<a href='#/care/winter'>Winter</a></nav>"
    site = await serve(application({"home": "", "care/winter": ""}, head=menu))
    pages = await crawled(client, site.url())
    assert titles(pages) == {"/": "home", "/#/care/winter": "care/winter"}


async def test_a_link_to_a_heading_in_docsifys_manner_is_no_view(client, serve):
    views = {"home": '<a href="#/?id=top-of-view">Up</a> <a href="#/?id=7">Item</a>'}
    site = await serve(application(views))
    assert (await client.fetch(site.url())).links == [site.url(), site.url("/#/?id=7")]


async def test_a_sitemap_and_a_handler_can_name_a_view(client, serve):
    site = await serve(application())
    site.pages["/sitemap.xml"] = f"<urlset><url><loc>{site.url('/#!/soil')}</loc></url></urlset>"
    handlers = {"/*": lambda url, page, context: {"follow": ["#/care/winter"]}}
    pages = await crawled(client, site.url(), handlers=handlers)
    assert set(pages) == {"/", "/#!/soil", "/#/care/winter"}


async def test_a_resumed_crawl_has_each_view_once_and_since_compares_each(client, serve, tmp_path):
    site, file = await serve(application()), tmp_path / "crawl.jsonl"
    seed = site.url("/#/care")
    await crawled(client, seed, output=file, max_pages=2)
    await crawled(client, seed, output=file, max_pages=9, resume=True)
    assert sorted(page.url for page in acrawl.load(file)) == sorted(map(site.url, TITLES))

    site.pages["/views"] = json.dumps(VIEWS | {"care/winter": "<p>Bring it indoors early.</p>"})
    pages = await crawled(client, seed, since=file)
    changes = dict.fromkeys(TITLES, "unchanged") | {"/#/care/winter": "changed"}
    assert {path: page.change for path, page in pages.items()} == changes


async def test_a_tables_rows_get_their_own_views(serve, tmp_path):
    site = await serve(application())
    (tmp_path / "in.csv").write_text(f"url\n{site.url('/#/care')}\n{site.url('/#!/soil')}\n")
    table = (await command("read", tmp_path / "in.csv", "--render", "auto", "--rate", "0")).out
    assert "Water it weekly." in table
    assert "It likes loam." in table


async def test_a_link_check_finds_a_dead_page_behind_a_route_on_another_host(client, serve):
    other = await serve({"/": links()})
    gone = other.url("/gone#/a")
    site = await serve({"/": links(other.url("/#/a"), gone)})
    async with client.crawl(site.url(), check_links=True) as pages:
        statuses = {page.url: page.status async for page in pages}
    assert statuses == {site.url(): 200, other.url("/#/a"): 200, gone: 404}
