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
        ("<time>2024年3月5日</time>", "2024-03-05"),
        ("<time>03/05/2024</time>", None),
        ("<time>February 30, 2024</time>", None),
        ("<aside><time>2024-03-05</time></aside>", None),
    ],
)
def test_published(html, published):
    assert byline(html)[1] == published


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
