"""The races as an SVG: a panel for each workload, a bar for each crawler."""

from collections.abc import Iterator
from html import escape

from benchmarks.races.crawlers import DEFAULT, LINKS_ONLY
from benchmarks.races.results import Entry, Result

MARGIN, HEADER, FOOTER = 28, 84, 34
PANEL_WIDTH, PANEL_HEAD, PANEL_GAP = 412, 14, 40
LABEL_WIDTH, BAR_WIDTH, BAR_HEIGHT, ROW = 150, 190, 16, 24
SUBTITLE = "Longer is better. Bars are medians, lines span the runs, and each panel has its scale."
COLOURS = {LINKS_ONLY.name: "links", DEFAULT.name: "ours"}

# The card has its own background, so it reads on a page of either colour, whatever the system's.
STYLE = """
text { font: 13px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #1f2328 }
.card { fill: #ffffff; stroke: #d1d9e0 }
.title { font-size: 20px; font-weight: 600 } .strong { font-weight: 600 }
.quiet { fill: #59636e; font-size: 12px } .range { stroke: #1f2328; opacity: .55 }
.ours { fill: #0969da } .links { fill: #54aeff } .peer { fill: #afb8c1 }
@media (prefers-color-scheme: dark) {
  text { fill: #f0f6fc } .card { fill: #0d1117; stroke: #3d444d }
  .quiet { fill: #9198a1 } .range { stroke: #f0f6fc }
  .ours { fill: #2f81f7 } .links { fill: #79c0ff } .peer { fill: #59636e }
}
"""


def chart(results: list[Result]) -> str:
    races = [result for result in results if result.is_race]
    rows = max((len(race.entries) for race in races), default=0)
    panel_height = PANEL_HEAD + rows * ROW + PANEL_GAP
    width = 2 * (MARGIN + PANEL_WIDTH)
    height = HEADER + (len(races) + 1) // 2 * panel_height + FOOTER
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}"><title>Pages a second, by crawler and workload</title>',
        f"<style>{STYLE}</style>",
        f'<rect class="card" x=".5" y=".5" width="{width - 1}" height="{height - 1}" rx="10"/>',
        _text(MARGIN, 40, "Pages a second", "title"),
        _text(MARGIN, 61, SUBTITLE, "quiet"),
    ]
    for number, race in enumerate(races):
        row, column = divmod(number, 2)
        parts += _panel(race, MARGIN + column * PANEL_WIDTH, HEADER + 16 + row * panel_height)
    footer = "spider-rs extracts links only."
    if not all(run.complete for race in races for entry in race.entries for run in entry.runs):
        footer += " * Stopped at a time limit."
    return "\n".join([*parts, _text(MARGIN, height - 22, footer, "quiet"), "</svg>\n"])


def _panel(race: Result, x: int, y: int) -> Iterator[str]:
    yield _text(x, y, race.title if len(race.title) < 48 else race.title[:46] + "…", "strong")
    fastest = max((max(e.values("speed")) for e in race.entries if e.comparable), default=1)
    for row, entry in enumerate(race.entries):
        top = y + PANEL_HEAD + row * ROW
        yield _text(x, top + 12, entry.name)
        if entry.comparable:
            yield from _bar(entry, x + LABEL_WIDTH, top, BAR_WIDTH / fastest)
        else:
            yield _text(x + LABEL_WIDTH, top + 12, "did not read the whole site", "quiet")


def _bar(entry: Entry, x: int, y: int, scale: float) -> Iterator[str]:
    speed, speeds = entry.median("speed"), entry.values("speed")
    left, right = x + min(speeds) * scale, x + max(speeds) * scale
    size = f'width="{max(speed * scale, 2):.1f}" height="{BAR_HEIGHT}"'
    yield f'<rect class="{COLOURS.get(entry.name, "peer")}" x="{x}" y="{y}" {size} rx="3"/>'
    yield f'<path class="range" d="M{left:.1f} {y + BAR_HEIGHT / 2}H{right:.1f}"/>'
    label = f"{speed:,.0f}" + ("" if all(entry.values("complete")) else " *")
    yield _text(right + 7, y + 12, label, "strong" if entry.name in COLOURS else "")


def _text(x: float, y: float, text: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{style}">{escape(text)}</text>'
