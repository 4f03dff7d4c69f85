"""Small PDF and Office files, written from their specifications."""

import io
import zipfile

FONTS = {"plain": "Helvetica", "bold": "Helvetica-Bold", "mono": "Courier"}
HEIGHT = 792


def text(x, y, words, size=10, font="plain"):
    """Draws a line whose baseline is `y` points below the top of the page."""
    return f"BT /{font} {size} Tf {x} {HEIGHT - y} Td <{words.encode('cp1252').hex()}> Tj ET\n"


def lines(x, y, *rows, **style):
    return "".join(text(x, y + 12 * n, row, **style) for n, row in enumerate(rows))


def rule(x1, y1, x2, y2):
    return f"{x1} {HEIGHT - y1} m {x2} {HEIGHT - y2} l S\n"


#: A picture that covers the page.
SCAN = f"q 612 0 0 {HEIGHT} 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 /F /AHx ID 80> EI Q\n"


def pdf(*pages, title=None, bookmarks=(), links=(), locked=False):
    """`bookmarks` are (title, page), all at the top level. `links` are (box, URL) on page 1."""
    objects = ["", ""]

    def add(source):
        objects.append(source)
        return f"{len(objects)} 0 R"

    fonts = "".join(
        f"/{name} <</Type/Font/Subtype/Type1/BaseFont/{base}/Encoding/WinAnsiEncoding>>"
        for name, base in FONTS.items()
    )
    notes = "".join(
        f"<</Subtype/Link/Rect[{x1} {HEIGHT - y2} {x2} {HEIGHT - y1}]/A<</S/URI/URI({url})>>>>"
        for (x1, y1, x2, y2), url in links
    )
    contents = [add(f"<</Length {len(page)}>>\nstream\n{page}\nendstream") for page in pages]
    kids = [
        add(f"<</Type/Page/Parent 2 0 R/Contents {content}/Annots[{'' if n else notes}]>>")
        for n, content in enumerate(contents)
    ]
    following = "null"
    for name, page in reversed(bookmarks):
        following = add(f"<</Title({name})/Dest[{kids[page - 1]}/Fit]/Next {following}>>")
    objects[0] = f"<</Type/Catalog/Pages 2 0 R/Outlines<</First {following}>>>>"
    objects[1] = (
        f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]/MediaBox[0 0 612 {HEIGHT}]"
        f"/Resources<</Font<<{fonts}>>>>>>"
    )
    trailer = f"/Info {add(f'<</Title({title})>>')}" if title else ""
    if locked:
        keys = f"/O<{'ab' * 32}>/U<{'cd' * 32}>"
        trailer += f"/ID[<01><01>]/Encrypt {add(f'<</Filter/Standard/V 1/R 2/P -4{keys}>>')}"
    return _pdf_file(objects, trailer)


def _pdf_file(objects, trailer):
    parts, table, size = ["%PDF-1.4\n"], "0000000000 65535 f \n", 9
    for number, source in enumerate(objects, 1):
        table += f"{size:010} 00000 n \n"
        parts.append(f"{number} 0 obj\n{source}\nendobj\n")
        size += len(parts[-1])
    count = len(objects) + 1
    parts.append(f"xref\n0 {count}\n{table}trailer\n<</Size {count}/Root 1 0 R{trailer}>>\n")
    return ("".join(parts) + f"startxref\n{size}\n%%EOF\n").encode("latin-1")


def package(parts):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return file.getvalue()


_OOXML = "http://schemas.openxmlformats.org"
_RELATION = f"{_OOXML}/officeDocument/2006/relationships"
_DC = 'xmlns:dc="http://purl.org/dc/elements/1.1/"'


def _relations(*targets):
    each = "".join(
        f'<Relationship Id="r{n}" Type="{_RELATION}/{kind}" Target="{target}"'
        + (' TargetMode="External"/>' if kind == "hyperlink" else "/>")
        for n, (kind, target) in enumerate(targets, 1)
    )
    return f'<Relationships xmlns="{_OOXML}/package/2006/relationships">{each}</Relationships>'


def _ooxml(main, parts, title):
    return package(
        {
            "[Content_Types].xml": f'<Types xmlns="{_OOXML}/package/2006/content-types"/>',
            "_rels/.rels": _relations(("officeDocument", main)),
            "docProps/core.xml": f"<p {_DC}><dc:title>{title}</dc:title></p>",
            **parts,
        }
    )


def docx(heading, words, link="https://example.com/"):
    """A heading, a paragraph that ends in a link, and a table."""
    w = f'xmlns:w="{_OOXML}/wordprocessingml/2006/main" xmlns:r="{_RELATION}"'

    def run(words):
        return f'<w:r><w:t xml:space="preserve">{words}</w:t></w:r>'

    def row(*cells):
        return f"<w:tr>{''.join(f'<w:tc><w:p>{run(cell)}</w:p></w:tc>' for cell in cells)}</w:tr>"

    body = (
        f'<w:p><w:pPr><w:pStyle w:val="H"/></w:pPr>{run(heading)}</w:p>'
        f'<w:p>{run(words)}<w:hyperlink r:id="r2">{run("more")}</w:hyperlink></w:p>'
        f"<w:tbl>{row('Tea', 'Price')}{row('Assam', '4.50')}{row('Sencha', '6.20')}</w:tbl>"
    )
    style = '<w:style w:type="paragraph" w:styleId="H"><w:name w:val="heading 1"/></w:style>'
    parts = {
        "word/document.xml": f"<w:document {w}><w:body>{body}</w:body></w:document>",
        "word/styles.xml": f"<w:styles {w}>{style}</w:styles>",
        "word/_rels/document.xml.rels": _relations(("styles", "styles.xml"), ("hyperlink", link)),
    }
    return _ooxml("word/document.xml", parts, "")


def pptx(heading, words):
    """One slide."""
    names = (
        f'xmlns:p="{_OOXML}/presentationml/2006/main" xmlns:a="{_OOXML}/drawingml/2006/main" '
        f'xmlns:r="{_RELATION}"'
    )
    shapes = "".join(
        f'<p:sp><p:nvSpPr><p:nvPr><p:ph type="{kind}"/></p:nvPr></p:nvSpPr>'
        f"<p:txBody><a:p><a:r><a:t>{content}</a:t></a:r></a:p></p:txBody></p:sp>"
        for kind, content in (("title", heading), ("body", words))
    )
    slides = '<p:sldIdLst><p:sldId id="256" r:id="r1"/></p:sldIdLst>'
    parts = {
        "ppt/presentation.xml": f"<p:presentation {names}>{slides}</p:presentation>",
        "ppt/_rels/presentation.xml.rels": _relations(("slide", "slides/slide1.xml")),
        "ppt/slides/slide1.xml": f"<p:sld {names}><p:cSld><p:spTree>{shapes}</p:spTree></p:cSld>"
        "</p:sld>",
    }
    return _ooxml("ppt/presentation.xml", parts, "PowerPoint Presentation")


def xlsx(*rows):
    import openpyxl

    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    book.save(file)
    return file.getvalue()


def odt(heading, words):
    space = "urn:oasis:names:tc:opendocument:xmlns"
    content = (
        f'<o:document-content xmlns:o="{space}:office:1.0" xmlns:t="{space}:text:1.0"><o:body>'
        f'<o:text><t:h t:outline-level="1">{heading}</t:h><t:p>{words}</t:p></o:text>'
        "</o:body></o:document-content>"
    )
    return package({"mimetype": "application/vnd.oasis.opendocument.text", "content.xml": content})


def epub(heading, words):
    return package(
        {
            "mimetype": "application/epub+zip",
            "META-INF/container.xml": '<container xmlns="urn:oasis:names:tc:opendocument:xmlns:'
            'container"><rootfiles><rootfile full-path="book.opf"/></rootfiles></container>',
            "book.opf": f'<package xmlns="http://www.idpf.org/2007/opf"><metadata {_DC}>'
            f"<dc:title>{heading}</dc:title><dc:creator>The Shop</dc:creator></metadata><manifest>"
            '<item id="a" href="a.xhtml" media-type="application/xhtml+xml"/></manifest>'
            '<spine><itemref idref="a"/></spine></package>',
            "a.xhtml": f'<html xmlns="http://www.w3.org/1999/xhtml"><body><p>{words}</p></body>'
            "</html>",
        }
    )


def rtf(heading, words):
    return rf"{{\rtf1\ansi {{\pard\outlinelevel0 {heading}\par}}{{\pard {words}\par}}}}".encode()
