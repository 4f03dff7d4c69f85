"""Fields on one page, through `acrawl.parse`."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import acrawl

URL = "https://shop.test/shop/teas"


def items(html, fields, **kind):
    page = acrawl.parse(html, URL, fields={"product": {"fields": fields, **kind}})
    assert page.ok, page.detail
    return page.items


def value(html, field, lang=""):
    return items(f'<html lang="{lang}">{html}', {"x": field})[0]["x"]


def test_each_row_of_a_listing_is_an_item():
    html = """<base href="/en/"><script type="application/ld+json">
        {"@type": "Product", "brand": {"name": "Leaf &amp; Co"}}</script>
        <div class=card><h2> Assam <b>Gold</b></h2><a href="assam#buy">x</a>
          <p class=price>1.299,00 €<p><i class=tag>black</i><i class="tag new">strong</i>
          <p class=meta>New<p class=meta>SKU A1</div>
        <div class=card><h2></h2></div>"""
    fields = {
        "name": "h2",
        "link": {"css": "a", "attr": "href"},
        "price": {"css": ".price", "type": "number"},
        "tags": {"css": ".tag, .new", "all": True},
        "sku": {"css": ".meta", "regex": r"SKU (\w+)"},
        "brand": {"jsonld": "Product.brand.name"},
    }
    first, second = items(html, fields, each=".card", match="/shop/*")
    assert list(first) == ["kind", *fields]
    link, tags = "https://shop.test/en/assam#buy", ["black", "strong"]
    assert [*first.values()] == ["product", "Assam Gold", link, 1299.0, tags, "A1", "Leaf & Co"]
    assert [*second.values()] == ["product", None, None, None, [], None, "Leaf & Co"]
    assert items(html, fields, match=["/blog/*", "re:coffee"]) == []


def test_items_are_the_same_whatever_else_is_extracted():
    html = "<nav><a>Teas</a></nav><article><h1>Tea</h1><p>" + "Words, words. " * 50 + "</article>"
    fields = {"page": {"fields": {"menu": "nav a", "body": {"css": "body", "type": "html"}}}}
    pruned = acrawl.parse(html, fields=fields, extract="markdown,content")
    assert "Teas" not in pruned.markdown
    assert pruned.items == acrawl.parse(html, fields=fields, omit="meta,text").items
    assert pruned.items[0]["menu"] == "Teas"
    assert "items" not in acrawl.parse(html).to_dict()


@pytest.mark.parametrize(
    ("html", "field", "expected"),
    [
        ("<title>A  tea</title>", "title", "A tea"),
        ("<div><p>a<p>b<script>c</script></div>", "div", "a\nb"),
        ("<meta name=sku content=A1>", "[name=sku]", "A1"),
        ("<script>id = 7;</script>", {"css": "script", "regex": r"= (\d)", "type": "integer"}, 7),
        ("<p>a1 b2<p>c3", {"css": "p", "regex": r"\w\d", "all": True}, ["a1", "b2", "c3"]),
        ("<a>x</a><a href='mailto:a@b.c'>", {"css": "a", "attr": "HREF"}, "mailto:a@b.c"),
        ("<img src='data:,' data-src=/a.png>", {"css": "img", "attr": "src"}, URL[:17] + "/a.png"),
        ("<p>/a", {"css": "p", "type": "url"}, "https://shop.test/a"),
        ("<p><b>a</b>", {"css": "p", "type": "html"}, "<b>a</b>"),
        ("<i class=new></i>", {"css": ".new", "type": "boolean"}, True),
        ("<input checked>", {"css": "input", "attr": "checked", "type": "boolean"}, True),
        ("<p>Sold out", {"css": "p", "regex": "In stock", "type": "boolean"}, False),
        ("<p data-n=1.299>", {"css": "p", "attr": "data-n", "type": "number"}, 1.299),
        ("<p>1.299", {"css": "p", "type": "number", "decimal": ","}, 1299),
        ("<p>1.299", {"css": "p", "type": "number", "decimal": "."}, 1.299),
        ("<p>1,299 reviews", {"css": "p", "type": "integer"}, 1299),
        ("<p>4.5", {"css": "p", "type": "integer"}, None),
        ("<p>03/05/2024", {"css": "p", "type": "date", "format": "%m/%d/%Y"}, "2024-03-05"),
    ],
)
def test_where_a_value_comes_from(html, field, expected):
    assert value(html, field) == expected


# fmt: off
NUMBERS = {
    "": {
        "1.299,00 €": 1299, "$1,299.50": 1299.5, "1\u202f299,5 kr": 1299.5, "CHF 1’299.–": 1299,
        "₹1,29,999": 129999, "1.299 €": 1299, "1,299": 1299, "1.234.567": 1234567, "19,- €": 19,
        "0.125": 0.125, "1234.567": 1234.567, "3.14159": 3.14159, ".5": 0.5, "$0": 0,
        "-5": -5, "−3,5 °C": -3.5, "-$5": -5, "$-5": -5, "Size-5": 5, "Rs. 450": 450, "No.5": 5,
        "１２３円": 123, "١٢٫٥": 12.5, "1.2k": 1200, "$3m": 3e6, "3m": 3,
        "1,5 Mio. €": 1.5e6, "2万": 2e4, "19€99": 19.99, "€6.00 for 100 g": 6,
        "4.5 out of 5": 4.5, "In stock (22 available)": 22, "Was $20 now $15": 15, "12 m²": 12,
        "<del>$20</del> <ins>$15</ins>": 15, "<s>$20</s>": 20, "$19<sup>99</sup>": 19.99,
        "€ 1.299<sup>99</sup>": 1299.99, "<b>19<i>.</i></b><b>99</b>": 19.99,
        "<i>$5.00</i><i>$5.00</i>": 5, "<i hidden>7</i>8": 8,
        "1.299": None, "$10 – $20": None, "10-20": None, "1/2": None, "1.2.3": None, "Free": None,
        "12,34,5": None, "555 1234": None, "<b>4</b><b>7</b>": None, "NaN": None, "9" * 400: None,
        "1,299.00.5": None, "1.299,000.5": None, "1.5e3": 1500,
    },
    "en": {"1.299": 1.299, "1,299": 1299, "1.299 €": 1299, "$3.499": None, "12,5": 12.5},
    "de": {"1.299": 1299, "1,299 kg": 1.299, "€ 1.299": 1299, "$1,299": None, "12.5": 12.5},
}
# fmt: on


@pytest.mark.parametrize("lang", NUMBERS)
def test_numbers_as_sites_write_them(lang):
    field = {"css": "p", "type": "number"}
    assert {text: value(f"<p>{text}", field, lang) for text in NUMBERS[lang]} == NUMBERS[lang]


@given(
    st.integers(-(10**12), 10**12),
    st.sampled_from([",.", ".,", " ,", "\xa0,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "Only {} USD!"]),
)
def test_an_amount_with_cents_is_read_in_any_convention(cents, marks, frame):
    text = frame.format(f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks)))
    assert value(f"<p>{text}", {"css": "p", "type": "number"}) == cents / 100


@pytest.mark.parametrize(
    ("html", "lang", "expected"),
    [
        ("<p>Added on March 5th, 2024", "en", "2024-03-05"),
        ("<p>5.\xa0März 2024", "de", "2024-03-05"),
        ("<p>05/03/2024", "en-GB", "2024-03-05"),
        ("<time datetime='2024-03-05T23:00:00-08:00'>Tuesday</time>", "", "2024-03-05"),
        ("<p>05/03/2024", "en", None),
        ("<p>31.02.2024", "de", None),
        ("<p>2 days ago", "en", None),
    ],
)
def test_dates_as_sites_write_them(html, lang, expected):
    assert value(html, {"css": "p, time", "type": "date"}, lang) == expected


def test_paths_in_json_ld():
    graph = [
        {"@type": "WebPage", "about": {"@type": "Product", "name": "Other", "sku": "O1"}},
        {"@type": "Organization", "@id": "#leaf", "name": "Leaf"},
        {
            "@type": ["https://schema.org/Product"],
            "brand": {"@id": "#leaf"},
            "manufacturer": "Mill",
            "offers": [{"price": "1.299"}, {"price": 5}],
            "image": {"url": "/a.png"},
        },
    ]
    html = f'<script type="application/ld+json">{json.dumps({"@graph": graph})}</script>'

    def at(path, **how):
        return value(html, {"jsonld": f"Product.{path}", **how})

    assert [at("brand.name"), at("brand"), at("manufacturer.name")] == ["Leaf", "Leaf", "Mill"]
    assert at("offers.price", type="number", all=True) == [1.299, 5]
    assert [at("offers.1.price"), at("offers.2.price"), at("sku")] == ["5", None, None]
    assert at("image", type="url") == "https://shop.test/a.png"


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('b = "a::text"', "line 6: product.fields.b: 'a::text' is not a CSS selector. Leave"),
        ('b = { css = "a", type = "numbr" }', "b.type: there is no type 'numbr'; did you mean num"),
        ('b = { csss = "a" }', "line 6: product.fields.b.csss: there is no key 'csss'; did you"),
        ('[product.fields.b]\ncss = "a"\nregex = "("', "line 8: product.fields.b.regex: this is"),
        ('b = { regex = "\\bx" }', "read as a backspace"),
        ('b = { regex = "\\d" }', "line 6, column 18). Put a value that has backslashes"),
        ('b = { all = "yes" }', "expected true or false"),
        ('b = { jsonld = "name" }', "expected a type and a path"),
        ('b = { jsonld = "A.b", css = "a" }', "cannot be combined"),
        ('b = { type = "date", format = "MM/DD" }', "expected a strptime format"),
        ('b = { decimal = "," }', 'works only with type = "number"'),
        ('kind = "a"', "every item has this key"),
        ("b = 5", "expected a selector"),
        ('[post]\ntitle = "h1"', "line 7: post.title: there is no key 'title'"),
        ('[post]\neach = "li"', "line 6: post.fields: expected fields"),
        ('[post]\nmatch = "re:("\nfields.a = "a"', "line 7: post.match: this is not a regular"),
    ],
)
def test_a_mistake_is_refused_with_its_place(tmp_path, line, message):
    file = tmp_path / "fields.toml"
    file.write_text(f'[product]\neach = "b"\n[product.fields]\n# b = "i"\na = "b.b"\n{line}\n')
    with pytest.raises(acrawl.OptionError) as error:
        acrawl.Config(fields=file)
    assert str(file) in str(error.value)
    assert message in str(error.value)


def test_json_is_read_as_toml_is(tmp_path):
    file, rules = tmp_path / "fields.json", {"a": {"fields": {"z": "h1", "b": {"css": "p"}}}}
    file.write_text(json.dumps(rules, indent=1), "utf-8-sig")
    assert acrawl.Config(fields=file) == acrawl.Config(fields=rules)
    for old, new, message in [('"p"', '"p["', "line 6: a.fields.b.css"), ('"z"', '"b"', "twice")]:
        file.write_text(json.dumps(rules, indent=1).replace(old, new))
        with pytest.raises(acrawl.OptionError, match=message):
            acrawl.Config(fields=file)
