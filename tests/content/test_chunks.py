"""Cutting Markdown into chunks, judged by a CommonMark parser; and the site template."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import acrawl
from acrawl.content.chunks import chunks_of
from acrawl.content.outline import from_markdown, markdown_of
from acrawl.content.template import on_most_pages, without_template

parse = MarkdownIt("commonmark").enable("table").parse


def cut(markdown, size, overlap=0):
    return [chunk.text for chunk in chunks_of(from_markdown(markdown), size, overlap)]


def shown(markdown):
    """What a reader sees, less white space and table headers: as code, in cells, and as prose."""
    seen = {"code": "", "cells": "", "prose": ""}
    place = "prose"
    for token in parse(markdown):
        place = {"thead_open": None, "tbody_open": "cells", "table_close": "prose"}.get(
            token.type, place
        )
        if token.type in ("fence", "code_block"):
            seen["code"] += token.content
        elif token.type == "inline" and place:
            seen[place] += "".join(child.content for child in token.children)
    return {place: "".join(text.split()) for place, text in seen.items()}


def sentences(number, word="word"):
    return " ".join(f"Sentence {n} has a {word}." for n in range(number))


def test_chunks_end_at_sections_and_carry_their_heading_path():
    page = "Intro\n\n# Guide\n\nOne\n\n## Set *up* `a_b`\n\nTwo\n\n# Other\n\nThree"
    assert [(c.path, c.text) for c in chunks_of(from_markdown(page), 1000)] == [
        ([], "Intro"),
        (["Guide"], "# Guide\n\nOne"),
        (["Guide", "Set up a_b"], "## Set *up* `a_b`\n\nTwo"),
        (["Other"], "# Other\n\nThree"),
    ]


def test_each_chunk_of_a_table_has_all_its_header_rows():
    head = "<thead><tr><th rowspan=2>Model<th colspan=2>Flow<tr><th>Min<th>Max</thead>"
    html = f"<table>{head}" + "<tr><td>P1<td>1<td>5" * 100
    chunks = cut(acrawl.parse(html, extract="markdown").markdown, 300)
    assert len(chunks) > 3
    assert {chunk.split("\n")[0] for chunk in chunks} == {"| Model | Flow<br>Min | Flow<br>Max |"}


def test_a_comment_in_code_is_no_heading():
    page = "# A\n\n````sh\n# comment\n\n```\n# more\n````\n\nEnd"
    assert cut(page, 1000) == [page]


def test_a_long_section_is_cut_between_paragraphs():
    paragraphs = [sentences(2, word) for word in ("cat", "dog", "owl")]
    assert cut("\n\n".join(paragraphs), 100) == ["\n\n".join(paragraphs[:2]), paragraphs[2]]


@pytest.mark.parametrize("overlap", [0, 30])
def test_a_term_goes_with_its_definition(overlap):
    entry = f"**-q**\n\n**--quiet**\n\n{sentences(2, 'dog')}"
    first, second = cut(f"{sentences(3)}\n\n{entry}", 100, overlap)
    assert first == sentences(3)
    assert second.endswith(entry)


def test_a_caption_stays_with_its_image():
    figure = "![A cat](https://a.test/cat.png)\n\n**Figure 1**"
    assert cut(f"{figure}\n\n{sentences(3)}", 100) == [figure, sentences(3)]


def test_a_long_paragraph_is_cut_between_sentences():
    chunks = cut(sentences(30), 100)
    assert " ".join(chunks) == sentences(30)
    assert all(chunk.startswith("Sentence") for chunk in chunks)


def test_a_heading_is_not_a_chunk_of_its_own():
    first, _ = cut(f"# Book\n\n## Chapter\n\n{sentences(4)}", 100)
    assert first.startswith("# Book\n\n## Chapter\n\nSentence 0")


def test_no_cut_falls_in_a_link_or_in_inline_code():
    chunks = cut(" ".join(["see [the long guide](http://a.test/x) or `a b c`"] * 9), 70)
    kinds = [child.type for chunk in chunks for child in parse(chunk)[1].children]
    assert kinds.count("link_open") == kinds.count("code_inline") == 9


def test_long_code_is_cut_into_fences_with_its_language_and_exact_lines():
    code = "".join(f"def f{n}():\n    return {n}\n\n" for n in range(20))
    fences = [token for chunk in cut(f"```python\n{code}```", 100) for token in parse(chunk)]
    assert len(fences) > 4
    assert {(fence.type, fence.info) for fence in fences} == {("fence", "python")}
    assert "".join(fence.content for fence in fences) == code


def test_a_long_table_is_cut_between_rows_under_its_header():
    header = "| Name | Size |\n| --- | --- |\n"
    rows = [f"| a\\|{n} | {n} |" for n in range(40)]
    chunks = cut(header + "\n".join(rows), 120)
    assert all(chunk.startswith(header) for chunk in chunks)
    assert [row for chunk in chunks for row in chunk.split("\n")[2:]] == rows


def test_a_row_longer_than_a_chunk_keeps_its_text_in_the_right_columns():
    chunks = cut(f"| A | B | C |\n| - | - | - |\n| key | {sentences(20)} | end |", 150)
    cells = [t.content for chunk in chunks for t in parse(chunk)[13:] if t.type == "inline"]
    columns = [" ".join(filter(None, cells[column::3])) for column in range(3)]
    assert columns == ["key", sentences(20), "end"]


def test_overlap_repeats_the_end_of_the_chunk_before_but_not_across_sections():
    *first, last = cut(f"# A\n\n{sentences(3, 'cat')}\n\n{sentences(3)}\n\n# B\n\nEnd", 100, 30)
    assert first[1] == f"Sentence 2 has a cat.\n\n{sentences(3)}"
    assert last == "# B\n\nEnd"


def test_text_without_spaces_is_cut_and_overlaps():
    text = "".join(map(chr, range(0x4E00, 0x4E00 + 1000)))
    assert "".join(cut(text, 100)) == text
    first, second, *_ = cut(text, 100, 20)
    assert second[:10] in first[-20:]


@pytest.mark.parametrize(
    "page",
    [
        "> " * 50_000 + "x",
        "- " * 50_000 + "x",
        "[a](" * 50_000,
        "`" * 200_000 + "a`",
        "|" * 200_000,
        "a" + " " * 200_000 + "b",
        "- a" + "\n" * 200_000 + "b",
        "a|b\n" + "-|" * 100_000 + "x",
    ],
    ids=lambda page: repr(page[:4]),
)
def test_degenerate_markdown_is_cut_like_any_other(page):
    chunks = cut(page, 500)
    assert max(map(len, chunks)) <= 500
    assert "".join(chunks).count(page[-1]) >= page.count(page[-1])


def prefixed(first, rest, text):
    return first + text.replace("\n", "\n" + rest)


words = st.lists(st.sampled_from(["a", "word", "end.", "漢字", "x" * 70, "`c d`"]), min_size=1)
prose = words.map(" ".join)
code = st.lists(prose | st.sampled_from(["", "  # x", "- y", "```"])).map(
    lambda lines: "\n".join(["````py", *lines, "````"])
)
table = st.lists(st.tuples(prose, prose), min_size=1).map(
    lambda rows: "| H | I |\n| --- | --- |\n" + "\n".join(f"| {a} | {b} |" for a, b in rows)
)
block = st.recursive(
    prose | code | table | prose.map("## ".__add__).filter(lambda text: len(text) < 60),
    lambda inner: st.builds(
        lambda marks, blocks: prefixed(*marks, "\n\n".join(blocks)),
        st.sampled_from([("> ", "> "), ("- ", "  "), ("10. ", "    ")]),
        st.lists(inner, min_size=1, max_size=3),
    ),
    max_leaves=6,
)
documents = st.lists(block, min_size=1, max_size=4).map("\n\n".join)


@given(documents, st.integers(120, 400))
def test_chunks_show_what_the_page_shows_as_code_cells_and_prose(page, size):
    chunks = cut(page, size)
    assert max(map(len, chunks)) <= size
    pieces = [shown(chunk) for chunk in chunks]
    assert {key: "".join(piece[key] for piece in pieces) for key in pieces[0]} == shown(page)


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"aé \n\n\t#>-|`~[]\\\r", "```", "1. ", "> ", "- ", "\n-|-\n"])),
    st.integers(1, 60),
    st.integers(0, 30),
)
def test_any_text_gives_chunks_within_the_size_and_loses_no_letter(bits, size, overlap):
    page = "".join(bits)
    chunks = cut(page, size, min(overlap, size // 2))
    assert all(0 < len(chunk) <= size for chunk in chunks)
    assert all("".join(chunks).count(letter) >= page.count(letter) for letter in "aé")


@given(st.lists(st.lists(st.integers(0, 5)), max_size=12))
def test_the_vote_finds_exactly_the_keys_on_most_pages(pages):
    counts = {key: sum(key in page for page in pages) for key in range(6)}
    most = {key for key, count in counts.items() if count >= 3 and count > len(pages) / 2}
    assert on_most_pages(lambda: pages) == most


def stripped(page):
    """The last of four pages made by formatting `page` with their number."""
    pages = [from_markdown(page.format(n)) for n in range(4)]
    texts = [[block.text for part in parts for block in part.blocks] for parts in pages]
    return markdown_of(without_template(pages[-1], "", on_most_pages(lambda: texts)))


def test_a_repeated_heading_goes_with_its_section_but_stays_over_a_pages_own_text():
    page = f"# Product\n\n## Details\n\n{sentences(3)}\n\nOwn {{0}}\n\n## Newsletter\n\nSign up"
    assert stripped(page) == "# Product\n\n## Details\n\nOwn 3"


def test_labels_and_short_facts_amid_a_pages_text_stay():
    page = f"Menu\n\nOwn {{0}}\n\nIn stock\n\nMore {{0}}\n\n{sentences(3)}\n\nReturns:\n\nint{{0}}"
    assert stripped(page) == "Own 3\n\nIn stock\n\nMore 3\n\nReturns:\n\nint3"
