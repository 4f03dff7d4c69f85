from crawls import SITE, line, url

from acrawl.analysis.suggestions import Suggestions, exclude_file
from acrawl.base import urls


def suggestions_for(pages):
    suggestions = Suggestions()
    for page in pages:
        suggestions.add(page)
    return suggestions


def counts(groups):
    return {group["pattern"]: group["pages"] for group in groups}


def test_navigation_is_on_more_than_70_percent_of_a_hosts_pages():
    shares = {"/eight": 8, "/seven": 7, "https://social.test/us": 10}
    pages = [line(f"/{n}", *(link for link, top in shares.items() if n < top)) for n in range(10)]
    others = [line(f"https://other.test/{n}", "https://other.test/0") for n in range(90)]
    navigation = suggestions_for(pages + others).navigation()
    assert [(n["url"], n["share"]) for n in navigation] == [
        ("https://other.test/0", 1.0),
        (url("/eight"), 0.8),
    ]


def test_a_star_in_a_navigation_url_excludes_only_that_url():
    [link] = suggestions_for(line(f"/{n}", "/find?q=*") for n in range(5)).navigation()
    excluded = urls.matcher([link["pattern"]])
    assert excluded(url("/find?q=*"))
    assert not excluded(url("/find?q=tea"))


def test_it_says_how_much_of_the_site_lies_behind_the_navigation():
    posts = [f"/blog/{n}" for n in range(6)]
    pages = [line("/", "/blog/", "/a"), line("/a", "/blog/"), line("/blog/", *posts)]
    summary = suggestions_for(pages + [line(post, "/blog/") for post in posts]).summary()
    assert (summary["reachable"], summary["reachable_without_navigation"]) == (9, 2)
    assert f"# This one is the way to 6 URLs:\n{SITE}/blog/\n" in exclude_file(summary)


def test_prefixes_are_the_fullest_folders():
    paths = ["/", "/docs/v1/a", "/docs/v1/b", "/docs/v1/c", "/blog/", "/blog/x", "/lone/x"]
    prefixes = suggestions_for(map(line, paths)).prefixes()
    assert prefixes == [
        {"pattern": "/docs/v1/*", "pages": 3, "example": url("/docs/v1/a")},
        {"pattern": "/blog/*", "pages": 2, "example": url("/blog/x")},
    ]


def test_patterns_keep_what_urls_share_and_count_what_they_match():
    names = [a + b for a in "klmno" for b in "pqrst"]
    paths = [
        *("/", "/about", "/contact", "/jobs"),
        *(f"/course/{n}/reviews" for n in range(7)),
        *(f"/people/{name}/{tab}" for name in names for tab in ("talks", "papers")),
        *(f"/news/{name}.html" for name in names[:6]),
        *(f"/item.php?id={n}&lang=en" for n in range(5)),
    ]
    assert counts(suggestions_for(map(line, paths)).patterns()) == {
        "/people/*/papers": 25,
        "/people/*/talks": 25,
        "/course/*/reviews": 7,
        "/news/*.html": 6,
        "/item.php?id=*&lang=*": 5,
    }


def test_like_sections_also_get_one_pattern_and_a_glob_that_overreaches_is_dropped():
    teas = [f"/shop/{kind}/{name}.html" for kind in ("green", "red", "white") for name in "wxyz"]
    paths = ["/about.html", "/jobs.html", "/terms.html", *teas]
    patterns = counts(suggestions_for(map(line, paths)).patterns())
    assert next(iter(patterns.items())) == ("/shop/*/*.html", 12)
    assert "/*.html" not in patterns


def test_the_brief_is_a_few_short_lines():
    menu = [f"/menu-{n}" for n in range(30)]
    pages = [line(f"{SITE}/shop/{n}/info", *menu) for n in range(1200)]
    assert suggestions_for(pages).brief() == [
        "Navigation, on over 70% of pages: /menu-0, /menu-1, /menu-10 and 27 more",
        "Sections: /shop/* (1,200)",
        "URL patterns: /shop/*/info (1,200)",
    ]


def test_a_tiny_or_empty_crawl_suggests_nothing():
    assert suggestions_for([]).brief() == []
    assert suggestions_for([line("/", "/", "/a"), line("/a", "/", "/a")]).brief() == []
