"""The report's written brief: a model's words on the facts that the report found."""

import asyncio
from collections.abc import Iterable
from typing import Any, TypedDict

from acrawl.base.config import Config
from acrawl.base.wording import clipped
from acrawl.content.business.types import BusinessSummary
from acrawl.content.design.types import DesignSummary
from acrawl.llm import Model, ModelError
from acrawl.llm.question import Question

#: Each entry of a spec: the facts that it is written from, and the question. One short question
#: at a time is what even a small model can answer, and needs no schema.
_SPECS = {
    "business_spec": {
        "overview": ("site", "What is this organisation, and what does it do?"),
        "audience": ("site", "Who is this website for?"),
        "value_proposition": ("site", "Why would a customer choose this organisation?"),
        "products_and_services": ("site", "What products and services does it offer?"),
    },
    "brand_spec": {
        "identity": ("site", "What personality and tone does this brand have?"),
        "palette": ("colors", "Describe this website's colour palette."),
        "typography": ("fonts", "Describe this website's typography."),
    },
}


class Brief(TypedDict):
    """An entry is None where the report has no facts for it, or where the model failed."""

    model: str
    business_spec: dict[str, str | None]
    brand_spec: dict[str, str | None]
    error: str | None  # the first failure


async def check_model(config: Config) -> None:
    """Raise `InputError` now, before a crawl, if the model cannot be used."""
    async with Model(config):
        pass


async def write_brief(report: dict[str, Any], config: Config) -> Brief:
    """Raises `InputError` if the model cannot be used at all."""
    facts = {"site": _site_facts(report), **_design_facts(report["design"])}
    specs: dict[str, dict[str, str | None]] = {
        spec: dict.fromkeys(entries) for spec, entries in _SPECS.items()
    }
    errors: list[str] = []

    async def write(spec: str, entry: str) -> None:
        topic, task = _SPECS[spec][entry]
        if facts[topic]:
            question = Question(f"{task} Answer in one to three plain sentences.")
            try:
                specs[spec][entry] = await model.ask(question, facts[topic])
            except ModelError as error:
                errors.append(str(error))

    async with Model(config) as model:
        await asyncio.gather(*(write(spec, entry) for spec in specs for entry in specs[spec]))
    return Brief(
        model=model.name,
        business_spec=specs["business_spec"],
        brand_spec=specs["brand_spec"],
        error=errors[0] if errors else None,
    )


def _site_facts(report: dict[str, Any]) -> str:
    business: BusinessSummary = report["business"]
    stated = {
        "Name": business["name"],
        "Tagline": business["tagline"],
        "Kind": business["type"],
        "Address": business["address"],
    }
    products = (
        f"{one['name']}, {one['price']:.2f} {one['currency'] or ''}"
        if one["price"]
        else one["name"]
        for one in business["products"]
    )
    pages = (row for row in report["structure"] if row["outcome"] == "page" and row["title"])
    # The pages nearest the top, and with most links to them, say most about a site.
    titles = (
        row["title"] for row in sorted(pages, key=lambda row: (row["depth"], -row["inbound"]))
    )
    lines = [f"{label}: {clipped(fact['value'], 300)}\n" for label, fact in stated.items() if fact]
    lines += [
        _listed("Products", products, 25),
        _listed("Customers say", (one["text"] for one in business["testimonials"]), 5),
        _listed("Titles of the website's main pages", titles, 40),
    ]
    return "".join(lines)


def _design_facts(design: DesignSummary) -> dict[str, str]:
    colors = (f"{one['color']}, {one['share']:.0%}" for one in design["colors"])
    fonts = (f"{one['font']}, {one['share']:.0%}" for one in design["fonts"])
    return {
        "colors": _listed("The website's colours, with their share of use", colors, 10),
        "fonts": _listed("The website's fonts, with their share of the text", fonts, 3),
    }


def _listed(heading: str, items: Iterable[str], most: int) -> str:
    lines = [f"- {clipped(item, 200)}\n" for item in list(dict.fromkeys(items))[:most]]
    return f"\n{heading}:\n{''.join(lines)}" if lines else ""
