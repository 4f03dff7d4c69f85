"""What the text exports leave out of an application's pages, and the real pages that they keep."""

import random

import pytest
from crawls import SITE, line, saved, url
from sites import command

from acrawl.export import changes, chunks

COMMITS = ["a1" * 20, "b2" * 20]


def prose(seed, words=80):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("aeioubdkmrt", k=6)) for _ in range(words)) + "."


def page(path, markdown, **keys):
    return line(path, **{"markdown": markdown, "title": "A site", "text": None} | keys)


def post(name):
    return page(
        f"/{name}", f"# {name}\n\n{prose(name)}\n\n## More\n\n{prose(name * 2)}", title=name
    )


def paths(pages, **options):
    return {chunk["url"].removeprefix(SITE) for chunk in chunks(pages, **options)}


def text_of(pages, path):
    return "\n\n".join(chunk["text"] for chunk in chunks(pages) if chunk["url"] == url(path))


TEASERS = {
    "heading": "## [{name}]({url})\n\nMay 4, 2026\n\n{start}… [Continue reading]({url})",
    "whole post": "## [{name}]({url})\n\n{first}\n\n## More\n\n{second}",
    "plain": "**[{name}]({url})**\n\n{start} \\[...\\]",
    "item": "- [{name}]({url}) {start}...",
}
POSTS = [post(name) for name in "abc"]


def listing(path, teaser=TEASERS["heading"], names="abc", top="# Archive"):
    def filled(name):
        first, second = prose(name), prose(name * 2)
        return teaser.format(
            name=name, url=url(f"/{name}"), start=first[:202], first=first, second=second
        )

    pager = f"[Older]({SITE}/page/2) [Newer]({SITE}/)"
    return page(path, "\n\n".join([top, *map(filled, names), pager]))


@pytest.mark.parametrize("kind", TEASERS)
def test_an_archive_of_excerpts_is_left_out_and_its_posts_are_whole(kind):
    archives = [listing(f"/0/{n}", TEASERS[kind], top=f"# Tag {n}") for n in range(4)]
    assert list(chunks([*archives, *POSTS])) == list(chunks(POSTS))
    assert len(paths([*archives, *POSTS], keep_repeats=True)) == 7


def test_a_listing_keeps_its_own_words_and_the_excerpts_of_pages_that_the_index_lacks():
    pages = [
        listing("/tea", top="# Tea\n\nAll our leaves are picked by hand."),
        post("a"),
        post("b"),
    ]
    pages[2].noindex = True
    kept = text_of(pages, "/tea")
    assert "picked by hand" in kept
    assert [prose(name)[:50] in kept for name in "abc"] == [False, True, True]


def test_a_summary_in_other_words_is_no_excerpt():
    pages = [listing("/list", "## [{name}]({url})\n\nOn {name}: " + prose("other")), *POSTS]
    assert text_of(pages, "/list").count("On ") == 3


def test_two_pages_that_show_each_others_text_do_not_both_lose_it():
    pages = [page(f"/{a}", f"# {a}\n\n## [{b}]({SITE}/{b})\n\n{prose(1)}") for a, b in ("xy", "yx")]
    assert paths(pages) == {"/x", "/y"}


def test_an_excerpt_comes_back_when_its_post_goes():
    old = [listing("/list"), *POSTS]
    new = [*old[:3], line("/c", status=404, error="http")]
    assert {(c["op"], c["url"]) for c in changes(new, old)} == {
        ("upsert", url("/list")),
        ("delete", url("/c")),
    }


def test_noindex_pages_are_left_out_unless_asked_for_or_the_whole_host_is():
    hidden = [page(f"/edit/{n}", prose(n), noindex=True) for n in range(2)]
    file = page("/a.txt", "Notes", content_type="text/plain")
    assert paths([*hidden, POSTS[0]]) == {"/a"}
    assert len(paths([*hidden, POSTS[0]], keep_noindex=True)) == 3
    assert len(paths([*hidden, file])) == 3


def test_a_noindex_copy_does_not_take_its_original_with_it():
    assert paths([page("/p", "Same", noindex=True), page("/page", "Same")]) == {"/page"}


def folder(query, names):
    rows = "".join(f"\n| [{name}]({SITE}/d/{name}) | 2K |" for name in names)
    return page(f"/d/{query}", f"| [Name]({SITE}/d/?sort={len(query)}) | Size |\n|---|---|{rows}")


def test_views_that_only_sort_or_filter_are_copies_but_further_pages_are_not():
    pages = [
        folder("", "abc"),
        folder("?sort=1", "cba"),
        folder("?only=b", "b"),
        folder("?p=2", "de"),
    ]
    assert paths([*pages, folder("?p=2&sort=1", "ed")]) == {"/d/", "/d/?p=2"}


def test_a_table_browsers_views_and_exports_are_copies():
    def view(query, caption, rows):
        head = " | ".join(f"[{name}]({SITE}/t?sort={name}&{query})" for name in ("id", "kind"))
        body = "".join(f"\n| [{row}]({SITE}/t/{row}) | Kind {row} |" for row in rows)
        return page(
            f"/t{'?' * bool(query)}{query}",
            f"{caption}\n\n| {head} |\n|---|---|{body}",
            title=caption,
        )

    tables = [view("", "4 rows", "12"), view("next=2", "4 rows", "34")]
    views = [
        view("kind=3&facet=kind", "1 row where kind is 3", "3"),
        view("sort=kind", "Sorted", "41"),
    ]
    files = [
        page(path, text, content_type="text/plain")
        for path, text in [
            ("/t.json?x=1", "[1]"),
            ("/own.json", "[2]"),
            ("/raw/a.txt", prose("a")),
            ("/b.txt", prose(1)),
        ]
    ]
    assert paths([*tables, *views, *files, *POSTS[:2]]) == {
        "/t",
        "/t?next=2",
        "/own.json",
        "/b.txt",
        "/a",
        "/b",
    }


def test_what_is_asked_as_of_a_commit_is_an_old_revision_but_a_hash_may_name_a_page_or_a_session():
    files = [page(f"/tree/{name}", prose(name)) for name in "ab"]
    old = [page(f"/tree/{n}?id={commit}", prose(n + commit)) for n in "abc" for commit in COMMITS]
    commit = page(f"/commit?id={COMMITS[0]}", f"Commit {COMMITS[0]}")
    assert paths([*files, *old, commit]) == {"/tree/a", "/tree/b"}
    assert len(paths([*files, *old])) == 8
    pastes = [
        page(f"/paste{query}", f"Paste {query[4:]}")
        for query in ("", *(f"?id={c}" for c in COMMITS))
    ]
    assert len(paths(pastes)) == 3


def log(path, commit, count=12, more=""):
    """`commit` is a URL with a place for the hash."""
    rows = (f"- [Mend {path} {n}]({SITE}{commit.format(f'{n:040x}')}) by A" for n in range(count))
    return page(path, "\n".join([more, "", *rows]))


def test_lists_of_commits_and_empty_tabs_are_history_but_a_file_that_names_a_commit_is_not():
    files = [log(f"/tree/{n}", "/commit?id={}", 1, f"[log]({SITE}/log/{n}) {n} = 1") for n in "ab"]
    files += [
        page("/tree/empty", f"[Home]({SITE}/)"),
        log("/news", "/commit?id={}", 12, prose(1, 99)),
    ]
    old = [page(f"/tree/{name}?id={COMMITS[0]}", f"{name} at {COMMITS[0]}") for name in "ab"]
    lists = [log("/log", "/commit?id={}"), *(log(f"/log/{n}", "/commit?id={}", 2) for n in "ab")]
    tabs = [page(f"/diff/{n}", f"[log]({SITE}/log/{n})\n\nNo changes to '{n}'") for n in "ab"]
    kept = {"/tree/a", "/tree/b", "/tree/empty", "/news", "/diff/a"}
    assert paths([*files, *old, *lists, *tabs]) == kept


def test_a_list_of_links_to_hashes_is_a_log_only_where_a_branch_stands_in_their_place():
    branch = f"[main]({SITE}/r/commit/main/)"
    assert paths([log("/r/tree/main/", "/r/commit/{}/", more=branch), POSTS[0]]) == {"/a"}
    assert paths([log("/downloads", "/files/{}/report.pdf")]) == {"/downloads"}


@pytest.mark.parametrize(
    ("form", "branch"),
    [("/r/blob/{ref}/{name}", "main"), ("/?a=blob;f={name};h={blob};hb={ref}", "HEAD")],
)
def test_a_file_stays_as_its_branch_has_it(form, branch):
    def file(name, ref):
        blob = (name + ref[0].lower()).encode().hex() * 10
        return page(form.format(name=name, ref=ref, blob=blob), f"{ref} {prose(name + ref)}")

    now = [file(name, branch) for name in "ab"]
    assert paths([*now, *(file(name, ref) for name in "ab" for ref in COMMITS)]) == paths(now)
    assert len(paths(now)) == 2


def test_a_files_bare_text_is_a_copy_of_its_page_with_line_numbers():
    pages = []
    for n in range(12):
        lines, at = [prose(n, 9), prose(-n - 1, 9)], f"/?a=blob;f={n}.txt"
        numbered = (f"[{number}]({url(at)}#l{number}) {text}" for number, text in enumerate(lines))
        pages.append(page(at, "\n\n".join(numbered)))
        pages.append(page(f"/?a=raw;f={n}.txt", "\n".join(lines), content_type="text/plain"))
    assert paths(pages) == {f"/?a=blob;f={n}.txt" for n in range(12)}


@pytest.mark.parametrize("canonical", [None, "/", "/item"])
def test_products_that_differ_in_one_line_are_all_kept(canonical):
    kinds = [(size, colour) for size in ("S", "M", "L") for colour in ("red", "blue", "green")]
    pages = [page("/", "Home"), page("/item", f"# Shirt\n\n{prose(1)}")] + [
        page(f"/item?sku={n}", f"# Shirt\n\n{prose(1)}\n\nSize {size}\n\nColour {colour}")
        for n, (size, colour) in enumerate(kinds)
    ]
    for each in pages:
        each.canonical = canonical and url(canonical)
    assert len(paths(pages)) == len(pages)


async def test_the_summary_says_how_many_of_each_were_left_out(tmp_path):
    old = [page(f"/{name}?rev={COMMITS[0]}", f"{name} at {COMMITS[0]}") for name in "ab"]
    pages = [*POSTS, listing("/list"), page("/edit", "Edit", noindex=True), *old]
    crawl = saved(tmp_path / "crawl.jsonl", [*pages, page("/a-copy", POSTS[0].markdown)])
    assert (await command("export", crawl, "--to=chunks")).err.splitlines()[1] == (
        "Left out 1 page marked noindex (see --keep-noindex); 2 old revisions of another page; "
        "1 page with the same content as another; 3 excerpts of other pages; "
        "1 listing page with nothing but excerpts."
    )
