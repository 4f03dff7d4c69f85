"""Declarative shadow DOM: templates that a browser shows in place of their parent's children."""

from selectolax.lexbor import LexborNode

_MODES = frozenset({"shadowrootmode", "shadowroot"})


def attach_shadow_roots(templates: list[LexborNode]) -> bool:
    """Move the content of shadow roots into the tree. Returns whether there were any."""
    pending = _shadow_roots(templates)
    found = bool(pending)
    while pending:
        template = pending.pop()
        for content in template.template_fragments():
            pending += _shadow_roots(content.css("template"))
            _fill_slots(content.css("slot"), template)
            for node in [*content.iter(include_text=True)]:
                template.insert_before(node, move=True)
        template.decompose(recursive=False)
    return found


def _shadow_roots(templates: list[LexborNode]) -> list[LexborNode]:
    """An element has at most one, its first."""
    marked = (node for node in reversed(templates) if not _MODES.isdisjoint(node.attributes))
    return [*{node.parent.mem_id: node for node in marked if node.parent}.values()]


def _fill_slots(slots: list[LexborNode], template: LexborNode) -> None:
    """Put the host's children in their slots. One that has no slot stays, so no text is lost."""
    assigned: dict[str, list[LexborNode]] = {}
    for child in template.parent.iter(include_text=True) if template.parent else ():
        if child.tag not in ("template", "-comment"):
            assigned.setdefault(child.attributes.get("slot") or "", []).append(child)
    for slot in slots:
        children = assigned.pop(slot.attributes.get("name") or "", [])
        if not all(child.is_text_node and not child.text().strip() for child in children):
            for fallback in slot.iter(include_text=True):
                fallback.decompose(recursive=False)
            for child in children:
                slot.insert_child(child, move=True)
