"""`acrawl read` on workbooks."""

import csv
import datetime
import json
import zipfile

import openpyxl
import pytest
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font
from sites import command, links

from acrawl.apps.tables.table import open_table
from acrawl.base.errors import InputError

SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
async def site(serve):
    long = links(*(f"/{n}/{'x' * 300}" for n in range(200)), title="😀" * 20_000)
    return await serve({"/a": links(title="A & <b>"), "/f": links(title="=1+1\x07"), "/long": long})


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def parts(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def rewrite_sheet(path, change):
    saved = parts(path)
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in saved.items():
            archive.writestr(name, change(data) if name == SHEET else data)


async def test_workbook_keeps_all_that_it_had(site, tmp_path):
    day = datetime.datetime(2024, 5, 1)
    book = book_of(["Leads"], [], ["Company", "Since", "Sum"], ["Acme", day, "=1+2"], [], ["Bolt"])
    sheet = book.active
    sheet["A4"].hyperlink, sheet["A6"].hyperlink = site.url("/a"), site.url("/f")
    sheet["C3"].font = sheet["F4"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(sheet, 3, 4))
    book.create_sheet("Chart").add_chart(chart)
    book.save(source := tmp_path / "in.xlsx")
    rewrite_sheet(source, lambda xml: xml.replace(b"<v />", b"<v>3</v>"))

    result = await command("read", source, "-o", out := tmp_path / "out.xlsx")

    assert result.status == 0
    assert parts(out) | {SHEET: b""} == parts(source) | {SHEET: b""}
    sheet = openpyxl.load_workbook(out, data_only=True).active
    assert [cell.value for cell in sheet[4]][:4] == ["Acme", day, 3, "A & <b>"]
    assert (sheet["D3"].value, sheet["D3"].font.bold) == ("page_title", True)
    assert (sheet["H4"].value, sheet["J5"].value) == (200, None)
    assert (sheet["D6"].value[:4], sheet["D6"].data_type) == ("=1+1", "s")
    assert sheet["A4"].hyperlink.target == site.url("/a")
    streamed = openpyxl.load_workbook(out, read_only=True)
    assert list(streamed.active.values)[2][-1] == "page_final_url"
    streamed.close()


async def test_formula_with_no_value_is_not_taken_for_free_room(site, tmp_path):
    book_of(["url"], [site.url("/a"), "=LEN(A2)"]).save(tmp_path / "in.xlsx")
    await command("read", tmp_path / "in.xlsx", "-o", tmp_path / "out.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values)
    assert rows[1][1:3] == ("=LEN(A2)", "A & <b>")


async def test_new_workbook_has_text_as_text_and_cells_within_the_limit(site, tmp_path):
    table = f"zip,url\n007,{site.url('/long')}\n=A1,{site.url('/f')}\n"
    await command("read", "-", "-o", tmp_path / "out.xlsx", stdin=table.encode())
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert not any(cell.data_type == "f" for row in sheet for cell in row)
    assert (sheet["A2"].value, sheet["A3"].value, sheet["C3"].value[:4]) == ("007", "=A1", "=1+1")
    assert sheet["E2"].value == "😀" * 16_383
    assert 90 < len(json.loads(sheet["F2"].value)) < 200


async def test_cell_that_a_sheet_would_cut_is_refused(site, tmp_path):
    table = f"note,url\n{'x' * 40_000},{site.url('/a')}\n"
    result = await command("read", "-", "-o", tmp_path / "out.xlsx", stdin=table.encode())
    assert (result.status, site.log) == (2, [])
    assert "Row 2 does not fit" in result.err


async def test_sheet_as_csv_keeps_the_zeros_that_it_shows(site, tmp_path):
    book = book_of(["zip", "day", "url"], [2134, datetime.date(2024, 5, 1), site.url("/a")])
    book.active["A2"].number_format = "00000"
    book.save(tmp_path / "in.xlsx")
    result = await command("read", tmp_path / "in.xlsx")
    row = list(csv.reader(result.out.splitlines()))[1]
    assert row[:4] == ["02134", "2024-05-01", site.url("/a"), "A & <b>"]


def test_sheet_with_the_urls_is_read_unless_another_is_named(tmp_path):
    book = book_of(["Made by"], ["https://maker.test/"])
    data = book.create_sheet("Data")
    for row in (["site"], ["a.test"], ["b.test"]):
        data.append(row)
    book.save(path := tmp_path / "in.xlsx")
    assert list(open_table(path, None, None, None).urls()) == ["a.test", "b.test"]
    for name in ("sheet", "1"):
        assert list(open_table(path, None, name, None).urls()) == ["https://maker.test/"]
    with pytest.raises(InputError, match="Its sheets are 'Sheet', 'Data'"):
        open_table(path, None, "Other", None)


def test_sheet_that_understates_its_size_is_read_whole(tmp_path):
    book_of(["n", "url"], [1, "a.test"], [2, "b.test"]).save(path := tmp_path / "in.xlsx")
    rewrite_sheet(path, lambda xml: xml.replace(b'"A1:B3"', b'"A1"'))
    assert list(open_table(path, None, None, None).urls()) == ["a.test", "b.test"]
