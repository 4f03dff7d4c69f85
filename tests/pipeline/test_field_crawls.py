"""Fields in crawls, commands and the service, and the export of their items."""

import csv
import datetime
import io
import json

import openpyxl
import pyarrow.parquet as pq
import pytest
from aiohttp import web
from running import crawled, pages_by_path
from services import service
from sites import command, links

import acrawl

FIELDS = {
    "product": {
        "match": "/p/*",
        "fields": {
            "name": "h1",
            "price": {"css": "b", "attr": "data-price", "type": "number"},
            "added": {"css": "time", "type": "date"},
            "tags": {"css": "i", "all": True},
            "stock": {"css": ".stock", "type": "integer"},
        },
    },
    "review": {"each": ".review", "fields": {"text": "p"}},
}
COLUMNS = ["name", "price", "added", "tags", "stock", "page_url"]
SLOW = {"a": {"fields": {"x": {"css": "p", "regex": "(a+)+$"}}}}


def product(name, price):
    return f"<h1>{name}</h1><b data-price='{price}'></b><time>5 March 2024</time><i>tea</i>"


@pytest.fixture
async def shop(serve):
    pages = {"/p/1": product("=Assam", "-4.5"), "/p/2": product("Sencha", "")}
    return await serve({"/": links("/p/2", "/p/1", "/p/gone"), **pages})


@pytest.fixture
def rules(tmp_path):
    (tmp_path / "fields.json").write_text(json.dumps(FIELDS))
    return tmp_path / "fields.json"


async def test_from_a_shop_to_a_table_in_each_format(shop, rules, tmp_path):
    crawl = tmp_path / "crawl.jsonl"
    result = await command("run", shop.url(), "--fields", rules, "-o", crawl, "--rate=0")
    assert "2 product: name 100%, price 50%, added 100%, tags 100%, stock 0%" in result.err
    assert "0 review" in result.err

    async def export(name, *flags):
        result = await command("export", crawl, "--items=product", "-o", tmp_path / name, *flags)
        assert result.status == 0, result.err
        return tmp_path / name

    url, day = shop.url("/p/1"), datetime.date(2024, 3, 5)
    rows = list(csv.reader((await export("a.csv")).read_text().splitlines()))
    assert rows[:2] == [COLUMNS, ["'=Assam", "-4.5", "2024-03-05", '["tea"]', "", url]]
    lines = (await export("a.jsonl", "--columns=price,name")).read_text().splitlines()
    assert lines == ['{"price":-4.5,"name":"=Assam"}', '{"price":null,"name":"Sencha"}']
    table = pq.read_table(await export("a.parquet"))
    assert [*table.to_pylist()[0].values()] == ["=Assam", -4.5, day, ["tea"], None, url]
    assert str(table.schema.field("stock").type) == "int64"
    name, price, added, *_ = openpyxl.load_workbook(await export("a.xlsx")).active[2]
    assert (name.value, name.data_type, price.value) == ("=Assam", "s", -4.5)
    assert added.value.date() == day

    for kind, status, words in [("products", 2, "use product, review"), ("review", 1, "no review")]:
        result = await command("export", crawl, "--items", kind, "-o", tmp_path / "b.csv")
        assert (result.status, words in result.err) == (status, True)
    assert not (tmp_path / "b.csv").exists()

    # Without the line that holds the settings, the values give the types.
    crawl.write_text("".join(crawl.read_text().splitlines(True)[1:]))
    assert pq.read_table(await export("b.parquet"))["price"].to_pylist() == [-4.5, None]
    crawl.write_text(crawl.read_text().replace('"price":null', '"price":"free"'))
    result = await command("export", crawl, "--items=product", "-o", tmp_path / "c.parquet")
    assert (result.status, "two types" in result.err) == (2, True)


async def test_fetch_prints_the_items_and_read_adds_their_columns(shop, rules):
    fetched = await command("fetch", shop.url("/p/1"), "--fields", rules)
    assert [item["price"] for item in json.loads(fetched.out)] == [-4.5]
    read = await command("read", shop.url("/p/1"), shop.url("/p/gone"), "--fields", rules)
    found, gone = csv.DictReader(io.StringIO(read.out))
    assert json.loads(found["page_items"]) == json.loads(fetched.out)
    assert (found["page_product.price"], gone["page_product.price"]) == ("-4.5", "")


async def test_a_resumed_crawl_keeps_its_fields_and_their_order(shop, tmp_path):
    path = tmp_path / "crawl.jsonl"
    await crawled(shop.url(), fields=FIELDS, output=path, max_pages=1)
    with pytest.raises(acrawl.OptionError, match="another value"):
        await crawled(shop.url(), fields=SLOW, output=path, resume=True)
    await crawled(shop.url(), output=path, resume=True, max_pages=2)
    await crawled(shop.url(), fields=FIELDS, output=path, resume=True)
    keys = [list(item) for page in acrawl.load(path) for item in page.items]
    assert keys == [["kind", *COLUMNS[:-1]]] * 2


async def test_new_fields_are_read_from_the_cache(shop, tmp_path):
    await crawled(shop.url(), cache=tmp_path)
    shop.log.clear()
    pages = await pages_by_path(shop.url(), cache=tmp_path, fields=FIELDS)
    assert pages["/p/2"].items[0]["name"] == "Sencha"
    assert "/p/2" not in shop.paths


async def test_a_recrawl_sees_a_changed_item_and_keeps_the_others(shop, tmp_path):
    def tagged(request):
        if request.headers.get("If-None-Match"):
            return web.Response(status=304)
        return web.Response(text=product("Oolong", 1), content_type="text/html", headers=etag)

    old, new, etag = tmp_path / "old.jsonl", tmp_path / "new.jsonl", {"ETag": '"1"'}
    shop.pages["/p/gone"] = tagged
    await crawled(shop.url(), fields=FIELDS, output=old)
    shop.pages |= {"/p/1": product("=Assam", "5.55"), "/p/2": lambda _: web.Response(status=500)}
    pages, summary = await crawled(shop.url(), fields=FIELDS, since=old, output=new, retries=0)
    changes = {item["name"]: page.change for page in pages for item in page.items}
    assert changes == {"=Assam": "changed", "Sencha": "unknown", "Oolong": "unchanged"}
    assert summary["items"]["product"]["count"] == 3
    assert "Kept 1 row from an earlier" in (await command("export", new, "--items=product")).err
    pages = await pages_by_path(shop.url(), fields={"b": {"fields": {"x": "h1"}}}, since=new)
    assert pages["/p/gone"].items == [{"kind": "b", "x": "Oolong"}]


async def test_a_regex_that_backtracks_costs_only_its_page(serve):
    site = await serve({"/": links("/slow"), "/slow": f"<p>{'a' * 60}!"})
    pages = await pages_by_path(site.url(), fields=SLOW, parse_timeout=0.3)
    assert (pages["/"].error, pages["/slow"].error) == (None, "too_complex")


async def test_the_service_takes_fields_and_exports_items(shop, rules, tmp_path):
    shop.pages["/slow"] = f"<p>{'a' * 60}!<p>baa"
    async with service(tmp_path / "data") as api:
        job = await api.start(shop.url(), fields=FIELDS)
        assert (await api.finished(job))["stats"]["items"]["product"]["filled"]["price"] == 1
        assert (await api.get(f"{job}/export?items=product")).startswith(",".join(COLUMNS))
        async with api.session.get(f"{api.url}{job}/export?items=product&format=xlsx") as answer:
            assert openpyxl.load_workbook(io.BytesIO(await answer.read())).active.max_row == 3
        assert (await api.call("GET", f"{job}/export?items=tea"))[0] == 409

        _, page = await api.call("POST", "/fetch", {"url": shop.url("/slow"), "fields": SLOW})
        assert page["items"] == [{"kind": "a", "x": "aa"}]
        shop.pages["/many"] = "<i></i>" * 2000
        many = {"a": {"each": "i", "fields": {f"x{n}": "b" for n in range(100)}}}
        _, page = await api.call("POST", "/fetch", {"url": shop.url("/many"), "fields": many})
        assert (page["error"], page["items"]) == ("too_complex", [])
        for fields, words in [
            (str(rules), "expected object"),
            ({"a": {"fields": {"x": "p["}}}, "a.fields.x"),
            ({"a": {"fields": {"x": {"regex": r"(a)\1"}}}}, "RE2"),
            ({"a": {"match": ["re:.{900}"] * 50, "fields": {"x": "p"}}}, "too large"),
        ]:
            status, answer = await api.call("POST", "/fetch", {"url": shop.url(), "fields": fields})
            assert (status, words in str(answer)) == (400, True), answer


async def test_pages_with_new_items_are_not_left_out_as_low_yield(serve):
    def offer(price):
        return f"<title>Tea</title><link rel=canonical href=/tea><p>Tea<b data-price={price}></b>"

    variants = {f"/tea?variant={n}": offer(n) for n in range(300)}
    views = {f"/tea?sort={n}": offer(0) for n in range(300)}
    site = await serve({"/": links(*variants, *views), **variants, **views})
    fields = {"offer": {"each": "b", "fields": {"price": {"attr": "data-price"}}}}
    assert not variants.keys() <= (await pages_by_path(site.url())).keys()
    pages = await pages_by_path(site.url(), fields=fields)
    assert variants.keys() <= pages.keys()
    assert not views.keys() <= pages.keys()
