"""Patterns that miss what was meant get a note."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sites import command, links

from acrawl.base import urls
from acrawl.base.patterns import PatternList

PATHS = ["/tag/tea", "/blog/one", "/docs/", "/docs/start", "/shop/sale/mug", "/login"]


def notes_on(*patterns, paths=PATHS):
    matches = PatternList("exclude", patterns)
    for path in paths:
        matches("http://site.test" + path)
    return [note.removeprefix("The exclude pattern ") for note in matches.notes()]


@pytest.mark.parametrize(
    ("pattern", "note"),
    [
        ("tag", "matched no link. Did you mean '/tag/*'?"),
        ("site.test/tag/*", "matched no link. Did you mean '/tag/*'?"),
        ("https://site.test/tag/*", "matched no link. Did you mean '/tag/*'?"),
        ("/sale/*", "matched no link. Did you mean '*/sale/*'?"),
        (
            "/tag/*, /blog/*",
            "matched no link. If that is a list, give each of its patterns separately.",
        ),
        ("/docs/", "matched only that page. For all under it, write '/docs/*'."),
        ("/cart/*", "matched no link."),
        ("re:^tag", "matched no link."),
    ],
)
def test_a_note_says_what_may_have_been_meant(pattern, note):
    assert notes_on(pattern) == [f"'{pattern}' {note}"]


def test_there_is_no_note_on_patterns_that_matched_or_had_no_link_to_match():
    assert notes_on("*", "/tag/*", "/login", "re:one$", lambda url: False) == []
    assert notes_on("tag", paths=[]) == []


TEXTS = st.text("ab/*:,", min_size=1, max_size=5)


@given(st.lists(TEXTS, max_size=4), st.lists(TEXTS, max_size=8))
def test_watching_changes_no_match(patterns, paths):
    watched, plain = PatternList("include", patterns), urls.matcher(patterns)
    for url in (f"http://site.test/{path}" for path in paths):
        assert watched(url) == plain(url)
    assert len(list(watched.notes())) <= len(set(patterns))


async def test_the_commands_summary_has_the_notes(serve):
    site = await serve({"/": links(*PATHS), "*": links()})
    result = await command("run", site.url(), "--rate=0", "--exclude=tag", "--include=/docs/")
    assert "The exclude pattern 'tag' matched no link. Did you mean '/tag/*'?" in result.err
    assert "The include pattern '/docs/' matched only that page." in result.err
