"""The summary of a crawl, for a person."""

from collections.abc import Iterator
from typing import Any

from acrawl.base.extras import INSTALL_DOCUMENTS
from acrawl.base.stats import LeftOutPattern
from acrawl.base.wording import clipped, counted, fill_rates, sized
from acrawl.frontier.admission import REASONS

_SHOWN_SLOWEST = 3
_SHOWN_PATTERNS = 8


def summary_text(summary: dict[str, Any]) -> str:
    """`summary` is what `Stats.summary` gives."""
    speed = f"{summary['pages_per_second']:,.1f} pages/s"
    headline = f"{counted(summary['pages'], 'page')} in {summary['seconds']:,.1f} s ({speed})"
    rows = [f"  {label:<10}{text}" for label, text in _rows(summary) if text]
    return "\n".join([f"{headline}, {sized(summary['bytes'])}", *rows, *_advice(summary)])


def _tally(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def _labelled(label: str, texts: list[str]) -> Iterator[tuple[str, str]]:
    return ((label if number == 0 else "", text) for number, text in enumerate(texts))


def _rows(summary: dict[str, Any]) -> Iterator[tuple[str, str]]:
    if summary["resumed"]:
        yield "resumed", f"after {counted(summary['resumed'], 'line')} already in the file"
    yield "status", ", ".join(f"{code} × {n:,}" for code, n in sorted(summary["statuses"].items()))
    yield "errors", _tally(summary["errors"])
    yield "skipped", _tally(summary["skipped"])
    yield "changes", _tally(summary["changes"])
    yield from _labelled("items", [*fill_rates(summary["items"])])
    yield from _labelled(
        "left out", [f"{n:,} {REASONS[why]}" for why, n in summary["left_out"].items()]
    )
    yield from _labelled("low yield", _low_yield(summary["low_yield"]))
    if summary["cached"]:
        yield "cache", f"{counted(summary['cached'], 'page')} came from the cache, not the site"
    if summary["slowest"]:
        yield "latency", ", ".join(f"{p} {ms:,g} ms" for p, ms in summary["latency_ms"].items())
        slowest = summary["slowest"][:_SHOWN_SLOWEST]
        yield from _labelled(
            "slowest", [f"{s['elapsed_ms']:,g} ms  {clipped(s['url'], 200)}" for s in slowest]
        )
    yield "model", _tally({name.replace("_", " "): n for name, n in summary["model"].items()})
    yield "memory", f"{sized(summary['peak_memory'])} at the peak"


def _low_yield(patterns: list[LeftOutPattern]) -> list[str]:
    lines = []
    for found in patterns[:_SHOWN_PATTERNS]:
        lines.append(
            f"{found['left_out']:,} like {clipped(found['pattern'], 80)}: {found['evidence']}"
        )
        lines.append(f"  such as {clipped(found['example'], 200)}")
    if others := len(patterns[_SHOWN_PATTERNS:]):
        lines.append(f"and {counted(others, 'smaller pattern')}, which --stats lists")
    return lines


def _advice(summary: dict[str, Any]) -> Iterator[str]:
    if summary["seed_problem"]:
        yield f"A seed gave no page: {clipped(summary['seed_problem'], 600)}"
        if "redirects to another host" in summary["seed_problem"]:
            yield "Crawl that host by naming it, or with --reseed."
    if count := summary["truncated"]:
        yield f"{counted(count, 'page')} had to be cut at --max-size."
    if count := summary["needs_js"]:
        yield f"{counted(count, 'page')} looked empty without JavaScript. Try --render auto."
    if count := summary["nothing_selected"]:
        yield f"--select matched nothing on {counted(count, 'page')}, left without content."
    if count := summary["unread_documents"]:
        yield f"Passed over {counted(count, 'document')}. To read them: {INSTALL_DOCUMENTS}"
    yield from summary["warnings"]
