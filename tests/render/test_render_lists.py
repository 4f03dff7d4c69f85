"""Lists that keep only some of their rows in the page as they scroll."""

# ruff: noqa: F401, F811 (the fixtures are imported)
import pytest
from spa import client, serve, shell

pytestmark = pytest.mark.asyncio(loop_scope="module")

COUNT = 200
ROWS = [f"Row {n}" for n in range(COUNT)]
#: `draw(first, last)` is called with the rows that are in view, whenever those may have changed.
VIRTUAL = """
    const H = 40, link = (n) => `<a href="/row/${n}">Row ${n}</a>`;
    const range = (first, last) => Array.from({length: last - first}, (_, n) => first + n);
    const placed = (n, html = link(n)) =>
      `<div style="position: absolute; top: ${n * H}px; height: ${H}px">${html}</div>`;
    show(`<h1>Before</h1><div id="box" style="${BOX}">
      <div id="list" style="position: relative; height: ${COUNT * H}px"></div></div>
      <p style="height: ${FOOTER}px">After</p>`);
    const update = () => {
      const top = BOX ? box.scrollTop : -list.getBoundingClientRect().top;
      const row = (y) => Math.max(0, Math.min(COUNT, Math.floor(y / H)));
      draw(row(top), row(top + (BOX ? box.clientHeight : innerHeight) + 2 * H));
    };
    (BOX ? box : window).addEventListener("scroll", update);
    update();
"""
REDRAWN = "list.innerHTML = range(first, last).map((n) => placed(n)).join('')"
RECYCLED = """
    const size = 44;
    while (list.children.length < size) list.insertAdjacentHTML("beforeend", placed(0));
    for (const row of list.children) row.style.transform = "translateY(-9999px)";
    for (const n of range(first, last)) {
      const row = list.children[n % size];
      row.style.transform = `translateY(${n * H}px)`;
      row.firstChild.href = `/row/${n}`;
      row.firstChild.firstChild.data = `Row ${n}`;
    }
"""
TABLE = """
    const rows = range(first, last).map((n) => `<tr style="height: ${H}px"><td>${link(n)}`);
    list.innerHTML = `<table style="border-spacing: 0"><tr style="height: ${first * H}px">
      ${rows.join("")}</table>`;
"""
FETCHED = f"""
    list.innerHTML = range(first, last).map((n) => placed(n, "Loading…")).join("");
    window.latest = first;
    outcome(`/rows?from=${{first}}`).then(() => latest === first && ({REDRAWN}));
"""
DEBOUNCED = f"clearTimeout(window.timer); window.timer = setTimeout(() => ({REDRAWN}), 60)"
#: Rows turn out lower than was estimated, so the place of each changes as the list scrolls.
ESTIMATED = """
    list.style.paddingTop = `${first * H}px`;
    list.style.boxSizing = "border-box";
    list.innerHTML = range(first, Math.min(COUNT, last + 30))
      .map((n) => `<div style="height: ${n % 3 ? 20 : 50}px">${link(n)}</div>`).join("");
"""
FEED = """
    let next = 0;
    const more = (count) => {
      for (; count-- && next < 80; next++)
        show(`<p style="height: 100px"><a href="/row/${next}">Row ${next}</a></p>`);
      while (app.children.length > 24) app.firstChild.remove();
    };
    more(24);
    addEventListener("scroll", () => {
      if (scrollY + innerHeight >= document.body.scrollHeight - 50) more(8);
    });
"""
PANE = "height: 800px; overflow: auto"


def virtual(draw, box="", footer=20, count=COUNT):
    settings = f'const BOX = "{box}", FOOTER = {footer}, COUNT = {count};'
    return shell(f"{settings} function draw(first, last) {{ {draw} }} {VIRTUAL}")


LISTS = {
    "in the window": virtual(REDRAWN),
    "above a long footer": virtual(REDRAWN, footer=4000),
    "in a box": virtual(REDRAWN, PANE),
    "in a box on a long page": virtual(REDRAWN, PANE, footer=4000),
    "recycled rows": virtual(RECYCLED, PANE),
    "a table that is made anew": virtual(TABLE),
    "fetched rows": virtual(FETCHED),
    "drawn late": virtual(DEBOUNCED),
    "estimated heights": virtual(ESTIMATED, PANE),
}


@pytest.mark.parametrize("kind", LISTS)
async def test_a_virtual_list_gives_each_row_and_link_once(client, serve, kind):
    site = await serve({"/": LISTS[kind], "/rows": ""})
    page = await client.fetch(site.url())
    assert page.text.split("\n") == ["Before", *ROWS, "After"]
    assert page.links == [site.url(f"/row/{n}") for n in range(COUNT)]
    assert not page.truncated


async def test_rows_that_read_the_same_are_all_kept(client, serve):
    draw = "list.innerHTML = range(first, last).map((n) => placed(n, n % 4 ? 'Same' : n)).join('')"
    site = await serve({"/": virtual(draw, PANE)})
    rows = (await client.fetch(site.url())).text.split("\n")[1:-1]
    assert rows == ["Same" if n % 4 else str(n) for n in range(COUNT)]


async def test_a_feed_that_drops_its_oldest_rows_for_good_gives_them_all(client, serve):
    site = await serve({"/": shell(FEED)})
    assert (await client.fetch(site.url())).text.split("\n") == ROWS[:80]


async def test_what_scrolling_replaces_is_not_taken_for_a_list(client, serve):
    code = """
        const three = (word) => [1, 2, 3].map((n) => `<p>${word} ${n}</p>`).join("");
        show(`<div id="lazy">${three("Soon")}</div><div style="height: 5000px"></div>`);
        addEventListener("scroll", () => (lazy.innerHTML = three("Here")), {once: true});
    """
    site = await serve({"/": shell(code)})
    assert (await client.fetch(site.url())).text == "Here 1\nHere 2\nHere 3"


async def test_a_list_that_outlasts_the_timeout_is_marked_as_cut(client, serve):
    site = await serve({"/": virtual(REDRAWN, PANE, count=200_000)})
    page = await client.fetch(site.url(), timeout=6)
    assert (page.error, page.truncated) == (None, True)
    assert page.text.split("\n")[1:21] == ROWS[:20]
