"""`acrawl report`: structure, audit, suggestions, design and business profile in one file."""

from __future__ import annotations

import os
import sys
import time
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
import msgspec

from acrawl.apps.cli.checks import fail_on_option, verdict
from acrawl.apps.cli.options import CrawlCommand, flag_of, is_given, is_typed
from acrawl.apps.cli.terminal import run_async, say
from acrawl.base import urls
from acrawl.base.config import OPTIONS, Config
from acrawl.base.errors import InputError
from acrawl.base.files import check_free, writing
from acrawl.base.wording import counted

if TYPE_CHECKING:
    from acrawl.analysis.audit import Audit
    from acrawl.analysis.report import Report

DEFAULT_PAGES = 200

_STDOUT = Path("-")
_FORMATS = {".html": "html", ".htm": "html", ".json": "json", ".csv": "csv", ".txt": "excludes"}


@click.command(
    "report",
    cls=CrawlCommand,
    without=(
        "output",
        "resume",
        "retry_failed",
        "omit",
        "full_page",
        "select",
        "drop",
        "since",
        "prompt",
        "schema",
    ),
    defaults={"max_pages": DEFAULT_PAGES, "check_assets": True, "exhaustive": True},
)
@click.argument("source", metavar="CRAWL.jsonl|URL")
@click.option(
    "-o",
    "--output",
    "outputs",
    type=Path,
    multiple=True,
    metavar="FILE",
    help="Write the report as .html or .json, its findings as .csv, or its suggested excludes "
    "as .txt. May repeat.",
)
@click.option("--crawl-out", type=Path, metavar="FILE", help="With a URL, also keep the crawl.")
@click.option(
    "--since",
    "earlier",
    type=Path,
    metavar="OLD",
    help="Show what was fixed, broke or got slower since this crawl or .json report.",
)
@fail_on_option
@click.option("-q", "--quiet", is_flag=True, help="Show no progress or summary.")
def command(
    source: str,
    outputs: tuple[Path, ...],
    crawl_out: Path | None,
    earlier: Path | None,
    fail_on: tuple[str, ...],
    quiet: bool,
    config: Config,
) -> int:
    """Report on a site. It covers structure, audit, suggestions, design and business.

    Given a URL, it crawls first. With --model or --llm-url, a model adds a written brief.
    """
    from acrawl.analysis.audit import Audit
    from acrawl.analysis.report import PARTS, Report

    is_url = _is_url(source)
    targets = list(dict.fromkeys(outputs)) or (
        [] if fail_on and not earlier else [_default_output()]
    )
    _check_outputs(targets, (source, crawl_out), config.overwrite)
    since = _earlier_report(earlier, targets) if earlier else None
    if _wants_brief():
        from acrawl.llm.brief import check_model

        run_async(check_model(config))
    # A check alone needs neither the report's extra nor its parts.
    report = Report() if targets else Audit()
    if is_url:
        parts = [*config.extract, *(PARTS if targets else ())]
        run_async(_crawl(source, config.replace(output=crawl_out, extract=parts), report, quiet))
    else:
        _read(source, report)
    if isinstance(report, Report):
        _publish(report.to_dict(since), targets, config, quiet)
    status = verdict(Audit(report.site), fail_on)
    if not (read := any(node.outcome in ("page", "file") for node in report.site.nodes)):
        say("No page could be read.")
    return status if read else 1


def _is_url(source: str) -> bool:
    from acrawl.inputs.seeds import from_arguments

    if os.path.isdir(source) and any(Path(source).glob("part-*")):
        return False
    is_url = isinstance(from_arguments([source])[0], str)
    if is_url and not urls.seed_url(source):
        raise InputError(f"{source} is not an http or https URL.")
    return is_url


def _default_output() -> Path:
    return Path(time.strftime("report-%Y%m%d-%H%M%S.html")) if sys.stdout.isatty() else _STDOUT


def _format(path: Path) -> str | None:
    return "html" if path == _STDOUT else _FORMATS.get(path.suffix.lower())


def _check_outputs(paths: list[Path], inputs: Iterable[str | Path | None], overwrite: bool) -> None:
    crawls = {Path(crawl).resolve() for crawl in inputs if crawl}
    for path in paths:
        if _format(path) is None:
            raise InputError(
                f"Cannot tell what to write to {path}. Use .html, .json, .csv or .txt."
            )
        if _format(path) == "html":
            from acrawl.analysis.report_html import page_template

            page_template()
        if path != _STDOUT:
            if path.resolve() in crawls:
                raise InputError(f"{path} is the crawl. Give the report another name.")
            check_free(path, overwrite)


def _earlier_report(path: Path, targets: list[Path]) -> dict[str, Any]:
    """The report that the file holds, or that on its crawl."""
    from acrawl.analysis.report import build_report
    from acrawl.analysis.report_changes import saved_report
    from acrawl.storage.records import load

    if path.suffix.lower() in (".html", ".htm"):
        raise InputError(f"--since cannot read {path}. Give it a crawl, or a report as .json.")
    if report := saved_report(path):
        return report
    _check_outputs(targets, [path], overwrite=True)
    report = build_report(load(path))
    if not report["structure"]:
        raise InputError(f"{path} has no pages.")
    return report


def _read(source: str, report: Report | Audit) -> None:
    from acrawl.storage.records import load

    for name in (*OPTIONS, "crawl_out"):
        is_for_crawling = name not in OPTIONS or OPTIONS[name].group != "Model"
        if is_typed(name) and is_for_crawling and name != "overwrite":
            raise InputError(f"{flag_of(name)} works only with a URL, and {source} is a file.")
    for page in load(source):
        report.add(page)
    if not report.site:
        raise InputError(f"{source} has no pages.")


async def _crawl(url: str, config: Config, report: Report | Audit, quiet: bool) -> None:
    from acrawl.apps.cli.progress import watching
    from acrawl.apps.cli.summary import summary_text
    from acrawl.client import crawl

    if not quiet and not is_given("max_pages"):
        say(f"Crawling at most {DEFAULT_PAGES} pages. Set another limit with --max-pages.")
    async with crawl([url], config) as pages, watching(pages, quiet):
        async for page in pages:
            report.add(page)
    report.site.add_facts(pages.facts)
    if not quiet:
        say(summary_text(pages.stats.summary()))


def _wants_brief() -> bool:
    return is_given("model") or is_given("llm_url")


def _add_brief(report: dict[str, Any], config: Config, quiet: bool) -> None:
    from acrawl.llm.brief import write_brief

    if not quiet:
        say("The model is writing the brief.")
    try:
        report["brief"] = run_async(write_brief(report, config))
        problem = report["brief"]["error"]
    except InputError as error:  # it has gone away since it was checked; the crawl is not lost
        problem = str(error)
    if problem:
        say(f"The brief is not complete. {problem}")


def _publish(report: dict[str, Any], paths: list[Path], config: Config, quiet: bool) -> None:
    if _wants_brief():
        _add_brief(report, config, quiet)
    for path in paths:
        encoded = _encoded(report, _format(path))
        with writing(path, config.overwrite) as file:
            file.write(encoded)
    if not quiet:
        say(_closing_line(report, paths))
        if report["changes"]:
            say(_changes_line(report["changes"]))


def _encoded(report: dict[str, Any], format: str | None) -> bytes:
    from acrawl.analysis.report import render_html
    from acrawl.analysis.report_csv import findings_csv
    from acrawl.analysis.suggestions import exclude_file

    if format == "csv":
        return findings_csv(report)
    if format == "json":
        return msgspec.json.format(msgspec.json.encode(report), indent=1) + b"\n"
    text = render_html(report) if format == "html" else exclude_file(report["suggestions"])
    return text.encode()


def _closing_line(report: dict[str, Any], paths: list[Path]) -> str:
    audit = report["audit"]
    broken = next(result for result in audit if result["name"] == "broken-links")
    warnings = sum(result["count"] for result in audit if result["severity"] == "warning")
    names = ", ".join(str(path) for path in paths if path != _STDOUT) or "the report"
    line = (
        f"Wrote {names}: {counted(report['summary']['pages'], 'page')}, "
        f"{counted(broken['count'], 'broken link')}, {counted(warnings, 'warning')}."
    )
    if unseen := [result["not_checked"] for result in audit if result["not_checked"]]:
        line += f" {counted(len(unseen), 'check')} did not see everything.\n{unseen[0]}"
    return line


def _changes_line(changes: dict[str, Any]) -> str:
    counts = Counter(finding["change"] for finding in changes["findings"])
    unseen = f" {counted(counts['unknown'], 'earlier finding')} could not be checked again."
    return (
        f"Since the earlier crawl: {counts['fixed']:,} fixed, "
        f"{counts['broke'] + counts['found']:,} new, "
        f"{counted(len(changes['slower_pages']), 'page')} slower.{unseen * bool(counts['unknown'])}"
    )
