"""A page's forms, and what a browser without scripts would send for each."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from acrawl.base import urls
from acrawl.base.parser import parse_html
from acrawl.content.html.decoding import as_utf8

_NOT_TYPED = ("hidden", "checkbox", "radio", "submit", "image", "button", "reset", "file")
_BOUNDARY = "acrawl-form-7MA4YWxkTrZu0gW"


@dataclass
class Form:
    #: None if it is sent to no web address.
    action: str | None
    method: str
    is_multipart: bool
    encoding: str
    #: What it sends if it is left as it is, with its first button.
    entries: list[tuple[str, str]] = field(default_factory=list)
    #: Each named control's type.
    types: dict[str, str] = field(default_factory=dict)

    @property
    def passwords(self) -> list[str]:
        return [name for name, kind in self.types.items() if kind == "password"]

    @property
    def blanks(self) -> list[str]:
        """The names of the empty fields that a person would type in."""
        filled = {name for name, value in self.entries if value}
        return [n for n, kind in self.types.items() if kind not in _NOT_TYPED and n not in filled]

    def filled(self, values: Mapping[str, str]) -> tuple[bytes, str]:
        """The body to send with these values, and its Content-Type."""
        entries = [*(entry for entry in self.entries if entry[0] not in values), *values.items()]
        if not self.is_multipart:
            body = urlencode(entries, encoding=self.encoding, errors="xmlcharrefreplace")
            return body.encode(), "application/x-www-form-urlencoded"
        parts = "".join(_part(name, value) for name, value in entries) + f"--{_BOUNDARY}--\r\n"
        kind = f"multipart/form-data; boundary={_BOUNDARY}"
        return parts.encode(self.encoding, "xmlcharrefreplace"), kind


def _part(name: str, value: str) -> str:
    name = name.translate({ord(mark): f"%{ord(mark):02X}" for mark in '"\r\n'})
    return f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="{name}"\r\n\r\n{value}\r\n'


def read_forms(body: bytes, content_type: str | None, url: str) -> list[Form]:
    html, encoding = as_utf8(body, content_type)
    tree = parse_html(html)
    tag = tree.css_first("base[href]")
    base = (tag and urls.resolve(url, _attribute(tag, "href"))) or url
    encoding = "utf-8" if encoding.startswith("utf-16") else encoding
    owned = _controls_by_form(tree.css("form, input, select, textarea, button"))
    return [_form(node, controls, url, base, encoding) for node, controls in owned]


def _controls_by_form(nodes: list[LexborNode]) -> list[tuple[LexborNode, list[LexborNode]]]:
    forms: dict[int, tuple[LexborNode, list[LexborNode]]]
    forms = {node.mem_id: (node, []) for node in nodes if node.tag == "form"}
    by_id = {node.id: node for node, _ in forms.values()}
    emptied = None
    for node in nodes:
        if node.tag == "form":
            # The parser closes a form that opens between a table's rows, and its controls follow.
            emptied = None if node.child else node
        elif "disabled" not in node.attributes:
            named = node.attributes.get("form")
            if owner := by_id.get(named) if named else _form_around(node) or emptied:
                forms[owner.mem_id][1].append(node)
    return list(forms.values())


def _form_around(node: LexborNode | None) -> LexborNode | None:
    while node is not None and node.tag != "form":
        node = node.parent
    return node


def _form(node: LexborNode, controls: list[LexborNode], url: str, base: str, encoding: str) -> Form:
    button = next((c for c in controls if _type(c) in ("submit", "image")), None)

    def setting(name: str) -> str:
        return ((button and _attribute(button, f"form{name}")) or _attribute(node, name)).strip()

    action = urls.resolve(base, setting("action")) if setting("action") else url
    is_multipart = setting("enctype").lower() == "multipart/form-data"
    encoding = "utf-8" if "utf-8" in _attribute(node, "accept-charset").lower() else encoding
    form = Form(action, setting("method").upper() or "GET", is_multipart, encoding)
    for control in controls:
        if name := _attribute(control, "name"):
            form.types[name] = _type(control)
            form.entries += _entries(control, name, is_pressed=control is button)
    return form


def _entries(control: LexborNode, name: str, is_pressed: bool) -> Iterator[tuple[str, str]]:
    kind, value = _type(control), _attribute(control, "value")
    if kind == "select":
        options = control.css("option[selected]") or control.css("option")[:1]
        for option in options:
            yield name, option.attributes.get("value", option.text().strip()) or ""
    elif kind == "textarea":
        yield name, control.text()
    elif kind in ("checkbox", "radio"):
        yield from [(name, value or "on")] * ("checked" in control.attributes)
    elif kind == "image":
        yield from [(f"{name}.x", "1"), (f"{name}.y", "1")] * is_pressed
    elif is_pressed or kind not in ("submit", "button", "reset", "file"):
        yield name, value


def _type(control: LexborNode) -> str:
    if control.tag not in ("input", "button"):
        return control.tag or ""
    return _attribute(control, "type").lower() or ("text" if control.tag == "input" else "submit")


def _attribute(node: LexborNode, name: str) -> str:
    return node.attributes.get(name) or ""
