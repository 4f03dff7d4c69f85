"""A page's author and date."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import acrawl


def byline(html):
    page = acrawl.parse(html, url="https://site.test/", extract=["content"])
    return page.author, page.published


def jsonld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


@pytest.mark.parametrize(
    ("html", "author"),
    [
        (jsonld({"author": [{"name": "Ann Lee"}, "Bo O&#39;Neil"]}), "Ann Lee, Bo O'Neil"),
        (jsonld({"@graph": [{"author": {"@id": "#a"}}, {"@id": "#a", "name": "Ann"}]}), "Ann"),
        (jsonld({"mainEntity": {"author": {"name": "Ann"}}}), "Ann"),
        (jsonld({"@type": "Review", "author": "Ann"}), None),
        (jsonld({"author": "Von Miller"}), "Von Miller"),
        ('<meta name="Author" content=" Ann  Lee ">', "Ann Lee"),
        ('<meta property="article:author" content="https://social.test/ann">', None),
        ('<p class="byline">By <a href="/ann">Ann Lee</a> on March 3, 2024</p>', "Ann Lee"),
        ('<a rel="author" href="/b">Byron Lee</a>', "Byron Lee"),
        ('<p itemprop="author"><b itemprop="name">Ann</b>, editor</p>', "Ann"),
        ('<div id="comments"><p class="author">Troll</p></div>', None),
        ('<body class="single-author"><p>Hello</p>', None),
    ],
)
def test_author(html, author):
    assert byline(html)[0] == author


@pytest.mark.parametrize(
    ("html", "published"),
    [
        (jsonld({"datePublished": "2024-03-05T10:20:30.123Z"}), "2024-03-05T10:20:30+00:00"),
        (jsonld({"datePublished": "0001-01-01T00:00:00"}), None),
        ('<meta property="article:published_time" content="2024-03-05">', "2024-03-05"),
        ('<meta name="citation_date" content="2024/3/5">', "2024-03-05"),
        ('<meta name="date" content="Tue, 05 Mar 2024 10:20:30 GMT">', "2024-03-05"),
        ('<time datetime="2024-03-05 10:20">then</time>', "2024-03-05T10:20:00"),
        ('<p class="date">Updated May 1, 2025</p><p class="date">March 5th, 2024', "2024-03-05"),
        ('<meta itemprop="datePublished" content="2024-03-05"><main>Hello</main>', "2024-03-05"),
        ('<meta name="cXenseParse:recs:publishtime" content="2024-03-05">', "2024-03-05"),
        ("<article><aside><time>2024-03-05</time></aside></article>", "2024-03-05"),
        ("<time>2024年3月5日</time>", "2024-03-05"),
        ("<time>03/05/2024</time>", None),
        ("<time>February 30, 2024</time>", None),
        ("<aside><time>2024-03-05</time></aside>", None),
    ],
)
def test_published(html, published):
    assert byline(html)[1] == published


STORY = f"<p>{'The river was surveyed in spring, and the maps are still in use. ' * 4}</p>"


def under_headline(line, lang=""):
    return byline(f'<html lang="{lang}"><h1>The river</h1><div>{line}</div>{STORY * 3}')


@pytest.mark.parametrize(
    "line",
    [
        *("17. März 2021", "17 марта 2021", "17.03.2021", "17.03.21, 10:20", "17/03/2021"),
        *("3/17/2021", "Wed, Mar. 17th, 2021", "le 17 mars 2021 à 10h20", "17 de marzo de 2021"),
        *("17 de març de 2021", "17 marca 2021", "2021. március 17.", "17 Mart 2021"),
        *("2021年3月17日", "2021년 3월 17일", "17 tháng 3, 2021", "١٧ مارس ٢٠٢١", "17 मार्च 2021"),
        "Updated 2 May 2022 | Published 17 March 2021",
        "<b>Datum:</b> <span>17.03.2021</span>",
        f"Oslo, 17 March 2021 - {STORY[3:-4]}",
    ],
)
def test_a_date_under_the_headline_in_any_language(line):
    assert under_headline(line)[1] == "2021-03-17"


@pytest.mark.parametrize(
    "line",
    [
        "The party set out on 17 March 2021.",
        "The report, published 17 March 2021, says that the maps are wrong.",
        "Deadline: 17 March 2021",
        "Last updated 17 March 2021",
        "<div>Aktualisiert</div><div>17.03.2021</div>",
        "15 - 17 March 2021",
        "Version 3.11.12",
        '<div class="related"><p>Lakes</p><p>17 March 2021</p></div>',
        "".join(
            f'<h2><a href="/{n}">The lake that {n} parties could not find</a></h2>'
            f"<p><time>{n} March 2021</time></p>"
            for n in range(1, 9)
        ),
    ],
)
def test_the_date_of_something_else_gives_none(line):
    assert under_headline(line)[1] is None


@pytest.mark.parametrize(
    ("line", "lang", "published"),
    [
        ("03/05/2024", "fr", "2024-05-03"),
        ("03/05/2024", "en-GB", "2024-05-03"),
        ("03/05/2024", "en-US", None),
        ("5 listopada 2024", "pl", "2024-11-05"),
        ("5. listopada 2024.", "hr", "2024-10-05"),
    ],
)
def test_the_language_settles_what_is_ambiguous(line, lang, published):
    assert under_headline(line, lang)[1] == published


@pytest.mark.parametrize(
    ("line", "author"),
    [
        ('by <a href="/u/1">Ann Lee</a> <span>August 14, 2019</span>', "Ann Lee"),
        ('by <a href="/u/1">ann</a> <span>August 14, 2019</span>', "ann"),
        ("14.08.2019 | von Ann Lee und Bo Berg", "Ann Lee und Bo Berg"),
        ("Publié par Ann Lee le 14 août 2019", "Ann Lee"),
        ("Автор: Анна Ли, 14 августа 2019", "Анна Ли"),
        ('<a href="/author/ann/">Ann Lee</a> · 14 Aug 2019', "Ann Lee"),
        ("By Date<br>14 August 2019", None),
        ("By the river<br>14 August 2019", None),
    ],
)
def test_a_byline_under_the_headline(line, author):
    assert under_headline(line) == (author, "2019-08-14")


def test_a_byline_beats_a_site_that_names_itself_as_the_author():
    head = '<meta name="author" content="Rivers"><meta property="og:site_name" content="Rivers">'
    assert byline(f"{head}<h1>The river</h1><p>By Ann Lee</p>{STORY}")[0] == "Ann Lee"
    assert byline(f"{head}<h1>The river</h1>{STORY}")[0] == "Rivers"


def test_a_date_in_the_address():
    page = acrawl.parse(STORY, url="https://site.test/2021/03/17/river", extract=["content"])
    assert page.published == "2021-03-17"


def test_json_ld_within_a_paragraph_is_read():
    html = f"<p>Hello{jsonld({'datePublished': '2024-03-05'})}</p>"
    assert byline(html)[1] == "2024-03-05"


KEYS = st.sampled_from(["@graph", "@id", "@type", "author", "name", "mainEntity", "datePublished"])
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=12,
)


@given(VALUES)
def test_json_ld_of_any_shape_gives_text_or_nothing(data):
    assert all(
        value is None or (isinstance(value, str) and value) for value in byline(jsonld(data))
    )
