"""Tabs and accordions: content that is a click away, and the labels that say what it is."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from acrawl.content.html.nodes import class_of, element_before, elements_after, is_hidden, show
from acrawl.content.html.text import block_text, squeeze

#: A tab and its panel.
Tab = tuple[LexborNode, LexborNode]

#: Finds what `tabs_by_role` needs.
TAB_PARTS = "[role^=tab],.tab-pane"

_BOOTSTRAP_TABS = ":is([data-toggle],[data-bs-toggle]):not([role=tab])"
_TAB_CLASS = re.compile("tab(?!le|ular)|code-?group", re.IGNORECASE)
_ACCORDION = re.compile("accordi[oa]n|faq")
_FOLDED = re.compile(_ACCORDION.pattern + "|answer|collaps|spoiler|disclosure|expand|read-?more")
_POPUP = re.compile("menu|nav|modal|dialog|drawer|drop-?down|pop|listbox|tooltip|search")
_COMMAND = re.compile(r"\b(?:more|less|show|hide|expand|menu|open|close|toggle|page)\b", re.I)
_HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6", "dt"})
_QUESTION_MARKS = tuple("?？؟")
#: How many elements of what comes before a panel are searched for its button.
_NEARBY = 8
#: A tab with more characters is a card, which stays as it is.
_MAX_LABEL = 60


def tabs_by_role(parts: list[LexborNode], body: LexborNode) -> list[Tab]:
    """The tabs that have ARIA roles or Bootstrap's classes. `parts` are in document order."""
    roles = [node.attributes.get("role") for node in parts]
    is_panel = [
        role == "tabpanel" or (role != "tab" and "tab-pane" in class_of(node).split())
        for node, role in zip(parts, roles, strict=True)
    ]
    if not any(is_panel):
        return []
    tabs = [node for node, role in zip(parts, roles, strict=True) if role == "tab"]
    panels = [node for node, wanted in zip(parts, is_panel, strict=True) if wanted]
    named = [*_by_id(tabs or body.css(_BOOTSTRAP_TABS), panels)]
    # Tabs that share a panel only filter it.
    count = Counter(panel.mem_id for _, panel in named)
    paired = {node.mem_id for pair in named for node in pair}
    rest = (each for each in zip(parts, roles, is_panel, strict=True))
    unnamed = _by_order(each for each in rest if each[0].mem_id not in paired)
    return [*(pair for pair in named if count[pair[1].mem_id] == 1), *unnamed]


def _by_id(tabs: list[LexborNode], panels: list[LexborNode]) -> Iterator[Tab]:
    by_id = {panel.id: panel for panel in panels if panel.id}
    by_label = {panel.attributes.get("aria-labelledby"): panel for panel in panels}
    for tab in tabs:
        get = tab.attributes.get
        target = get("aria-controls") or get("data-bs-target") or get("data-target") or get("href")
        panel = by_id.get((target or "").rpartition("#")[2]) or (tab.id and by_label.get(tab.id))
        if panel:
            yield tab, panel


def _by_order(parts: Iterable[tuple[LexborNode, str | None, bool]]) -> Iterator[Tab]:
    """A run of tabs belongs to the next panel and its siblings, if there are as many."""
    strip: list[LexborNode] = []
    sets: dict[int, tuple[list[LexborNode], list[LexborNode]]] = {}
    for node, role, is_panel in parts:
        if role == "tablist":
            strip = []
        elif role == "tab":
            strip.append(node)
        elif is_panel and node.parent is not None:
            tabs, panels = sets.setdefault(node.parent.mem_id, ([], []))
            tabs += strip
            panels.append(node)
            strip = []
    for tabs, panels in sets.values():
        if len(tabs) == len(panels):
            yield from zip(tabs, panels, strict=True)


def tabs_by_radio(labels: list[LexborNode]) -> Iterator[Tab]:
    """The tabs that need no script: labels of radio buttons, with which CSS shows a panel."""
    strips: dict[int, list[LexborNode]] = {}
    for label in labels:
        if (parent := label.parent) is not None:
            strips.setdefault(parent.mem_id, []).append(label)
    for strip in strips.values():
        if len(strip) > 1 and _is_strip(strip[0]):
            found = (panels for panels in _places_of_panels(strip) if len(panels) == len(strip))
            yield from zip(strip, next(found, ()), strict=False)


def _is_strip(label: LexborNode) -> bool:
    if (parent := label.parent) is None or not _TAB_CLASS.search(
        class_of(label) + class_of(parent)
    ):
        return False
    radio = element_before(label) or element_before(parent)
    return radio is not None and radio.attributes.get("type") == "radio"


def _places_of_panels(strip: list[LexborNode]) -> Iterator[list[LexborNode]]:
    """The panels are beside the labels, in a box beside them, or either of these one level up."""
    for start in filter(None, (strip[0], strip[0].parent)):
        after = islice(elements_after(start), 3 * len(strip))
        yield (beside := [node for node in after if node.tag not in ("input", "label", "script")])
        if beside:
            yield [*beside[0].iter()]


def label_panels(tabs: Iterable[Tab], tree: LexborHTMLParser) -> Iterator[LexborNode]:
    """Start each panel with its tab's words, in bold. Yields the tabs, which now say them twice."""
    for tab, panel in tabs:
        words = squeeze(block_text([tab])) or tab.attributes.get("aria-label") or ""
        first = panel if panel.tag in ("pre", "table", "ul", "ol") else panel.first_child
        if 0 < len(words) <= _MAX_LABEL and first is not None and not _is_own_heading(tab, panel):
            label, bold = tree.create_node("p"), tree.create_node("strong")
            bold.insert_child(words)
            label.insert_child(bold, move=True)
            first.insert_before(label, move=True)
            yield tab


def _is_own_heading(tab: LexborNode, panel: LexborNode) -> bool:
    """Whether a tab already stands alone before its panel, as in an accordion."""
    before = element_before(panel)
    return tab.tag != "label" and before is not None and before.text().split() == tab.text().split()


def open_panels(hidden: list[LexborNode], body: LexborNode) -> list[LexborNode]:
    """Show the closed tabs and folded sections among hidden elements, and return the others."""
    suspects = [node for node in hidden if node.first_child is not None]
    controlled = _controlled_ids(body) if any(node.id for node in suspects) else set()
    for node in suspects:
        if _is_panel(node, node.id in controlled):
            show(node)
    return [*filter(is_hidden, hidden)]


def _controlled_ids(body: LexborNode) -> set[str]:
    buttons = body.css("[aria-controls]:not([aria-haspopup])")
    return {name for node in buttons for name in (node.attrs["aria-controls"] or "").split()}


def _is_panel(node: LexborNode, has_button: bool) -> bool:
    if node.tag in ("svg", "script", "style", "option", "dialog"):
        return False
    attributes = node.attributes
    role, classes = attributes.get("role") or "", attributes.get("class") or ""
    if role == "tabpanel" or "tab-pane" in classes:
        return True
    names = f"{node.tag} {role} {classes} {node.id or ''}".lower()
    if _POPUP.search(names):
        return False
    return bool(has_button or _FOLDED.search(names) or _follows_toggle(node)) and _is_prose(node)


def _follows_toggle(node: LexborNode) -> bool:
    if (before := element_before(node)) is None:
        return False
    inside = islice(before.traverse(), _NEARBY)
    if any("aria-expanded" in each.attributes for each in inside):
        return True
    if _FOLDED.search(f"{class_of(before)} {class_of(node.parent)}".lower()):
        return True
    return before.text().rstrip(" \n\t+-▼▾›").endswith(_QUESTION_MARKS)


def free_titles(buttons: list[LexborNode], tree: LexborHTMLParser) -> None:
    """Take the titles of an accordion's sections out of their buttons, which are never content."""
    for button in filter(_is_title, buttons):
        in_heading = button.parent is not None and button.parent.tag in _HEADINGS
        title = tree.create_node("span" if in_heading else "p")
        for child in button.iter(include_text=True):
            title.insert_child(child, move=True)
        button.insert_before(title, move=True)


def _is_title(button: LexborNode) -> bool:
    attributes, parent = button.attributes, button.parent
    if parent is None or "aria-haspopup" in attributes or attributes.get("role") == "tab":
        return False
    words = button.text(strip=True)
    if not words or "hidden" in attributes:
        return False
    if parent.tag in _HEADINGS:
        return element_before(button) is None and words == parent.text(strip=True)
    is_toggle = "aria-expanded" in attributes or _ACCORDION.search(class_of(button).lower())
    if not (words.endswith(_QUESTION_MARKS) or (is_toggle and not _COMMAND.search(words))):
        return False
    panel = next(chain(elements_after(button), elements_after(parent)), None)
    return panel is not None and not is_hidden(panel) and _is_prose(panel)


def _is_prose(node: LexborNode) -> bool:
    """A menu folds like an answer does, but is mostly links; and a form is not for reading."""
    size = len(node.text(strip=True))
    controls = node.css(":is(a, form, label, button)") if size else []
    return 2 * sum(len(control.text(strip=True)) for control in controls) < size
