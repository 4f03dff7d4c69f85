"""Telling an empty shell from a page that is only short."""

import pytest

import acrawl

SCRIPT = '<script src="/app.js"></script>'
PROSE = f"<p>{'Some words of an article. ' * 40}</p>"
MENU = "".join(f'<a href="/{n}">Section {n}</a>' for n in range(40))

SHELLS = {
    "no text": f"<div></div>{SCRIPT}",
    "a placeholder": f"<p>Loading…</p>{SCRIPT}",
    "a notice": f"<h1>Shop</h1><noscript>You need to enable JavaScript.</noscript>{SCRIPT}",
    "an empty mount": f'<nav>Home</nav><div id="react-root"></div>{SCRIPT}',
    "an empty custom element": f"<nav>Home</nav><shop-app></shop-app>{SCRIPT}",
    "content only without scripts": f"<h1>Forum</h1><noscript>{MENU}{PROSE}</noscript>{SCRIPT}",
    "inline data": '<h1>Quotes</h1><script>for (q of [{"t": "a"}]) document.write(q.t)</script>',
}
PAGES = {
    "no script": '<div id="app"></div>',
    "only data": '<div id="app"></div><script type="application/ld+json">{}</script>',
    "short": f"<h1>Contact</h1><p>Call us.</p><!-- a-comment -->{SCRIPT}",
    "a filled mount": f'<div id="app"><p>Call us.</p></div>{SCRIPT}',
    "an empty widget": f'{PROSE}<div id="app">Loading</div>{SCRIPT}',
    "a written year": "<p>Call us.</p><script>document.write(new Date().getFullYear())</script>",
    "frames": f'{SCRIPT}<frameset><frame src="/a"></frameset>',
}


@pytest.mark.parametrize("name", SHELLS)
def test_a_shell_is_recognised(name):
    assert acrawl.parse(SHELLS[name]).needs_js


@pytest.mark.parametrize("name", PAGES)
def test_a_page_is_not_taken_for_a_shell(name):
    assert not acrawl.parse(PAGES[name]).needs_js
