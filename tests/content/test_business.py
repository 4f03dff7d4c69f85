import json
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from acrawl.base.page import Page
from acrawl.content.business import profile as module
from acrawl.content.business.profile import SiteBusiness, page_business
from acrawl.content.html.document import Document

SITE = "https://www.acme.test"


def business(html, path="/a/page", site=SITE):
    return page_business(Document(html, site + path))


def ld(*things):
    return f'<script type="application/ld+json">{json.dumps({"@graph": things})}</script>'


def thing(kind, **properties):
    return {"@type": kind, **properties}


def og(**properties):
    pairs = ((name.replace("__", ":"), value) for name, value in properties.items())
    return "".join(f'<meta property="{name}" content="{value}">' for name, value in pairs)


def offered(html):
    return [(p["name"], p["price"], p["currency"]) for p in business(html)["products"]]


def test_json_ld_gives_the_whole_profile():
    address = thing(
        "PostalAddress", streetAddress="1 High St", addressLocality="Bath", addressCountry="GB"
    )
    bakery = thing(
        ["LocalBusiness", "Bakery"],
        name="Acme &amp; Sons",
        slogan="Bread worth the walk",
        address={"@id": "#address"},
        contactPoint=thing("ContactPoint", telephone="01225 123456", email="mailto:Hi@acme.test"),
        sameAs=["http://twitter.com/acme?lang=en", "javascript:alert(1)"],
        review=thing("Review", reviewBody="<p>The best loaf in the county.</p>", author="Ann"),
    )
    html = ld(bakery, {"@id": "#address", **address}) + og(og__site_name="Other") + "<p>a - b 日本"
    assert business(html) == {
        "name": "Acme & Sons",
        "tagline": "Bread worth the walk",
        "type": "Bakery",
        "address": "1 High St, Bath, GB",
        "emails": ["hi@acme.test"],
        "phones": ["+441225123456"],
        "social": [{"network": "x", "url": "https://x.com/acme"}],
        "products": [],
        "testimonials": [
            {"text": "The best loaf in the county.", "author": "Ann", "source": "json-ld"}
        ],
        "words": 4,
        "sources": dict.fromkeys(("name", "tagline", "type", "address"), "json-ld"),
    }


def test_microdata_keeps_each_name_with_its_own_item():
    found = business("""<div itemscope itemtype="https://schema.org/Product">
        <p itemprop=brand itemscope itemtype="https://schema.org/Organization">
        <b itemprop=name>Maker</b>
        <h1 itemprop=name>Anvil</h1><div itemprop=offers itemscope itemtype="https://schema.org/Offer">
        <span itemprop=price>1.299,50</span><meta itemprop=priceCurrency content=eur></div></div>
        <footer itemscope itemtype="http://schema.org/Store"><span itemprop=name>Acme</span>""")
    assert (found["name"], found["type"], found["sources"]["name"]) == (
        "Acme",
        "Store",
        "microdata",
    )
    anvil = {"name": "Anvil", "price": 1299.5, "currency": "EUR", "source": "microdata"}
    assert found["products"] == [anvil | {"sku": None}]


def test_a_home_page_without_structured_data_is_read_from_its_text():
    found = business(
        """<title>Acme | Anvils that last</title><footer><p>12 Main Street<br>Salem, OR 97301
        <p><span>(503) 555-0142</span> <span>sales@acme.test</span><p>Fax: (503) 555-0143
        <a href="https://www.facebook.com/anvilmakers/">f</a></footer>""",
        path="/",
    )
    assert (found["name"], found["tagline"]) == ("Acme", "Anvils that last")
    assert found["address"] == "12 Main Street, Salem, OR 97301"
    assert (found["emails"], found["phones"]) == (["sales@acme.test"], ["(503) 555-0142"])
    assert found["social"] == [{"network": "facebook", "url": "https://facebook.com/anvilmakers"}]
    assert set(found["sources"].values()) == {"page"}


@pytest.mark.parametrize(
    ("html", "name"),
    [
        (og(og__site_name="Acme - anvils and more"), "Acme"),
        (
            "<title>Prices | Road Runner Ltd</title><footer>© 2020 Road Runner Ltd",
            "Road Runner Ltd",
        ),
        ("<footer>Copyright 2020 ACME, Inc.", "ACME"),
        ("<title>Prices | Portland</title>", None),
        (ld(thing("WebSite", name="Home")), None),
    ],
)
def test_a_guessed_name_needs_a_second_sign(html, name):
    assert business(html)["name"] == name


@pytest.mark.parametrize(
    "html",
    [
        ld(thing("Product", brand=thing("Organization", name="Maker", telephone="+12125550142"))),
        ld(thing("Dentist", name="One", email="a@one.test"), thing("Dentist", name="Two")),
        ld(thing("Product", name="Best plumber", aggregateRating={"ratingValue": 5})),
        ld(thing("Product", name="TV", offers={"price": 5, "url": "https://shop.other.test/tv"})),
        ld(
            thing(
                "Review", reviewBody="It broke on the first day.", reviewRating={"ratingValue": 1}
            )
        ),
        "<p>Write to bob@other.test or call (212) 555-0142, 12 Main Street, Salem, OR 97301.",
        "".join(f'<a href="tel:+1212555014{n}">Call</a>' for n in range(5)),
        "<footer>you@example.com logo@2x.png 2020-01-15 ISBN 978-3-16-148410-0 VAT 2125550142",
        '<footer><a href="tel:123-456-7890">Call</a><a href="tel:#">Call</a>',
        "<footer>12 Main Street, Salem, OR 97301<br>9 Oak Road, Austin, TX 78701",
        "<address>Written by Bob, 2020</address>",
        '<footer><a href="https://facebook.com/sharer/sharer.php?u=x"></a>',
        '<footer><a href="https://x.com/intent/tweet"></a><a href="https://instagram.com/wix"></a>',
        '<footer><a href="https://other.test/facebook.com/acme"></a>',
        '<p>As <a href="https://x.com/someone">someone</a> said, it costs <b class=price>$5</b>.',
        "<div class=testimonials><p>Hear what our happy customers have to say about us.</div>",
    ],
)
def test_what_is_doubtful_or_someone_elses_is_left_out(html):
    assert {key for key, value in business(html).items() if value} <= {"words"}


def test_a_number_gets_a_country_only_where_that_is_known():
    html = '<html lang=en-US><footer><a href="tel:02079460958">020 7946 0958</a>'
    assert business(html, site="https://acme.co.uk")["phones"] == ["+442079460958"]
    assert business(html)["phones"] == ["020 7946 0958"]
    assert business(html + "<p>+44 20 7946 0958")["phones"] == ["+442079460958"]


def test_neighbouring_links_do_not_make_up_an_email():
    assert business("<footer><a>555-0142</a><a>hi@acme.test</a>")["emails"] == ["hi@acme.test"]


def test_a_product_has_its_lowest_price():
    sizes = [thing("Product", name=n, offers={"price": n, "priceCurrency": "USD"}) for n in (9, 7)]
    assert offered(ld(thing("ProductGroup", name="Tee", hasVariant=sizes))) == [("Tee", 7, "USD")]


def spec(price, kind="UnitPriceSpecification", **more):
    return thing(kind, price=price, **more)


NOT_PAID = [
    spec(2.4, referenceQuantity={"value": 100, "unitCode": "GRM"}),
    spec(2.4, unitCode="KGM"),
    spec(4.99, "DeliveryChargeSpecification"),
    spec(19, validForMemberTier={"@id": "#gold"}),
    spec(30, priceType="https://schema.org/StrikethroughPrice"),
    spec(30, priceType="ListPrice"),
    spec(2, priceComponentType="https://schema.org/Installment"),
    spec(20, eligibleQuantity={"minValue": 10}),
]


@pytest.mark.parametrize("other", NOT_PAID)
def test_a_stated_price_is_the_one_that_a_buyer_pays(other):
    def price(offers):
        return offered(ld(thing("Product", name="Tea", offers=offers)))[0][1]

    assert price({"price": "24.00", "priceSpecification": other}) == 24
    assert price({"priceSpecification": [other, spec(24)]}) == 24
    assert price([{"priceSpecification": other}, {"price": 24}]) == 24
    assert price({"priceSpecification": other}) is None


@pytest.mark.parametrize(
    "offers",
    [
        [{"price": 19, "validForMemberTier": "Gold"}, {"price": 24}],
        [{"price": 19, "availability": "https://schema.org/OutOfStock"}, {"price": 24}],
        {"priceSpecification": [spec(20, valueAddedTaxIncluded=False), spec(24)]},
        {"priceSpecification": [spec(30), spec(24, priceType="SalePrice")]},
        {"priceSpecification": spec(24, referenceQuantity={"value": 1, "unitCode": "C62"})},
        {"priceSpecification": spec(24, referenceQuantity={"value": 2, "valueReference": {}})},
    ],
)
def test_of_several_terms_those_open_to_anyone_count(offers):
    assert offered(ld(thing("Product", name="Tea", offers=offers))) == [("Tea", 24, None)]


def test_a_struck_out_price_in_microdata_is_passed_over():
    assert offered("""<div itemscope itemtype="https://schema.org/Product"><b itemprop=name>Tea</b>
        <del><i itemprop=price>30</i></del><i itemprop=price>24</i>""") == [("Tea", 24, None)]


@pytest.mark.parametrize(
    ("stated", "shown", "price"),
    [
        (499, "<p>499,– €<p>Versand 4,99 €", 499),
        (500, "<p>Delivery £5.00", 500),
        (500, "<p>500 pounds<p>£5.00", 500),
        (500, "<p>Engraving £5.00", None),
        ("1.299", "<p>1.299 €", 1299),
    ],
)
def test_another_amount_on_the_page_does_not_replace_a_stated_price(stated, shown, price):
    assert (
        offered(ld(thing("Product", name="Urn", offers={"price": stated})) + shown)[0][1] == price
    )


@pytest.mark.parametrize(
    ("one", "other", "count"),
    [
        ({"name": "Galaxy S24"}, {"name": "Galaxy S24+"}, 2),
        ({"name": "Rice 1.5 kg"}, {"name": "Rice 15 kg"}, 2),
        ({"name": "Bolt 1/2 in"}, {"name": "Bolt 12 in"}, 2),
        ({"name": "Learn C"}, {"name": "Learn C#"}, 2),
        ({"name": "Lens -2"}, {"name": "Lens 2"}, 2),
        ({"name": "दाल"}, {"name": "दिल"}, 2),
        ({"name": "Tee", "sku": "A"}, {"name": "Tee", "sku": "B"}, 2),
        ({"name": "Tee", "offers": {"price": 5}}, {"name": "Tee", "offers": {"price": 7}}, 2),
        ({"name": "Tee", "sku": "A"}, {"name": "Tee"}, 1),
        ({"name": "Rice & Peas™, 1.5kg"}, {"name": "rice and peas - 1.5 kg"}, 1),
    ],
)
def test_products_are_one_only_if_nothing_tells_them_apart(one, other, count):
    pair = [thing("Product", **one), thing("Product", **other)]
    assert len(offered(ld(*pair))) == count
    assert len(summary({"/a": ld(pair[0]), "/b": ld(pair[1])})["products"]) == count


@pytest.mark.parametrize(("shown", "price"), [("£98 <del>£130</del>", 98), ("€150", 130)])
def test_the_products_own_price_tag_overrules_a_stale_statement(shown, price):
    stated = ld(thing("Product", name="Coat", offers={"price": 130, "priceCurrency": "GBP"}))
    card = f"<div class=product><h1>Coat</h1><p class=price>{shown}</div>"
    assert offered(stated + card) == [("Coat", price, "GBP")]


def test_every_product_is_listed(monkeypatch):
    monkeypatch.setattr(module, "MAX_PAGES", 5)
    card = "<li class=product><h3>Pot {}</h3><p class=price><b class=price>£5</b></li>"
    htmls = {f"/{p}": "".join(card.format(f"{p}-{n}") for n in range(160)) for p in range(6)}
    assert len(summary(htmls)["products"]) == 960


def test_open_graph_supplies_a_missing_price():
    shared = og(og__title="Anvil | Acme", og__price__amount="1,200.00", og__price__currency="CAD")
    assert offered(shared) == [("Anvil", 1200, "CAD")]
    assert offered(shared + ld(thing("Product", name="Big anvil"))) == [("Big anvil", 1200, "CAD")]


def test_a_price_stated_in_cents_is_corrected_by_the_page():
    stated = ld(thing("Product", name="Balm", offers={"price": "4995"}))
    assert offered(stated + "<p>€49,95") == [("Balm", 49.95, None)]
    assert offered(stated + "<p>€4.995, or €49,95 a month") == [("Balm", 4995, None)]


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("$1,299.00", [("Anvil", 1299, None)]),
        ("1 299,50&nbsp;€", [("Anvil", 1299.5, "EUR")]),
        ("<del>£20</del> <ins>£15</ins>", [("Anvil", 15, "GBP")]),
        ("£20 or £15", []),
        ("499,– € <small>Versand 4,99 €</small>", [("Anvil", 499, "EUR")]),
        ("CHF 1'299.–", [("Anvil", 1299, "CHF")]),
        ("₹1,29,999", [("Anvil", 129999, "INR")]),
        ("£24.00 + £4.99 delivery", [("Anvil", 24, "GBP")]),
        ("£24.00, free delivery over £50", [("Anvil", 24, "GBP")]),
        ("24,00 € inkl. Versand", [("Anvil", 24, "EUR")]),
        ("£24.00 (£2.40 / 100 g)", [("Anvil", 24, "GBP")]),
        ("24,00 € (1 kg = 2,40 €)", [("Anvil", 24, "EUR")]),
        ("£24.00 Members: £19.00", [("Anvil", 24, "GBP")]),
        ("Was £30, now £24. Save £6", [("Anvil", 24, "GBP")]),
        ("<i class=oldPrice>£30</i> <i class='font-bold gold'>£24</i>", [("Anvil", 24, "GBP")]),
        ("<i style='text-decoration: line-through'>£30</i> £24", [("Anvil", 24, "GBP")]),
        ("<del>£30</del> <b class='price font-bold'>£24</b>", [("Anvil", 24, "GBP")]),
        ("$29 per month", [("Anvil", 29, None)]),
        ("£4.99 delivery £24.00", []),
        ("Ask us. Delivery £4.99", []),
        ("499 Taler, Versand 4,99 €", []),
        ("<del>£30</del> Sold out", []),
        ("£2.40/kg", []),
        ("149,00 € 199,00 €", []),
        ("149,00 € <s>199,00 €</s> -50,00 €", [("Anvil", 149, "EUR")]),
        ("$19<sup>99</sup>", []),
    ],
)
def test_a_product_card_counts_with_one_clear_price(shown, expected):
    assert offered(f"<li class=product><h3>Anvil</h3><p class=price>{shown}</p></li>") == expected


def test_marked_testimonials_keep_their_order_and_authors():
    found = business("""<section class=testimonials><h2>Reviews</h2>
        <div><blockquote><p>“They came the same day and fixed it.”</blockquote>
        <cite>— Ann Lee</cite></div>
        <div><p>I would not go anywhere else for an anvil.</p>
        <b class=name>Bo</b></div></section>""")
    assert [(one["text"], one["author"]) for one in found["testimonials"]] == [
        ("They came the same day and fixed it.", "Ann Lee"),
        ("I would not go anywhere else for an anvil.", "Bo"),
    ]


KEYS = """@id @graph @value name url address streetAddress offers price priceCurrency hasVariant
    telephone email sameAs review reviewBody reviewRating ratingValue author slogan publisher"""
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=9),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.builds(
            lambda kind, rest: {"@type": kind, **rest},
            st.sampled_from(["Store", "Product", "Review", "WebSite"]) | inner,
            st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=5),
        )
    ),
    max_leaves=12,
)


@given(st.lists(VALUES, max_size=3))
def test_any_json_ld_gives_a_record(things):
    found = business(ld(*things))
    assert json.loads(json.dumps(found, allow_nan=False, ensure_ascii=False).encode()) == found


@pytest.mark.parametrize("url", ["", "about:blank", "http://[::1]:80", SITE])
@pytest.mark.parametrize(
    "html", ["", "<frameset>", "<footer itemscope><a itemprop=url href>a@b.cd"]
)
def test_any_page_is_read_and_left_as_it_is(html, url):
    doc = Document(html, url)
    before = doc.tree.html
    assert page_business(doc)["name"] is None
    assert doc.tree.html == before


def summary(htmls, seed=0):
    pages = [
        Page(url=SITE + path, final_url=SITE + path, business=business(html, path))
        for path, html in htmls.items()
    ]
    random.Random(seed).shuffle(pages)
    site = SiteBusiness()
    for page in pages:
        site.add(page)
    return site.summary()


def test_a_site_is_summed_up_in_any_order_and_each_fact_names_its_page():
    htmls = {
        "/": '<title>Acme</title><a href="tel:503-555-0142">Call</a>',
        "/about": ld(thing("Organization", name="Acme Ltd", telephone="+1 503 555 0142")),
        "/shop": "<li class=product><h3>Anvil</h3><p class=price>$5",
        "/shop/anvil": ld(thing("Product", name="Anvil", offers={"price": 5})),
    }
    found = summary(htmls)
    assert all(summary(htmls, seed) == found for seed in range(10))
    name = {"value": "Acme Ltd", "page": SITE + "/about", "pages": 1, "source": "json-ld"}
    assert found["name"] == name
    assert found["phones"] == [{"value": "+15035550142", "page": SITE + "/", "pages": 2}]
    assert [product["page"] for product in found["products"]] == [SITE + "/shop/anvil"]
    assert (found["pages"], found["product_pages"], found["words"]) == (4, 2, 3)
    assert summary({})["name"] is None


def test_one_page_about_another_business_does_not_name_the_site():
    htmls = {f"/{n}": og(og__site_name="Acme") for n in range(20)}
    htmls["/list/x"] = ld(thing("Dentist", name="Smile Co", address="1 High St, Bath"))
    found = summary(htmls)
    assert (found["name"]["value"], found["type"], found["address"]) == ("Acme", None, None)


def test_a_large_site_is_summed_up_from_its_top_pages(monkeypatch):
    monkeypatch.setattr(module, "MAX_PAGES", 5)
    htmls = {f"/p/{n}": f"<footer>staff{n}@acme.test" for n in range(50)}
    htmls["/contact"] = "<p>hi@acme.test"
    htmls["/a/b/c/anvil"] = ld(thing("Product", name="Anvil"))
    found = summary(htmls)
    assert found == summary(htmls, seed=1)
    assert (found["pages"], len(found["emails"]), len(found["products"])) == (52, 5, 1)
    assert found["emails"][0]["value"] == "hi@acme.test"
