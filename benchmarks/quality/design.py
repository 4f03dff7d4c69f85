"""The design part's cascade against Chromium's, on WCXB's product and service pages.

Only the pages' own `<style>` elements and attributes are used: the browser is offline, resolves no
names, and is given no element that loads anything.

    python -m benchmarks.quality.design [WCXB.jsonl.xz]
"""

import shutil
import sys
from collections import Counter

from playwright.sync_api import sync_playwright

from acrawl.content.design.css_values import SCREEN_WIDTH, color_in, font_in
from acrawl.content.design.profile import finish_design, page_design
from acrawl.content.html.document import Document
from benchmarks.quality.business import read, table

LOADS = ":is(link, script, noscript, iframe, object, embed, img, source, video, meta[http-equiv])"
OFFLINE = ["--host-resolver-rules=MAP * ~NOTFOUND", "--no-proxy-server"]
#: Each displayed piece of text: its length, colour and font. Then every colour in use.
COMPUTED = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  for (let node; node = walker.nextNode();) {
    const size = node.data.trim().length, element = node.parentElement;
    if (!size || !element.checkVisibility()) continue;
    const {color, fontFamily} = getComputedStyle(element);
    found.push([size, color, fontFamily]);
  }
  const used = [...document.querySelectorAll("*")].filter(e => e.checkVisibility()).flatMap(e => {
    const s = getComputedStyle(e), sides = ["Top", "Right", "Bottom", "Left"];
    const borders = sides.filter(side => s[`border${side}Width`] != "0px");
    return [s.color, s.backgroundColor, s.backgroundImage, s.fill,
            ...borders.map(side => s[`border${side}Color`])];
  });
  return [found, [...new Set(used)]];
}"""
BROWSER_COLORS = {"#000000", "#0000ee"}
BROWSER_FONTS = {"Times New Roman", "monospace"}


def checks(design: dict, texts: list, used: list[str]) -> dict[str, list[bool]]:
    colors, fonts = Counter(), Counter()
    for size, color, font in texts:
        colors[color_in(color)] += size
        fonts[font_in(font)] += size
    ours = [color["color"] for color in design["colors"]]
    shown = set(map(color_in, used))
    return {
        "A reported colour is on a displayed element": [color in shown for color in ours],
        "The commonest text colour is reported": [
            color in ours for color, _ in colors.most_common(1) if color not in BROWSER_COLORS
        ],
        "The commonest font is reported first": [
            [font.lower()] == [first["font"].lower() for first in design["fonts"][:1]]
            for font, _ in fonts.most_common(1)
            if font and font not in BROWSER_FONTS
        ],
    }


def main() -> None:
    results: dict[str, list[bool]] = {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        tab = browser.new_page(offline=True, viewport={"width": SCREEN_WIDTH, "height": 800})
        tab.route("**", lambda route: route.abort())
        for page in read():
            doc = Document(page["html"], page["url"])
            if sum(len(style.text()) for style in doc.tree.tags("style")) < 20_000:
                continue
            for node in reversed(doc.tree.css(LOADS)):
                node.decompose()
            design = finish_design(page_design(doc), [])
            tab.set_content(doc.tree.html, wait_until="domcontentloaded")
            for check, holds in checks(design, *tab.evaluate(COMPUTED)).items():
                results.setdefault(check, []).extend(holds)
                if not all(holds):
                    print(f"Not so: {check}: {page['url']}", file=sys.stderr)
    table(("Check", "Holds", "Of"), *((k, sum(r), len(r)) for k, r in results.items()))


if __name__ == "__main__":
    main()
