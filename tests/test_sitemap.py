import gzip
import json
from xml.etree import ElementTree

import pytest
from crawls import SITE, bare, broken, line, lines_of, saved, url
from hypothesis import given
from hypothesis import strategies as st
from sites import command, graph

import acrawl
from acrawl.analysis import sitemap_formats
from acrawl.apps.cli.sitemap import write_sitemap

NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"


def tree_of(pages):
    return json.loads(acrawl.SiteMap.from_pages(pages).to_bytes("json"))


def placements(tree):
    """Each entry of a JSON tree with its parent's URL and its depth."""
    stack = [(tree, None, 0)]
    while stack:
        entry, parent, depth = stack.pop()
        yield entry, parent, depth
        stack += [(child, entry["url"], depth + 1) for child in entry["children"]]


def parents(pages):
    found = {e["url"]: parent or "" for e, parent, _ in placements(tree_of(pages))}
    return {child.removeprefix(SITE): parent.removeprefix(SITE) for child, parent in found.items()}


def locations(xml):
    return [element.text for element in ElementTree.fromstring(xml).iter(NAMESPACE + "loc")]


@given(st.integers(1, 60), st.integers(), st.integers(0, 3))
def test_each_url_is_once_under_a_page_that_links_it_by_a_shortest_path(size, seed, fanout):
    edges = {url(p): set(map(url, links)) for p, links in graph(size, seed, fanout).items()}
    distance, level, depth = {}, {url("/")}, 0
    while level:
        distance |= dict.fromkeys(level, depth)
        level, depth = set().union(*map(edges.get, level)) - distance.keys(), depth + 1

    placed = list(placements(tree_of(lines_of(edges))))

    assert sorted((entry["url"], depth) for entry, _, depth in placed) == sorted(distance.items())
    assert all(entry["url"] in edges[parent] for entry, parent, _ in placed[1:])


@st.composite
def odd_crawls(draw):
    """Several seeds, redirects, duplicates, failures, orphans and cycles that nothing reaches."""
    paths = st.sampled_from([f"/{n}" for n in range(12)])
    pages = []
    for path in draw(st.sets(paths)):
        keys = {
            "source": draw(st.sampled_from(["seed", "link", "link", "sitemap", "check"])),
            "seed": url(draw(paths)),
        }
        end, links = draw(paths), draw(st.lists(paths, unique=True, max_size=3))
        shapes = [
            line(path, *links, **keys),
            line(end, *links, via=[path], **keys),
            bare(end, via=[path], skipped="duplicate", **keys),
            bare(path, status=302, skipped="redirect", redirect_to=url(end), **keys),
            bare(path, skipped="not_html", content_type="text/xml", **keys),
            broken(path, **keys),
        ]
        pages.append(draw(st.sampled_from(shapes)))
    return pages


@given(odd_crawls(), st.randoms())
def test_any_crawl_has_every_line_once_whatever_the_order(pages, rng):
    site = acrawl.SiteMap.from_pages(pages)
    shuffled = acrawl.SiteMap.from_pages(rng.sample(pages, len(pages)))

    found = [entry["url"] for entry, _, _ in placements(site.to_dict()) if entry["url"]]
    assert sorted(found) == sorted(page.url for page in pages)
    assert sum(resource.is_page for resource in site.walk()) == len(site.pages)
    assert json.loads(site.to_bytes("json")) == site.to_dict()
    for format in ("tree", "json", "flat", "xml"):
        assert site.to_bytes(format) == shuffled.to_bytes(format)


def test_pages_files_broken_links_and_handled_pages_have_their_kinds():
    tree = tree_of(
        [
            line("/", "/a.pdf", "/gone", "/course"),
            bare("/a.pdf", skipped="not_html", content_type="application/pdf", size=7),
            broken("/gone", 410),
            line("/course", kind="course", data={"seats": 0}),
        ]
    )
    assert tree["kind"] == "PageWebResource"
    assert [child.pop("children") for child in tree["children"]] == [[], [], []]
    assert tree["children"] == [
        {"kind": "MediaWebResource", "url": url("/a.pdf"), "title": None}
        | {"type": "application/pdf", "size": 7},
        {"kind": "BrokenLink", "url": url("/gone"), "title": None, "status": 410, "error": "http"},
        {"kind": "course", "url": url("/course"), "title": "Page /course", "data": {"seats": 0}},
    ]


def test_a_page_is_as_near_as_its_nearest_url():
    pages = [
        line("/", "/old", "/a"),
        line("/a", "/new"),
        bare("/new", via=["/old"], skipped="duplicate"),
        line("/new", "/child"),
        line("/child"),
    ]
    assert parents(pages) == {"/": "", "/old": "/", "/a": "/", "/new": "/a", "/child": "/old"}


def test_of_equally_near_pages_a_url_goes_under_its_own_section():
    edges = {"/": ["/about", "/blog/"], "/about": ["/blog/x"], "/blog/": ["/blog/x"], "/blog/x": []}
    assert parents(lines_of(edges))["/blog/x"] == "/blog/"


def test_an_orphan_hangs_under_its_seed_with_what_it_links_to():
    pages = [line("/"), line("/z", "/a", source="sitemap"), line("/a", source="sitemap")]
    assert parents(pages) == {"/": "", "/z": "/", "/a": "/z"}
    assert tree_of(pages)["children"][0]["unlinked"] is True


def test_several_seeds_share_a_root_without_a_url():
    tree = tree_of([line("/"), line("https://other.test/", source="seed")])
    assert tree["url"] is None
    assert [child["url"] for child in tree["children"]] == ["https://other.test/", url("/")]


def test_the_later_of_two_lines_for_a_url_counts():
    pages = [line("/", fetched_at="2026-05-01T00:00:00Z"), broken("/", 503)]
    assert tree_of(pages) == tree_of(pages[::-1]) == tree_of(pages[:1])


def test_pages_can_be_added_after_the_tree_was_read():
    site = acrawl.SiteMap.from_pages([line("/", "/a")])
    assert site.to_dict()["children"] == []
    site.add(line("/a"))
    assert [resource.url for resource in site.walk()] == [url("/"), url("/a")]


def test_a_chain_far_past_the_recursion_limit_takes_linear_space():
    site = acrawl.SiteMap.from_pages(
        [line("/", "/0"), *(line(f"/{n}", f"/{n + 1}") for n in range(5000))]
    )
    assert max(depth for _, _, depth in placements(site.to_dict())) == 5000
    assert site.to_bytes("json").endswith(b"]}" * 5001 + b"\n")
    assert len(site.to_bytes("json")) < 5000 * 200
    assert len(site.to_bytes("tree", depth=5000)) < 5000 * 250


async def test_the_tree_folds_to_counts_and_a_title_stays_text(tmp_path):
    pages = [
        line("/", "/docs/", "/old", "/a.pdf", "/gone", "/private", title="Home\x1b[2J\nof it"),
        line("/docs/", "/docs/a", kind="index", data={"n": 2}),
        line("/docs/a", "/docs/b"),
        line("/docs/b"),
        line("/new", via=["/old"]),
        bare("/a.pdf", skipped="not_html", content_type="application/pdf", size=2_500_000),
        broken("/gone"),
        bare("/private", status=None, skipped="robots"),
    ]
    result = await command("sitemap", saved(tmp_path / "c.jsonl", pages), "--depth", 1)
    assert result.out.splitlines() == [
        "https://site.test/  Home\ufffd[2J of it",
        '├── /docs/  Page /docs/  [index {"n":2}]  (+2 below)',
        "├── /old  → /new  Page /new",
        "├── /a.pdf  [application/pdf, 2.5 MB]",
        "├── /gone  [broken: 404]",
        "└── /private  [skipped: robots]",
    ]


def test_by_default_the_tree_shows_the_levels_that_fit_200_lines():
    def shown(size):
        return acrawl.SiteMap.from_pages(lines_of(graph(size))).to_bytes("tree").count(b"\n")

    assert shown(150) == 150
    assert 10 < shown(2000) <= 200


async def test_flat_lists_each_page_from_a_gzipped_stdin(tmp_path):
    headings = [{"level": level, "text": f"h{level}"} for level in (1, 2, 2, 4)]
    pages = [line("/", "/x", "https://far.test/", headings=headings, paragraphs=3), broken("/x")]
    packed = gzip.compress(saved(tmp_path / "c.jsonl", pages).read_bytes())
    result = await command("sitemap", "-", "--format", "flat", stdin=packed)
    assert json.loads(result.out) == [
        {"url": url("/"), "title": "Page /", "h1": ["h1"], "h2": ["h2", "h2"], "h3": []}
        | {"paragraphs": 3, "links": [url("/x"), "https://far.test/"]}
    ]


async def test_xml_lists_the_indexable_pages_and_says_what_it_left_out(tmp_path):
    pages = [
        line("/", last_modified="Wed, 21 Oct 2015 07:28:00 GMT", canonical=url("/")),
        line("/q?a=1&b[]=100%|%C3%A9", last_modified="yesterday"),
        line("/new", via=["/old"]),
        line("/hidden", noindex=True),
        line("/copy", canonical=url("/")),
        line("/choices", status=300),
        line("/" + "x" * 2048),
        bare("/a.pdf", skipped="not_html"),
        bare("https://far.test/", source="check"),
        broken("/gone"),
    ]
    result = await command("sitemap", saved(tmp_path / "c.jsonl", pages), "--format", "xml")
    assert locations(result.out) == [url("/"), url("/new"), url("/q?a=1&b%5B%5D=100%25%7C%C3%A9")]
    assert result.out.count("<lastmod>") == result.out.count("2015-10-21T07:28:00+00:00") == 1
    assert "lists 3 of 7 pages; 1 noindex" in result.err


def test_xml_past_50000_urls_is_split_under_an_index(tmp_path):
    site = acrawl.SiteMap.from_pages(line(f"/{n}") for n in range(50_001))
    write_sitemap(site, tmp_path / "map.xml", overwrite=False)

    assert locations((tmp_path / "map.xml").read_bytes()) == [url("/map-1.xml"), url("/map-2.xml")]
    assert [len(locations((tmp_path / f"map-{n}.xml").read_bytes())) for n in (1, 2)] == [50_000, 1]


def test_a_split_sitemap_keeps_under_the_size_limit_and_overwrites_no_part(tmp_path, monkeypatch):
    monkeypatch.setattr(sitemap_formats, "XML_BYTES", 1000)
    site = acrawl.SiteMap.from_pages(lines_of(graph(50)))
    *parts, index = site.xml_files("m.xml", "https://cdn.test/maps/").values()
    assert max(map(len, parts)) <= 1000
    assert sum(len(locations(part)) for part in parts) == 50
    assert locations(index)[0] == "https://cdn.test/maps/m-1.xml"

    (tmp_path / "m-2.xml").write_text("mine")
    with pytest.raises(acrawl.InputError, match=r"m-2\.xml exists"):
        write_sitemap(site, tmp_path / "m.xml", overwrite=False)
    assert [path.name for path in tmp_path.iterdir()] == ["m-2.xml"]
    with pytest.raises(acrawl.InputError, match="Write it to a file"):
        site.to_bytes("xml")


async def test_one_host_can_be_picked_and_the_outputs_name_sets_the_format(tmp_path):
    pages = [line("/"), line("https://www.other.test/", source="seed")]
    crawl, out = saved(tmp_path / "c.jsonl", pages), tmp_path / "sitemap.xml"
    assert (await command("sitemap", crawl, "--host", "other.test", "-o", out)).status == 0
    assert locations(out.read_bytes()) == ["https://www.other.test/"]


@pytest.mark.parametrize(
    ("content", "message"), [("", "has no pages"), ("<html>\n", "is not an acrawl crawl")]
)
async def test_what_is_not_a_crawl_gets_one_line(content, message):
    result = await command("sitemap", "-", stdin=content.encode())
    assert (result.status, result.out, result.err.count("\n")) == (2, "", 1)
    assert message in result.err
