"""Our Markdown against the source from which a site generator or a CMS built the page.

Each file in `sources/` lists one program's features: a source and, in GitHub Markdown, what it
means. The program builds one page of them all. A feature is kept if our Markdown of its section
renders to the same HTML as its meaning does. What stands before and after them counts as two more.

    python -m benchmarks.quality.generators [PROGRAM ...]

It needs npm and Debian's `hugo`; MediaWiki and WordPress come from `../shared/sites`. A page is
built again only when its source changes.
"""

import os
import re
import subprocess
import sys
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import urljoin
from urllib.request import urlopen

from markdown_it import MarkdownIt

import acrawl
from benchmarks.harness.envs import WORK, node_env, python_env
from benchmarks.harness.sites import free_port, listening

SOURCES = Path(__file__).parent / "sources"
SITES = Path(__file__).parents[3] / "shared" / "sites"
URL = "https://pumps.test/"
#: The heading of a last section, which has only what the program puts after the features.
LAST = "The end"

Source = dict[str, Any]


def run(folder: Path, *command: str | Path) -> None:
    quiet = {"NO_UPDATE_NOTIFIER": "1", "NO_MKDOCS_2_WARNING": "1"}
    subprocess.run(command, cwd=folder, env=os.environ | quiet, stdout=sys.stderr, check=True)


def mkdocs(folder: Path) -> str:
    python = python_env("mkdocs", "mkdocs==1.6.1", "mkdocs-material==9.8.3")
    run(folder, python, "-m", "mkdocs", "build", "--quiet")
    return (folder / "site/index.html").read_text()


def sphinx(folder: Path) -> str:
    python = python_env("sphinx", "sphinx==8.2.3", "sphinx-design==0.6.1")
    run(folder, python, "-m", "sphinx", "--quiet", ".", "site")
    return (folder / "site/index.html").read_text()


def docusaurus(folder: Path) -> str:
    packages = "@docusaurus/core@3.9.2", "@docusaurus/preset-classic@3.9.2", "react@19"
    modules = node_env(
        "docusaurus",
        *packages,
        "react-dom@19",
        "webpack@5.102.1",
        "remark-math@6",
        "rehype-katex@7",
    )
    if not (link := folder / "node_modules").exists():
        link.symlink_to(modules)
    run(folder, modules / ".bin/docusaurus", "build", "--no-minify")
    return (folder / "build/index.html").read_text()


def hugo(folder: Path) -> str:
    run(folder, "hugo", "--quiet")
    return (folder / "public/index.html").read_text()


def mediawiki(folder: Path) -> str:
    www = folder / "site/root/usr/share/mediawiki"
    with application("mediawiki", folder) as origin:
        with (www / "LocalSettings.php").open("a") as settings:
            for name in ("Cite", "Poem", "SyntaxHighlight_GeSHi"):
                print(
                    f"wfLoadExtension('{name}', '{www}/extensions-core/{name}/extension.json');",
                    file=settings,
                )
        page = (folder / "page.txt").rename(folder / "Pump manual.txt")
        run(www, "env", f"MW_INSTALL_PATH={www}", "php", "maintenance/importTextFiles.php", page)
        return download(origin, "/index.php/Pump_manual")


def wordpress(folder: Path) -> str:
    publish = """require 'site/root/usr/share/wordpress/wp-load.php'; kses_remove_filters();
        wp_insert_post(['post_title' => 'Pump manual', 'post_status' => 'publish',
            'post_date' => '2024-01-01', 'post_content' => file_get_contents('page.txt')]);"""
    with application("wordpress", folder) as origin:
        run(folder, "php", "-r", publish)
        return download(origin, "/2024/01/pump-manual/")


@contextmanager
def application(name: str, folder: Path) -> Iterator[str]:
    port = free_port()
    with listening([str(SITES / name), str(folder / "site"), str(port)], port):
        yield f"http://127.0.0.1:{port}"


def download(origin: str, path: str) -> str:
    with urlopen(origin + path) as response:
        return str(response.read().decode())


PROGRAMS = {
    each.__name__: each for each in (mkdocs, sphinx, docusaurus, hugo, mediawiki, wordpress)
}


def read_source(name: str) -> Source:
    source = tomllib.loads((SOURCES / f"{name}.toml").read_text())
    if "include" in source:
        source["features"] = read_source(source["include"])["features"] | source["features"]
    return source


def built_page(name: str, source: Source) -> str:
    texts = {title: feature["source"] for title, feature in source["features"].items()}
    parts = [f"{source['heading'].format(title)}\n\n{text}" for title, text in texts.items()]
    page = "\n\n".join([source["title"], *parts, source["heading"].format(LAST), "That is all.\n"])
    files = source.get("files", {}) | {source["page"]: page}
    folder = WORK / "generators" / name
    stamp, built = folder / "built.txt", folder / "built.html"
    if not stamp.exists() or stamp.read_text() != repr(files):
        for path, text in files.items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_text(text)
        built.write_text(PROGRAMS[name](folder))
        stamp.write_text(repr(files))
    return built.read_text()


def meanings(source: Source) -> dict[str, str]:
    features = {key: each.get("means", each["source"]) for key, each in source["features"].items()}
    first, last = source.get("begins", "# Pump manual"), "That is all.\n\n" + source.get("ends", "")
    return {"The start": first, **features, LAST: last}


def sections(markdown: str, titles: list[str]) -> dict[str, str]:
    names = "|".join(map(re.escape, titles))
    first, *rest = re.split(rf"(?m)^## ({names})$", markdown)
    return {"The start": first, **dict(zip(rest[::2], rest[1::2], strict=True))}


def rendered(markdown: str) -> str:
    """As HTML, less what means nothing: the name of a fragment, and how loose a list is."""
    # A parser that knows no TeX would hide a backslash that was added to it.
    markdown = re.sub(r"(\$\$?)[^\s\d$][^$\n]*\1", lambda tex: f"`{tex[0]}`", markdown)
    html = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(markdown)
    html = re.sub(r'href="([^"#]*)(#?)[^"]*"', lambda a: urljoin(URL, a[1]) + a[2], html)
    return re.sub(r"\s*(</?(?:li|ul|ol|pre)\b[^>]*>)\s*", r"\1", re.sub("</?p>", "\n", html))


def main(*names: str) -> None:
    rows = ["| Program | Features | Kept | Not kept |", "| --- | --- | --- | --- |"]
    for name in names or PROGRAMS:
        if name in ("mediawiki", "wordpress") and not SITES.is_dir():
            print(f"Skipping {name}: {SITES} is absent.", file=sys.stderr)
            continue
        source = read_source(name)
        wanted = meanings(source)
        page = acrawl.parse(built_page(name, source), URL, extract="markdown")
        found = sections(page.markdown or "", list(wanted))
        lost = [key for key in wanted if rendered(found.get(key, "")) != rendered(wanted[key])]
        for key in lost:
            print(f"{name}, {key}:\n{found.get(key, '').strip()}\n", file=sys.stderr)
        rows.append(f"| {name} | {len(wanted)} | {len(wanted) - len(lost)} | {', '.join(lost)} |")
    print("\n".join(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
