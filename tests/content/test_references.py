import pytest

import acrawl

SITE = "https://site.test"


def parsed(html, **options):
    return acrawl.parse(html, f"{SITE}/docs/a.html", extract="references", **options)


@pytest.mark.parametrize(
    ("html", "names"),
    [
        ('<img src=a><img data-src=b src="data:,x"><script src=c></script>', "a b c"),
        ('<img srcset="a 1x, b 2x,c">', "a b c"),
        ('<source srcset="w_1,h_2/a 100w,\n w_3,h_4/a, b">', "w_1,h_2/a w_3,h_4/a b"),
        ("<video src=a poster=b><source src=c><track src=d></video><audio src=e>", "a b c d e"),
        ("<object data=a></object><embed src=b><input type=image src=c>", "a b c"),
        ('<svg><use href="a#icon"/><use href="#own"/><image xlink:href="b"/></svg>', "a b"),
        ('<link rel="Shortcut Icon" href=a><link rel=stylesheet href=b>', "a b"),
        ("<link rel=preconnect href=a><link rel=pingback href=b><img src=''>", ""),
        ('<link rel=alternate type="application/json+oembed" href=a>', ""),
        ("<template><img src=a></template><!-- <img src=b> --><noscript><img src=c>", "c"),
        ("<base href=sub/><img src=a>", "sub/a"),
    ],
)
def test_assets(html, names):
    assert parsed(html).assets == [f"{SITE}/docs/{name}" for name in names.split()]


@pytest.mark.parametrize(
    "href",
    ["htp://x", "htps://x", "hhttp://x", "http://", "http://a b/", "file:///a", r"C:\a.pdf"],
)
def test_a_link_that_no_browser_follows_is_malformed(href):
    assert parsed(f'<a href="{href}">Go</a>').malformed == {href: "Go"}


@pytest.mark.parametrize(
    "href",
    ["mailto:a@b.c", "tel:1", "javascript:go()", "ftp://x", "ssh://x", "git+https://x", "", "a b"],
)
def test_other_schemes_are_not_malformed(href):
    assert parsed(f'<a href="{href}">Go</a>').malformed == {}


def test_a_link_keeps_its_fragment_and_its_first_text():
    page = parsed(
        '<h2 id=here></h2><a name=old></a><a href="#here">Fine</a><a href="#gone">Lost</a>'
        "<a href=b></a><a href=b> Two\n<b>words</b></a><a href=b>Later</a>"
        '<a href="c#x"><img alt=Logo></a><a href="//me:secret@far.test/">Far</a>'
    )
    assert page.ids == ["here", "old"]
    assert page.references == {
        f"{SITE}/docs/a.html#gone": "Lost",
        f"{SITE}/docs/b": "Two words",
        f"{SITE}/docs/c#x": "Logo",
        "https://far.test/": "Far",
    }


def test_under_a_base_a_bare_fragment_leads_to_another_page():
    assert list(parsed('<base href=/><a id=x href="#x">x</a>').references) == [f"{SITE}/#x"]


@pytest.mark.parametrize(
    "html",
    [
        "<title>Page not found – Shop</title>",
        "<title>404 Not Found</title>",
        "<title>Shop</title><h1>Shop</h1><h1>Oops! That page can’t be found.</h1>",
        "<title>Shop</title><div>Sorry, the page you are looking for does not exist. Go home.",
        "<title>Fehler 404: Seite nicht gefunden</title>",
        *("Page not found", "We can't find that page", "Seite nicht gefunden", "Page introuvable"),
        *("Página no encontrada", "Pagina non trovata", "Pagina niet gevonden", "页面未找到"),
        *("Nie znaleziono strony", "Страница не найдена", "ページが見つかりません", "页面不存在"),
    ],
)
def test_a_page_that_says_it_does_not_exist(html):
    assert parsed(html).soft_404


@pytest.mark.parametrize(
    "html",
    [
        "<title>Page not found: what to do about it</title>",
        "<title>FileNotFoundException (Java)</title><h1>Class NotFound</h1>",
        "<title>Room 404</title><h1>Lost and not found</h1>",
        "<title>Codes</title><ul><li>200<li>404<li>Not found</ul>",
        "<h1>Page not found</h1>" + "<p>A paragraph of the essay.</p>" * 20,
    ],
)
def test_a_page_about_missing_pages_is_not_one(html):
    assert parsed(html).soft_404 is None
