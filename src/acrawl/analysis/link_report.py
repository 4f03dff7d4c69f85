"""The audit's link checks as one list, written as JSON, CSV or JUnit XML."""

import itertools
from collections.abc import Callable, Iterator
from xml.etree import ElementTree

import msgspec

from acrawl.analysis.audit import Audit, Result
from acrawl.base.cells import csv_bytes, plain_cell
from acrawl.sitemap import SiteMap


class Link(msgspec.Struct):
    url: str
    problem: str
    #: The pages that hold it, and its text on each.
    pages: list[str]
    texts: list[str]


class LinkReport(msgspec.Struct):
    complete: bool
    #: What was not seen, and how to see it.
    not_checked: str | None
    #: How many URLs were asked for.
    checked: int
    findings: list[Link]
    unverified: list[Link]


def link_report(site: SiteMap, name_of: Callable[[str], str]) -> LinkReport:
    """`name_of` gives the name by which the user knows a URL."""

    def links(result: Result) -> list[Link]:
        return [
            Link(name_of(f["url"]), f["detail"], list(map(name_of, f["pages"])), f["texts"])
            for f in result["findings"]
        ]

    broken, soft, unverified = Audit(site).results(("broken-links", "soft-404", "unverified-links"))
    unseen = broken["not_checked"]
    checked = len({node.final_url for node in site.nodes if node.skipped != "robots"})
    return LinkReport(not unseen, unseen, checked, links(broken) + links(soft), links(unverified))


def to_json(report: LinkReport) -> bytes:
    return msgspec.json.format(msgspec.json.encode(report), indent=1) + b"\n"


def to_csv(report: LinkReport) -> bytes:
    """A row for each link on each page."""
    return csv_bytes(_rows(report))


def _rows(report: LinkReport) -> Iterator[tuple[str, ...]]:
    yield "status", "url", "problem", "page", "text"
    if report.not_checked:
        yield "not_checked", "", report.not_checked, "", ""
    for status, links in (("broken", report.findings), ("unverified", report.unverified)):
        for link in links:
            for page, text in itertools.zip_longest(link.pages or [""], link.texts, fillvalue=""):
                yield status, link.url, link.problem, page, text


def to_junit(report: LinkReport) -> bytes:
    """A failure for each broken link, a skip for each unverified one, an error if incomplete."""
    suites = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(suites, "testsuite", name="acrawl check")
    whole = ElementTree.SubElement(suite, "testcase", classname="site", name="All of it was seen")
    if report.not_checked:
        ElementTree.SubElement(whole, "error", message=plain_cell(report.not_checked))
    for tag, links in (("failure", report.findings), ("skipped", report.unverified)):
        for link in links:
            name, problem = plain_cell(link.url), plain_cell(link.problem)
            case = ElementTree.SubElement(suite, "testcase", classname="links", name=name)
            ElementTree.SubElement(case, tag, message=problem).text = plain_cell(
                "\n".join(places(link))
            )
    counts = {
        "tests": len(suite),
        "failures": len(report.findings),
        "errors": int(not report.complete),
        "skipped": len(report.unverified),
    }
    suite.attrib |= {name: str(count) for name, count in counts.items()}
    ElementTree.indent(suites)
    xml: bytes = ElementTree.tostring(suites, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def places(link: Link) -> Iterator[str]:
    """Each page that holds the link, with the link's text."""
    for page, text in zip(link.pages, link.texts, strict=True):
        yield f"on {page}  “{text}”" if text else f"on {page}"


FORMATS = {".json": to_json, ".csv": to_csv, ".xml": to_junit}
