import csv
import gzip
import io
import itertools
import os
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import command, links
from yarl import URL

from acrawl.base.errors import InputError
from acrawl.inputs.seeds import from_arguments, read_seeds

A, B = "https://a.test/x", "https://b.test/é"


@pytest.fixture
def seeds_in(tmp_path):
    def read(content, name="seeds.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_seeds(tmp_path / name))

    return read


SAVED = {
    "no last line end": f"{A}\n{B}",
    "CRLF and a BOM": f"\ufeff{A}\r\n{B}\r\n",
    "CR": f"{A}\r{B}\r",
    "joined files": f"\ufeff{A}\n\ufeff{B}\n",
    "UTF-16": f"{A}\r\n{B}\r\n".encode("utf-16"),
    "UTF-16 table": f"Name\tURL\r\nA\t{A}\r\nB\t{B}\r\n".encode("utf-16"),
    "Windows-1252": f"Société;Site\nCafé crème;{A}\nÉté;{B}\n".encode("cp1252"),
    "gzip": gzip.compress(f"{A}\n{B}\n".encode()),
    "blank lines and comments": f"# one, two\n\n{A}  # a, b\n  # https://c.test\n \n{B} # c, d\n",
    "quotes and spaces": f' "{A}" \n\xa0“{B}”\u200b\t\n',
    "angle brackets": f"<{A}>\n'{B}'\n",
    "pasted from code": f'"{A}",\n"{B}"\n',
    "trailing commas": f"{A},\n{B},\n",
    "one line": f"{A}, {B}",
    "bullets": f"Sites, 2024\n\n- {A}\n2. {B}\n",
    "a heading": f"Website\n{A}\n{B}\n",
    "titles and subheadings": f"My sites\nas of May\n\n{A}\nOthers:\n{B}\n",
    "a url column among others": f"logo,URL\nhttps://c.test/,{A}\nhttps://d.test/,{B}\n",
    "the only column of URLs": f"id,mail,file,site\n1,a@c.test,a.pdf,{A}\n2,b@c.test,b.pdf,{B}\n",
    "title rows": f"Leads;;\nSource;https://c.test/;\n\nname;url;n\nA;{A};1,5\n;;\nB;{B};2,5\n",
    "a declared separator": f"sep=|\nname|url\nA,1|{A}\nB,2|{B}\n",
    "no heading": f"{A}\tAcme\n{B}\tBolt\n",
    "no heading, quoted": f'"{A}","Acme"\n"{B}","Bolt"\n',
    "a repeated heading": f"name,url\nA,{A}\nname,url\nB,{B}\n",
    "a row commented out": f"#,url\n#1,{A}\n# old,https://c.test/\n#2,{B}\n",
    "a cell of two lines": f'note,url\n"one\nhttps://c.test/",{A}\nx,{B}\n',
    "JSON Lines": f'// seeds\n{{"url": "{A}", "seed": "{B}"}}\n{{"url": "{B}"}}\n',
    "a JSON array": f'[\n  "{A}",\n  "{B}"\n]\n',
}


@pytest.mark.parametrize("form", SAVED)
def test_file_gives_its_urls_however_it_was_saved(seeds_in, form):
    assert seeds_in(SAVED[form]) == [A, B]


def test_seeds_are_passed_on_as_typed_bad_and_repeated_ones_too(seeds_in):
    typed = ["htp://a.test", "HTTP://A.test/#top", "a.test", "a.test", "not a url", "[::1]:80"]
    assert seeds_in("\n".join(typed)) == typed


@pytest.mark.parametrize("heading", ["", "url\n", "Maps, old and new\n"])
def test_commas_in_a_list_of_urls_do_not_split_them(seeds_in, heading):
    typed = ["https://a.test/@1.5,2.5;z|w", "https://a.test/plain", "https://a.test/other"]
    assert seeds_in(heading + "\n".join(typed)) == typed


def test_a_heading_or_the_name_makes_a_comma_a_separator(seeds_in):
    assert seeds_in(f"{A},Acme\n{B},Bolt\n", "seeds.csv") == [A, B]
    assert seeds_in(f"page,name\n{A},Acme\n{B},Bolt\n") == [A, B]
    assert seeds_in(f"{A},1\n{B},2\n") == [f"{A},1", f"{B},2"]


@given(
    rows=st.lists(
        st.tuples(st.text("ab ,;|\t\"'\n", max_size=6), st.text("ab,;|=", max_size=6)), min_size=1
    ),
    separator=st.sampled_from(",;\t|"),
    heading=st.sampled_from(["url", "Website"]),
    order=st.sampled_from([1, -1]),
)
def test_any_written_table_gives_its_url_column(tmp_path, rows, separator, heading, order):
    table = [("name", heading), *((name, f"https://a.test/{path}") for name, path in rows)]
    with (tmp_path / "t.csv").open("w", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(row[::order] for row in table)
    assert list(read_seeds(tmp_path / "t.csv")) == [url for _, url in table[1:]]


def test_saved_sitemap_gives_the_urls_that_it_lists(seeds_in):
    entries = f"<url><loc>{A}</loc></url><url><loc> {A}?a&amp;b </loc></url>"
    sitemap = f'<?xml version="1.0"?>\n<urlset>{entries}</urlset>'
    assert seeds_in(gzip.compress(sitemap.encode()), "sitemap.xml.gz") == [A, f"{A}?a&b"]


def test_workbook_gives_the_targets_of_its_links(seeds_in):
    book = openpyxl.Workbook()
    for row in (["Company"], ["Acme"], [f'=HYPERLINK("{B}","Bolt")']):
        book.active.append(row)
    book.active["A2"].hyperlink = A
    book.save(file := io.BytesIO())
    assert seeds_in(file.getvalue(), "seeds.xlsx") == [A, B]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no URLs"),
        ("# only this\nurl\n", "no URLs"),
        (bytes(range(256)) * 9, "not plain text"),
        ("%PDF-1.4\nhttps://a.test/\n", "not plain text"),
        (b"PK\x03\x04 and no more", "not an XLSX"),
        (gzip.compress(b"https://a.test/\n" * 200_000)[:-20], "Cannot read"),
        (f"site,logo\n{A},{B}\n", "several columns of URLs: 'site', 'logo'"),
        (f'name,url\n"Acme,{A}\nBolt,{B}\n', "line 2: a quote"),
        (f'{{"url": "{A}"}}\n{{"url": \n', "line 2: this is not JSON"),
        (f'<!doctype html><a href="{A}">a</a>', "not a sitemap"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_unusable_file_is_refused_at_once_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "seeds.txt"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with pytest.raises(InputError, match=cause):
        list(read_seeds([A, path]))


def test_missing_file_and_wrong_type_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"gone\.txt: No such file"):
        list(read_seeds(tmp_path / "gone.txt"))
    with pytest.raises(InputError, match="not NoneType"):
        list(read_seeds([A, None]))


def test_string_is_a_url_even_if_a_file_has_that_name(tmp_path):
    (path := tmp_path / "seeds.txt").write_text(A)
    assert list(read_seeds([str(path), path, URL(A)])) == [str(path), A, A]


def test_endless_generator_is_read_only_as_far_as_needed():
    numbers = itertools.count()
    seeds = read_seeds(f"a.test/{n}" for n in numbers)
    assert list(itertools.islice(seeds, 2)) == ["a.test/0", "a.test/1"]
    assert next(numbers) == 2


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
def test_named_pipe_is_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[f"{A}\n"]).start()
    assert list(read_seeds(pipe)) == [A]


def test_long_file_is_not_held_in_memory(tmp_path):
    (path := tmp_path / "seeds.txt").write_text(f"{A}/{'x' * 200}\n" * 100_000)
    tracemalloc.start()
    try:
        assert sum(1 for _ in read_seeds(path)) == 100_000
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 2
    finally:
        tracemalloc.stop()


def test_list_on_stdin_loads_no_table_library():
    script = (
        "import pathlib, sys; from acrawl.inputs.seeds import read_seeds;"
        "seeds = read_seeds(pathlib.Path('-'));"
        "print(*seeds, *{'openpyxl', 'aiohttp'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=A, capture_output=True, text=True)
    assert done.stdout.split() == [A]


@pytest.mark.parametrize(
    "name",
    [
        *("seeds.txt", "urls.CSV", "a.txt.gz", "./x", "../a.com", "data/list", "/a.com", "seeds"),
        *("", "~/a", r"C:\a.com", "data/a.txt", "my seeds", "sitemap.xml", "*.txt", "shops.cvs"),
    ],
)
def test_mistyped_file_name_is_not_a_host(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shops.csv").touch()
    with pytest.raises(InputError, match="There is no file"):
        from_arguments([name])


def test_arguments_are_hosts_unless_they_name_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mirror.com").mkdir()
    Path("list.org").touch()
    Path("example.csv").touch()
    hosts = ["example.com", "localhost:8000", "localhost", "10.0.0.1/a", "[::1]:80", "web:8080"]
    hosts += ["a.com/b.txt", "bücher.de", "docs.rs", "mirror.com", "HTTP://x", "ftp://a.com"]
    hosts += ["ann:secret@a.com"]
    assert from_arguments([*hosts, "list.org", "-"]) == [*hosts, Path("list.org"), Path("-")]


async def test_crawl_takes_seeds_as_excel_saved_them(serve, tmp_path):
    site = await serve({"/a": links(), "/b": links()})
    rows = ["Name\tSite", f"A\t{site.url('/a')}", f"B\t {site.url('/b').upper()[:-1]}b "]
    rows += [f"C\t{site.url('/a')}", "D\thttp://[bad"]
    (tmp_path / "seeds.txt").write_text("\r\n".join(rows), "utf-16")
    result = await command("run", tmp_path / "seeds.txt")
    assert {record["url"]: record["error"] for record in result.records} == {
        site.url("/a"): None,
        site.url("/b"): None,
        "http://[bad": "invalid_url",
    }
