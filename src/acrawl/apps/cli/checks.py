"""`--fail-on`: the audit as a CI check, for `run` and `report`."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import click

from acrawl.apps.cli.terminal import say
from acrawl.base.wording import clipped, counted

if TYPE_CHECKING:
    from acrawl.analysis.audit import Audit, Result
    from acrawl.analysis.findings import Finding
    from acrawl.base.config import Config

CHECK_FAILED = 3

_GROUPS = {"warnings": ("error", "warning"), "all": ("error", "warning", "notice")}
_SHOWN_FINDINGS, _SHOWN_PAGES = 20, 3


def _names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(" ".join(values).lower().replace("_", "-").replace(",", " ").split())
    if values:
        from acrawl.analysis.audit import CHECKS

        known = [*CHECKS, *_GROUPS]
        for name in names or ("",):
            if name not in known:
                raise click.BadParameter(f"there is no check {name!r}; use {', '.join(known)}")
    return names


#: Gives a command the argument `fail_on`, for `verdict`. It is empty unless the option is used.
fail_on_option = click.option(
    "--fail-on",
    metavar="CHECKS",
    multiple=True,
    callback=_names,
    help="Exit with status 3 unless these checks see the whole site and find nothing: "
    "broken-links, missing-title and others, or warnings, or all. May repeat.",
)


def _chosen(fail_on: Collection[str]) -> list[str]:
    from acrawl.analysis.audit import CHECKS

    severities = {severity for name in fail_on for severity in _GROUPS.get(name, ())}
    return [name for name, c in CHECKS.items() if name in fail_on or c.severity in severities]


def able_to_pass(config: Config, fail_on: Collection[str]) -> Config:
    """The options with which a crawl sees all of its own site that these checks ask about."""
    if not fail_on:
        return config
    checks_links = not {"broken-links", "unverified-links"}.isdisjoint(_chosen(fail_on))
    return config.replace(exhaustive=True, check_assets=config.check_assets or checks_links)


def verdict(audit: Audit, fail_on: Collection[str]) -> int:
    """Run the checks, say on stderr which did not pass, and return the exit status: 0 or 3."""
    failed = [result for result in audit.results(_chosen(fail_on)) if result["status"] != "passed"]
    for result in failed:
        say("\n".join(_failure_lines(result)))
    return CHECK_FAILED if failed else 0


def _failure_lines(result: Result) -> Iterator[str]:
    if result["status"] != "failed":
        what = "is partial" if result["status"] == "partial" else "could not run"
        yield f"Check {result['name']} {what}. {result['not_checked']}"
        return
    yield f"Check {result['name']} failed with {counted(result['count'], 'finding')}:"
    for finding in result["findings"][:_SHOWN_FINDINGS]:
        yield from _finding_lines(finding)
    if (more := result["count"] - _SHOWN_FINDINGS) > 0:
        yield f"  and {more:,} more; acrawl report lists them all"
    if result["not_checked"]:
        yield f"  There may be more. {result['not_checked']}"


def _finding_lines(finding: Finding) -> Iterator[str]:
    yield f"  {clipped(finding['url'], 2000)}  {clipped(finding['detail'], 300)}".rstrip()
    for url in finding["pages"][:_SHOWN_PAGES]:
        yield f"      on {clipped(url, 2000)}"
    if (more := finding["page_count"] - _SHOWN_PAGES) > 0:
        yield f"      and {counted(more, 'more page')}"
