"""The Markdown that each kind of HTML becomes."""

import pytest

from acrawl.content.html.document import Document
from acrawl.content.markdown import to_blocks, to_markdown

URL = "https://site.test/a/b"


def convert(html, roots="body"):
    doc = Document(html, URL)
    return to_markdown(to_blocks(doc.tree.css(roots), doc))


def cases(**named):
    return pytest.mark.parametrize(("html", "expected"), named.values(), ids=named)


@cases(
    blocks_part_words=(
        "<div>red<h3>green<br>blue</h3>tan<i> </i>gr<b>ey</b></div>",
        "red\n\n### green blue\n\ntan gr**ey**",
    ),
    scripts=("<p>a</p><script>f()</script><style>p{}</style><!-- c --><p>b</p>", "a\n\nb"),
    icon=("<svg><title>icon</title></svg>a", "a"),
    breaks=("a<br>b<br> <br>c<br>", "a  \nb\n\nc"),
    rule=("<hr>a<hr><hr>b", "a\n\n---\n\nb"),
    buttons=("<button>Yes</button><button>No</button>", "Yes No"),
    controls=("a\x1b[31m\x01b\x0e", "a\\[31mb"),
    nothing=("<p> </p><h2></h2><ul><li></ul><pre>\n</pre><table><tr><td></table><b></b>", ""),
)
def test_text(html, expected):
    assert convert(html) == expected


@cases(
    markdown=("*a* [b](c) `d` _e_", r"\*a\* \[b\](c) \`d\` \_e\_"),
    html=("&lt;script&gt; &amp;amp;", r"\<script> \&amp;"),
    split_over_nodes=("&lt;<span>b&gt; &amp;</span>lt;", r"\<b> \&lt;"),
    line_starts=(
        "# a<br>1. b<br>- c<br>&gt; d<br>===",
        "\\# a  \n1\\. b  \n\\- c  \n\\> d  \n\\===",
    ),
    bang_before_link=("Go!<a href=/x>x</a>", r"Go\![x](https://site.test/x)"),
    closing_hash=("<h2>Issue #</h2><h2>C#</h2>", "## Issue \\#\n\n## C#"),
    harmless=("-1 < 2, AT&amp;T a_b #1 3.5 $5 a|b!", "-1 < 2, AT&T a_b #1 3.5 $5 a|b!"),
)
def test_only_what_a_parser_would_act_on_is_escaped(html, expected):
    assert convert(html) == expected


@cases(
    kinds=("<strong>a</strong> <em>b</em> <del>c</del> <q>d</q>", "**a** *b* ~~c~~ “d”"),
    spaces_move_out=("a<b> b </b>c", "a **b** c"),
    nested=("<b>a <i>b</i> <b>c</b></b> <i><b>d</b></i>", "**a *b* c** ***d***"),
    neighbours_merge=("<b>a</b><b>b</b> <code>c</code><code>d</code>", "**ab** `cd`"),
    sign_before_a_space=("<b>Note:</b> a", "**Note:** a"),
    sign_before_a_letter=("<b>注意：</b>中文", "**注意**：中文"),
    unwritable=("a<b>(b)</b>c", "a(b)c"),
    around_blocks=("<b><p>a</p><p>b</p></b>", "**a**\n\n**b**"),
    powers=("10<sup>6</sup> H<sub>2</sub>O", "10<sup>6</sup> H<sub>2</sub>O"),
    code=("<code>a*b &lt;c&gt;</code> <kbd>`</kbd>", "`a*b <c>` `` ` ``"),
    styles_in_code=("<code>f(<em>x</em>)</code>", "`f(x)`"),
    link_in_code=("<code>new <a href=/T>T</a>()</code>", "`new` [`T`](https://site.test/T)`()`"),
)
def test_styles(html, expected):
    assert convert(html) == expected


@cases(
    base=(
        f'<!--{"x" * 5000}--><base href="/v2/"><a href="p.html#s">p</a>',
        "[p](https://site.test/v2/p.html#s)",
    ),
    mail=('<a href="mailto:a@b.test?body=//c@d">a</a>', "[a](mailto:a@b.test?body=//c@d)"),
    unsafe=('<a href=" JavaScript:f()">a</a> <a href="data:text/html,x">b</a>', "a b"),
    invalid=('<a href="http://[x]/">a</a> <a>b</a>', "a b"),
    password=('<a href="//me:secret@b.test/">a</a>', "[a](https://b.test/)"),
    brackets=(
        '<a href="/f(x)">a</a> <a href="/f)">b</a>',
        r"[a](https://site.test/f(x)) [b](https://site.test/f\))",
    ),
    empty=('<a href="/x"><i class="icon"></i></a>a', "a"),
    card=(
        '<a href="/x"><h3>a</h3><p>b</p></a>',
        "### [a](https://site.test/x)\n\n[b](https://site.test/x)",
    ),
    logo=('<h1><a href="#"><img src="/l.png" alt="a"></a></h1>', "# ![a](https://site.test/l.png)"),
    footnote=('a<sup><a href="#n">1</a></sup>', "a[1](https://site.test/a/b#n)"),
    image=(
        '<a href="/"><img src="i.png" alt="a\n[b]"></a>',
        r"[![a \[b\]](https://site.test/a/i.png)](https://site.test/)",
    ),
    blob=('<img src="data:image/png;base64,AAAA" alt="a">', "a"),
    lazy=('<img src="blank.gif" data-src="/i.png">', "![](https://site.test/i.png)"),
    srcset=('<img src="data:," srcset="/i.png 1x, /j.png 2x">', "![](https://site.test/i.png)"),
    picture=(
        '<picture><source srcset="/i.webp 1x, /j.webp 2x"><img alt="a"></picture>',
        "![a](https://site.test/i.webp)",
    ),
    lazy_picture=(
        '<picture><source data-srcset="/i.webp"><img src="/img/blank.gif"></picture>',
        "![](https://site.test/i.webp)",
    ),
    any_lazy_name=('<img src="data:," nitro-lazy-src="/i">', "![](https://site.test/i)"),
    file_in_data=('<img data-id="7" data-echo="/i.jpg">', "![](https://site.test/i.jpg)"),
    not_the_fallback=('<img src="/i" data-fallback-src="/j">', "![](https://site.test/i)"),
    noscript_twin=(
        '<img src="data:,"><noscript><img src="/i" alt="a"></noscript>',
        "![](https://site.test/i)",
    ),
    noscript_alone=(
        '<div></div><noscript><img src="/i.png" alt="a"></noscript>',
        "![a](https://site.test/i.png)",
    ),
    counter=('<p></p><noscript><img src="/hit?id=1" alt="a"></noscript>', ""),
    emoji=('a <img class="emoji" src="/e.svg" alt="😄">', "a 😄"),
    way_back=('a <a href="#ref1">↩</a>', "a"),
    video=('<video><source src="/v.mp4">no</video>', "[Video](https://site.test/v.mp4)"),
    player=('<iframe src="/embed/1" title="a"></iframe>', "[a](https://site.test/embed/1)"),
    other_frame=('<iframe src="/ad" title="a"></iframe>', ""),
    pixel=('<img src="/t.gif" width="1" height="1">', ""),
)
def test_links_and_images(html, expected):
    assert convert(html) == expected


@cases(
    nested=("<ul><li>a<ol><li>b<li>c</ol><li>d</ul>", "- a\n  1. b\n  2. c\n- d"),
    nested_without_an_item=("<ul><li>a</li><ul><li>b</ul></ul>", "- a\n  - b"),
    start=('<ol start="9"><li>a<li><p>b<p>c</ol>', "9. a\n10. b\n\n    c"),
    two_in_a_row=("<ul><li>a</ul><ul><li>b</ul>", "- a\n\n* b"),
    tasks=("<ul><li><input type=checkbox checked> a<li><input type=checkbox>b", "- [x] a\n- [ ] b"),
    of_sections=("<ul><li><h3>a</h3>b<li><h3>c</h3></ul>", "### a\n\nb\n\n### c"),
    quote=("<blockquote>a<blockquote>b</blockquote></blockquote>", "> a\n>\n> > b"),
    definitions=("<dl><dt>a<dd>b<dt><b>c</b><dd>d</dl>", "**a**\n\nb\n\n**c**\n\nd"),
    signature=('<dl><dt class="sig sig-object">f(<em>*a</em>)<a href="#f">¶</a>', "`f(*a)`"),
)
def test_lists_and_quotes(html, expected):
    assert convert(html) == expected


@cases(
    exact=(
        "<pre><code><span>if</span><span> </span>x:\n  y()</code></pre>",
        "```\nif x:\n  y()\n```",
    ),
    fence_inside=("<pre>```\n\ta\n\n```\n</pre>", "````\n```\n\ta\n\n```\n````"),
    breaks=("<pre>a<br><br> b</pre>", "```\na\n\n b\n```"),
    line_elements=("<pre><div>a</div><div><br></div><div> b</div></pre>", "```\na\n\n b\n```"),
    copy_button=("<pre><button>Copy</button><code>a</code></pre>", "```\na\n```"),
    line_numbers=('<pre><span class="linenos">1</span>a</pre>', "```\na\n```"),
    line_number_column=(
        '<table><tr><td class="linenos"><pre>1\n2</pre><td><pre>a\nb</pre></table>',
        "```\na\nb\n```",
    ),
    numbered_with_a_title=(
        '<div class="language-py"><table><tr><th colspan=2>a_.py<tr><td class="linenos"><div>'
        '<pre>7\n8</pre></div><td class="code"><div><pre><code>a\nb\n</code></pre></div></table>',
        "a\\_.py\n\n```py\na\nb\n```",
    ),
    unnamed_number_column=(
        "<table><tr><td><pre>1\n2\n</pre><td><pre>a\nb</pre></table>",
        "```\na\nb\n```",
    ),
    a_row_for_each_line=(
        '<table><tr><td class="blob-num"><td class="blob-code">a<tr><td class="blob-num">'
        '<td class="blob-code">\n<tr><td class="blob-num"><td class="blob-code">  b</table>',
        "```\na\n\n  b\n```",
    ),
    unselectable_numbers=(
        '<pre><span style="user-select:none"> 9</span>a\n<span style="user-select:none">+</span>b',
        "```\na\n+b\n```",
    ),
    a_number_as_code=('<pre><code class="line-numbers">42</code></pre>', "```\n42\n```"),
    in_an_item=("<ul><li>a<pre>b\n\n c</pre></ul>", "- a\n\n  ```\n  b\n\n   c\n  ```"),
)
def test_code_blocks(html, expected):
    assert convert(html) == expected


@cases(
    code_class=('<pre><code class="hljs language-C++">a', "c++"),
    pre_class=('<pre class="prettyprint lang-sql">a', "sql"),
    sphinx=('<div class="highlight-python3"><div class="highlight"><pre>a', "python3"),
    github=('<div class="highlight highlight-source-rust"><pre>a', "rust"),
    brush=('<pre class="brush: js notranslate">a', "js"),
    attribute=('<pre data-language="go">a', "go"),
    lang=('<pre lang="ruby">a', "ruby"),
    any_attribute=('<pre data-enlighter-language="zeek">a', "zeek"),
    mediawiki=('<div class="mw-highlight mw-highlight-lang-lua"><pre>a', "lua"),
    crayon=('<pre class="toolbar:2 lang:ps">a', "ps"),
    bare=('<pre><code class="hljs python">a', "python"),
    suffix=('<pre class="src src-sh">a', "sh"),
    bare_on_a_wrapper=('<figure class="highlight yaml"><pre>a', "yaml"),
    stated_before_hinted=('<div class="language-zeek"><pre class="css">a', "zeek"),
    locale=('<div lang="en" class="lang-en"><pre lang="de" class="border-r">a', ""),
    none=('<div class="highlight-default"><pre>a', ""),
    prose=('<body class="lang-en"><pre>a', ""),
    not_a_name=('<pre data-lang="a`\nb">a', ""),
)
def test_a_fence_names_its_language(html, expected):
    assert convert(html) == f"```{expected}\na\n```"


def test_a_bar_above_the_code_names_its_language():
    assert convert("<div><div>Rust</div><pre>a</pre></div>") == "Rust\n\n```rust\na\n```"


@cases(
    titled=(
        '<div class="admonition danger"><p class="admonition-title">a</p><p>b</p></div><p>c',
        "> **Danger: a**\n>\n> b\n\nc",
    ),
    titled_by_its_kind=(
        '<div class="theme-admonition-tip alert alert--success"><div class="admonitionHeading_x">'
        '<svg></svg>tip</div><div class="admonitionContent_y">a</div></div>',
        "> **Tip**\n>\n> a",
    ),
    untitled=('<aside class="callout callout-warning">a</aside>', "> **Warning**\n>\n> a"),
    says_its_kind=('<p class="note"><b>Note:</b> a</p>', "> **Note:** a"),
    own_kind=(
        '<div class="admonition x"><p class="admonition-title">a</p>b</div>',
        "> **A**\n>\n> b",
    ),
    docbook=('<div class="caution"><h3 class="title">Caution</h3>a</div>', "> **Caution**\n>\n> a"),
    asciidoctor=(
        '<div class="admonitionblock tip"><table><tr><td class="icon"><div class="title">Tip</div>'
        '<td class="content">a</table></div>',
        "> **Tip**\n>\n> a",
    ),
    folded=('<details class="bug"><summary>a</summary>b</details>', "> **Bug: a**\n>\n> b"),
    plain_details=("<details><summary>a</summary>b</details>", "**a**\n\nb"),
    a_whole_article=('<div class="note"><h1>a</h1>b</div>', "# a\n\nb"),
    other_classes=('<div class="info example footnote message">a</div>', "a"),
)
def test_an_admonition_is_a_quote_that_names_its_kind(html, expected):
    assert convert(html) == expected


@cases(
    spans=(
        "<table><caption>t</caption><tr><th colspan=2>a<th>b<tr><td rowspan=2><p>c</p><p>d</p>"
        "<td>e|f<td><code>|</code><tr><td>-<td>1.</table>",
        "t\n\n| a | a | b |\n| --- | --- | --- |\n| c<br>d | e\\|f | `\\|` |\n| c<br>d | - | 1. |",
    ),
    two_header_rows=(
        "<table><tr><th rowspan=2>a<th colspan=2>b<tr><th>c<th>d<tr><td>1<td colspan=2>2",
        "| a | b<br>c | b<br>d |\n| --- | --- | --- |\n| 1 | 2 | 2 |",
    ),
    names_and_units=(
        "<table><thead><tr><td>a<td>b<tr><td>kg<td>m<tbody><tr><td>1<td>2",
        "| a<br>kg | b<br>m |\n| --- | --- |\n| 1 | 2 |",
    ),
    title_of_rows=(
        "<table><tr><th>a<th>b<tr><th colspan=2>c<tr><td>1<td>2",
        "| a | b |\n| --- | --- |\n| c |  |\n| 1 | 2 |",
    ),
    no_header=("<table><tr><td>a<td>b<tr><td>c", "|  |  |\n| --- | --- |\n| a | b |\n| c |  |"),
    bold_header=(
        "<table><tr><td><b>a</b><td><b>b</b><tr><td>c<td>d",
        "| **a** | **b** |\n| --- | --- |\n| c | d |",
    ),
    absurd_spans=(
        "<table><thead><tr><th rowspan=0>a<th colspan=99999999>b<tbody><tr><td colspan=x>c<td>d",
        "| a | b |\n| --- | --- |\n| c | d |",
    ),
    blocks_in_cells=(
        "<table><tr><th>a<th>b<tr><td><ul><li>c<li>d</ul><td><h3>e</h3><pre>f\ng</pre>",
        "| a | b |\n| --- | --- |\n| - c<br>- d | e<br>`f`<br>`g` |",
    ),
    quote_in_a_cell=(
        "<table><tr><th>a<th>b<tr><td><blockquote><h3>c</h3><hr>d</blockquote><td><h3>&gt;</h3>",
        "| a | b |\n| --- | --- |\n| c<br>d | > |",
    ),
    headings_as_header=(
        "<table><tr><td><h4>a</h4><td><h4>b</h4><tr><td>c<td>d",
        "| a | b |\n| --- | --- |\n| c | d |",
    ),
    presentation=('<table role="presentation"><tr><td>a<td>b</table>', "a\n\nb"),
    one_column=("<table><tr><td>a<tr><td>b</table>", "a\n\nb"),
    page_layout=("<table><tr><td>menu<td><h1>a</h1><p>b</table>", "menu\n\n# a\n\nb"),
    data_inside_layout=(
        "<table><tr><td>menu<td><table><tr><th>a<th>b<tr><td>c<td>d",
        "menu\n\n| a | b |\n| --- | --- |\n| c | d |",
    ),
)
def test_tables(html, expected):
    assert convert(html) == expected


@cases(
    labelled_icon=('<svg aria-label="Included"><path/></svg>', "Included"),
    titled_icon=("<svg><title>No</title></svg>", "No"),
    tick=('<i class="fa fa-check"></i>', "✓"),
    cross=('<svg><use href="#icon-x"/></svg>', "✗"),
    other_icon=('<i class="no-border px-2 checkout"></i>', ""),
    checkbox=("<input type=checkbox checked disabled>", "☑"),
    field=('<input value="*3">', "\\*3"),
    meter=('<meter value="3" max="5"></meter>', "3/5"),
    table=("<table><tr><th>x<th>y<tr><td>1<td>2|3</table>", "x, y<br>1, 2\\|3"),
    code_in_a_list=("<ul><li>x<pre>*y*\n z</pre></ul>", "- x<br>`*y*`<br>` z`"),
)
def test_a_cell_keeps_its_meaning_whatever_it_is_made_of(html, expected):
    markdown = convert(f"<table><tr><th>a<th>b<tr><td>c<td>{html}</table>")
    assert markdown == f"| a | b |\n| --- | --- |\n| c | {expected} |"


def test_spans_do_not_multiply_a_table_without_end():
    html = "<table><tr>" + f"<th rowspan=0>{'a' * 250}" * 10 + "<tr><td>x" * 2000
    assert len(convert(html)) < 10 * len(html)


MATHJAX = '<script src="/js/MathJax.js"></script>'


@cases(
    katex=(
        '<span class="katex"><span class="katex-mathml"><math><semantics><mi>x</mi>'
        '<annotation encoding="application/x-tex">x_1^*</annotation></semantics></math></span>'
        '<span class="katex-html">x1*</span></span> a',
        "$x_1^*$ a",
    ),
    mediawiki=(
        '<span class="mwe-math-mathml-inline"><math alttext="\\pi"><mi>π</mi></math></span>'
        '<img class="mwe-math-fallback-image-inline" src="pi.svg" alt="\\pi">',
        "$\\pi$",
    ),
    picture=('<img class="latex" src="x.png" alt="x^2">', "$x^2$"),
    script=('a<script type="math/tex; mode=display">\\sum_i\n x</script>', "a\n\n$$\\sum_i x$$"),
    mathjax_source=('<span class="math notranslate">\\(a_1\\)</span>', "$a_1$"),
    mathml=(
        "<math><mfrac><msup><mi>x</mi><mn>2</mn></msup><msqrt><mi>y</mi></msqrt></mfrac></math>",
        "$\\frac{x^{2}}{\\sqrt{y}}$",
    ),
    markup=('<math alttext="<img src=x> [a](b)"></math>', "$< img src=x> [a] (b)$"),
    in_prose=("a $$ H_{n} = \\sum_{k} $$ b_", "a\n\n$$H_{n} = \\sum_{k}$$\n\nb\\_"),
    typeset=(MATHJAX + "*\\(a_1\\), <i>$b*c$</i>", "\\*$a_1$, *$b*c$*"),
    over_lines=(MATHJAX + "<p>\\[ a \\\\<br>b_1 \\] c", "$$a \\\\ b_1$$\n\nc"),
    environment=(
        MATHJAX + "a \\begin{align}b_1\\end{align}",
        "a\n\n$$\\begin{align}b_1\\end{align}$$",
    ),
    prices=(MATHJAX + "$5* or $6*, $$ <br>*", "$5\\* or $6\\*, $$  \n\\*"),
    code=(MATHJAX + "<code>\\(a\\)</code>", "`\\(a\\)`"),
    not_math=("<span>\\(a\\)</span>", "\\\\(a\\\\)"),
)
def test_math(html, expected):
    assert convert(html) == expected


def test_roots_are_written_in_turn_whatever_they_are():
    html = "<span>a</span>no<table><tr><td>b</table><ul><li>c</ul><h2>d</h2><pre>e</pre>"
    assert convert(html, "span, td, li, h2, pre") == "a\n\nb\n\nc\n\n## d\n\n```\ne\n```"


def test_the_tree_is_left_as_it_was():
    doc = Document("<h1>a<a href=#a>¶</a></h1><pre><button>b</button>c</pre><script></script>", URL)
    before = doc.tree.html
    to_blocks([doc.tree.body], doc)
    assert doc.tree.html == before


@pytest.mark.parametrize(
    "level", ["<ul><li>", "<blockquote>", "<table><tr><td>", "<span><b>", "<math><mrow>"]
)
def test_deep_nesting_loses_no_text_and_stays_small(level):
    markdown = convert(f"{level}x " * 2000)
    assert markdown.count("x") == 2000
    assert len(markdown) < 100 * 2000


def test_a_table_that_would_be_nearly_all_padding_is_unwrapped():
    markdown = convert("<table><tr>" + "<th>x" * 1000 + "<tr><td>x" * 1000)
    assert markdown == "\n\n".join("x" * 2000)


def test_a_long_url_is_not_repeated_without_end():
    path = "/" + "a" * 100_000
    for html in (f"<a href={path}>" + "<p>x" * 1000, f"<base href={path}>" + "<a href=?>x" * 1000):
        markdown = convert(html)
        assert markdown.count("x") == 1000
        assert len(markdown) < 21_000_000
