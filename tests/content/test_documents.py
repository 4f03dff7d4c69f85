"""What is read from PDF and Office files."""

import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from document_files import (
    SCAN,
    docx,
    epub,
    lines,
    odt,
    pdf,
    pptx,
    rtf,
    rule,
    text,
    xlsx,
)

from acrawl.content.documents.converted import UnreadableError
from acrawl.content.documents.record import read_document

URL = "https://shop.test/files/a"
PROSE = (
    "Orders are packed on the day on which they arrive, and a",
    "courier collects them from our door every day at about four.",
)
PARAGRAPH = " ".join(PROSE)
TEAS = [("Tea", "Origin", "Price"), ("Assam", "India", "4.50"), ("Sencha", "Japan", "6.20")]
TABLE = """| Tea | Origin | Price |
| --- | --- | --- |
| Assam | India | 4.50 |
| Sencha | Japan | 6.20 |"""


def read(body):
    record, warning = read_document(body, URL, frozenset(["sections"]))
    return SimpleNamespace(detail=warning, **record)


def blocks(*pages, **more):
    return read(pdf(*pages, **more)).markdown.split("\n\n")


def cells(rows, top=200, xs=(72, 200, 330), step=16):
    return "".join(
        text(x, top + step * n, cell)
        for n, row in enumerate(rows)
        for x, cell in zip(xs, row, strict=True)
        if cell
    )


def test_a_pdf_has_its_title_links_and_sections_by_page():
    first = text(72, 150, "1 Ordering", font="bold") + lines(72, 180, *PROSE)
    second = lines(72, 150, *PROSE) + text(72, 200, "2 Paying") + text(72, 230, "See the terms.")
    links = [((70, 170, 104, 183), "../terms"), ((0, 0, 9, 9), "https://logo.test/")]
    marks = [("Ordering", 1), ("Paying", 2)]
    page = read(pdf(first, second, title="Tea Guide", bookmarks=marks, links=links))
    assert (page.title, page.page_count, page.detail) == ("Tea Guide", 2, None)
    assert page.links == ["https://shop.test/terms", "https://logo.test/"]
    assert [(each["heading"], each["anchor"]) for each in page.sections] == [
        ("1 Ordering", "page=1"),
        ("2 Paying", "page=2"),
    ]
    assert page.markdown.startswith("# 1 Ordering\n\n[Orders](https://shop.test/terms) are packed")
    assert "\n\n".join(each["markdown"] for each in page.sections) == page.markdown
    assert page.content == page.text
    assert page.text.splitlines()[:2] == ["1 Ordering", PARAGRAPH]


def test_without_bookmarks_headings_are_told_by_their_type():
    first = text(72, 150, "Tea Guide", 24) + text(72, 190, "Ordering", 15) + lines(72, 220, *PROSE)
    second = (
        text(72, 150, "Paying", 15) + text(72, 180, "Cards", font="bold") + lines(72, 200, *PROSE)
    )
    page = read(pdf(first, second, title="Microsoft Word - guide.docx"))
    assert page.title == "Tea Guide"
    assert page.sections[-1]["path"] == ["Tea Guide", "Paying", "Cards"]


def test_an_author_is_no_heading_but_sections_of_the_first_page_are():
    front = text(72, 150, "Tea Guide", 24) + text(72, 180, "The Tea Shop", 13)
    first = text(72, 220, "Ordering", 15) + lines(72, 250, *PROSE) + text(72, 300, "Paying", 15)
    second = text(72, 180, "Cards", font="bold") + lines(72, 200, *PROSE)
    headings = [each["text"] for each in read(pdf(front + first, second)).headings]
    assert headings == ["Tea Guide", "Ordering", "Paying", "Cards"]


def test_a_pdf_without_headings_has_a_section_for_each_page():
    page = read(pdf(lines(72, 200, *PROSE), "", lines(72, 200, *PROSE)))
    assert [(each["anchor"], each["markdown"]) for each in page.sections] == [
        ("page=1", PARAGRAPH),
        ("page=3", PARAGRAPH),
    ]


@pytest.mark.parametrize("count", [2, 9])
def test_running_headers_and_page_numbers_are_left_out(count):
    pages = [
        text(72, 40, f"{'ABCDEFGHI'[n] * 3} tea")
        + text(500, 40, str(n + 31))
        + lines(72, 200, *PROSE)
        + text(72, 750, "The Tea Shop, Quay Street")
        for n in range(count)
    ]
    assert blocks(*pages) == [PARAGRAPH] * count


def test_a_running_header_that_names_the_section_and_has_no_number():
    headers = [text(72, 40, f"CHAPTER 1. TEA {name}") for name in ("BAGS", "TINS", "POTS", "CUPS")]
    assert blocks(*(header + lines(72, 200, *PROSE) for header in headers)) == [PARAGRAPH] * 4


def test_titles_and_rows_that_count_the_pages_are_kept():
    pages = [text(72, 60, f"Lesson {n}", 14) + lines(72, 100, *PROSE) for n in range(1, 8)]
    assert blocks(*pages)[::2] == [f"# Lesson {n}" for n in range(1, 8)]
    rows = [[(f"Tea {n}", "India", f"{n + row}") for row in range(36)] for n in range(7)]
    assert (
        read(pdf(*(cells(each, 50, step=20) for each in rows))).markdown.count("| India |") == 252
    )


def test_a_hyphen_at_a_line_end_stays_only_where_it_belongs_to_the_word():
    page = lines(
        72,
        200,
        "Our tea is packed by a well-known firm, whose ware-",
        "house stands by the harbour. It is there that its well-",
        "known blends are made from leaves of the Anglo-",
        "Indian gardens.",
    )
    assert blocks(page) == [
        "Our tea is packed by a well-known firm, whose warehouse stands by the harbour. It is "
        "there that its well-known blends are made from leaves of the Anglo-Indian gardens."
    ]


def test_columns_are_read_one_after_the_other_and_a_sentence_runs_on():
    left = lines(
        50, 200, "The left column starts with these words and", "goes on to its end, where it"
    )
    right = lines(
        330, 200, "carries on in the right column for a line and", "then on the next page, after a"
    )
    note = text(330, 600, "A footnote.", 7)
    title = text(150, 150, "A Title That Is Drawn Last Of All", 20)
    assert blocks(left + right + note + title, text(50, 200, "footnote.")) == [
        "# A Title That Is Drawn Last Of All",
        "The left column starts with these words and goes on to its end, where it carries on in "
        "the right column for a line and then on the next page, after a footnote.",
        "A footnote.",
    ]


def test_a_table_without_rules():
    assert blocks(lines(72, 150, *PROSE) + cells(TEAS) + lines(72, 260, *PROSE)) == [
        PARAGRAPH,
        TABLE,
        PARAGRAPH,
    ]


def test_a_cell_that_wraps_stays_one_cell():
    wrapped = text(72, 248, "Oolong") + lines(200, 248, "Taiwan and", "China") + text(330, 248, "9")
    assert blocks(cells(TEAS) + wrapped) == [TABLE + "\n| Oolong | Taiwan and China | 9 |"]


@pytest.mark.parametrize("heights", [(188, 204, 220, 236, 252), (188, 204, 252)])
def test_a_ruled_table_whose_cells_nearly_touch(heights):
    rows = [*TEAS, ("Oolong", "", "9")]
    across = "".join(rule(70, y, 180, y) for y in heights)
    down = "".join(rule(x, 188, x, 252) for x in (70, 108, 140, 180))
    assert blocks(across + down + cells(rows, xs=(72, 110, 142))) == [TABLE + "\n| Oolong |  | 9 |"]


def test_a_table_goes_on_over_the_page_without_its_repeated_header():
    more = [TEAS[0], ("Oolong", "Taiwan", "9"), ("Rooibos", "Africa", "3")]
    assert blocks(cells(TEAS, 600), cells(more, 150)) == [
        TABLE + "\n| Oolong | Taiwan | 9 |\n| Rooibos | Africa | 3 |"
    ]


def test_lists_and_code_keep_their_shape_and_a_frame_is_no_table():
    items = text(72, 200, "• Tins") + text(92, 212, "• Small") + text(72, 224, "• Bags")
    steps = lines(72, 260, "1. Choose", "2. Pay")
    code = text(72, 320, "if green:", font="mono") + text(96, 332, "heat(80)", font="mono")
    frame = "60 450 300 40 re S\n"
    assert blocks(lines(72, 150, *PROSE) + items + steps + frame + code)[1:] == [
        "- Tins\n  - Small\n- Bags",
        "1. Choose\n2. Pay",
        "```\nif green:\n    heat(80)\n```",
    ]


def test_an_exponent_does_not_become_a_digit():
    assert blocks(text(72, 200, "About 10") + text(112.1, 196, "2", 7)) == ["About 10²"]


@pytest.mark.parametrize("turn", ["0 1 -1 0 700 0", "-1 0 0 -1 612 792", "0 -1 1 0 -100 700"])
def test_a_page_that_is_drawn_on_its_side(turn):
    assert blocks(f"{turn} cm\n" + cells(TEAS, 300) + lines(72, 400, *PROSE)) == [TABLE, PARAGRAPH]


def test_a_documents_text_stays_text():
    hostile = "<script>x</script> [a](b) *c*"
    written = r"\<script>x\</script> \[a\](b) \*c\*"
    page = read(pdf(text(72, 200, hostile), links=[((0, 0, 600, 700), "javascript:x")]))
    assert (page.markdown, page.text, page.links) == (written, hostile, [])
    page = read(docx("A", hostile.replace("<", "&lt;") + " ", link="javascript:x"))
    assert (page.markdown.split("\n\n")[1], page.links) == (written + " more", [])


@pytest.mark.parametrize("make", [docx, pptx, odt, epub, rtf])
def test_an_office_file_has_its_title_headings_and_text(make):
    page = read(make("Ordering", "We ship at four. "))
    assert (page.title, page.sections[0]["heading"]) == ("Ordering", "Ordering")
    assert "We ship at four." in page.markdown
    assert page.page_count == (1 if make is pptx else None)
    assert page.author == ("The Shop" if make is epub else None)


def test_office_tables_and_links():
    page = read(docx("Ordering", "Read ", link="https://shop.test/terms"))
    assert page.links == ["https://shop.test/terms"]
    assert page.markdown.endswith("| Assam | 4.50 |\n| Sencha | 6.20 |")
    assert read(xlsx(*TEAS)).markdown == TABLE


def test_more_than_a_thousand_pages_are_all_read():
    page = read(pdf(*(text(72, 300, f"This is sheet {n}.") for n in range(1100))))
    assert (page.page_count, page.text.splitlines()[-1]) == (1100, "This is sheet 1099.")


WHOLE = pdf(lines(72, 200, *PROSE), lines(72, 200, *PROSE))
UNREADABLE = {
    "encrypted": [pdf(text(72, 200, "Secret"), locked=True)],
    "damaged": [WHOLE[:300], WHOLE[:-200], b"%PDF-1.7\n%%EOF", docx("A", "b")[:-60]],
    "only a scan": [pdf(SCAN, SCAN), pdf(SCAN + text(72, 700, "Scanned by a phone"))],
    "no text": [pdf(""), odt("", "")],
    "too large": [pdf(*[""] * 10_001), odt("A", "<t:span>" * 5000 + "</t:span>" * 5000)],
}


@pytest.mark.parametrize(
    ("reason", "body"),
    [(reason, body) for reason, bodies in UNREADABLE.items() for body in bodies],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_document_that_gives_no_text_says_why(reason, body):
    with pytest.raises(UnreadableError, match=reason):
        read(body)


def test_scanned_pages_among_others_are_named():
    page = read(pdf(lines(72, 200, *PROSE), SCAN, SCAN))
    assert page.text == PARAGRAPH
    assert "2 of its pages (2, 3)" in page.detail


def test_no_word_is_lost_or_doubled_wherever_it_is_drawn():
    for seed in range(60):
        rng = random.Random(seed)
        places = rng.sample([(x, y) for x in range(40, 520, 70) for y in range(160, 400, 11)], 60)
        places = sorted(places, key=lambda place: place[::-1]) if seed % 2 else places
        words = ["w" + "".join(rng.choices("abcdefgh", k=7)) for _ in places]
        drawn = "".join(
            text(x, y, word, rng.choice((9, 10, 10, 12)), rng.choice(("plain", "bold", "mono")))
            for (x, y), word in zip(places, words, strict=True)
        )
        for _ in range(seed % 12):
            x, y = rng.randrange(35, 520, 70), rng.randrange(151, 400, 11)
            drawn += rule(x, 150, x, 400) + rule(30, y, 590, y)
        assert sorted(read(pdf(drawn)).text.split()) == sorted(words), seed


def test_a_real_manual():
    page = read(Path("/usr/share/doc/maint-guide/maint-guide.en.pdf").read_bytes())
    section = next(each for each in page.sections if each["heading"] == "3.2 Fixing upstream bugs")
    assert section["path"][0].endswith("Modifying the source")
    assert section["anchor"] == "page=19"
    assert "```\n$ dquilt refresh\n$ dquilt header -e\n" in section["markdown"]
    assert " / 57" not in page.text
