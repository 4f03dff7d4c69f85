"""Build one application with seeded pages and serve it: `build.py NAME PAGES DIR PORT`.

It runs with the shared site scripts on its path, whose helpers it uses, and writes `truth.json` as
they do. WordPress, MediaWiki and the listing are those scripts themselves, at another size.
"""

import http.server
import itertools
import os
import re
import sqlite3
import subprocess
import sys
from pathlib import Path

import common
from common import Text, begin, run, serve, serve_php, truth, unpack, venv, write

NAME, PAGES = sys.argv.pop(1), int(sys.argv.pop(1))


class LongText(Text):
    """Has names for any number of pages."""

    def name(self):
        self.unused = self.unused or [a + b for a, b in itertools.pairwise(self.vocabulary[10:])]
        return super().name()


def shared_site():
    common.Text = LongText
    source = (Path(common.__file__).parent / NAME).read_text()
    source = re.sub(r"\b20[01]\b", lambda number: str(int(number[0]) - 200 + PAGES), source)
    exec(source.replace("number // 24", "number // 24 % 28"), {"__name__": "__main__"})


def dokuwiki():
    """A wiki in ten namespaces, with three revisions of each page."""
    _, port = begin()
    common.apt("php-cli", "php-xml", "php-mbstring")
    root = unpack("dokuwiki", "php-geshi", "libphp-simplepie")
    www, data, conf = (root / path / "dokuwiki" for path in ("usr/share", "var/lib", "etc"))
    (www / "inc/preload.php").write_text(
        f"<?php define('DOKU_CONF', '{conf}/'); set_include_path('{root}/usr/share/php');"
    )
    for name in ("plugins", "tpl"):
        (www / "lib" / name).unlink()
        (data / "lib" / name).rename(www / "lib" / name)
    for script in (www / "vendor/composer").glob("*.php"):
        script.write_text(script.read_text().replace("'/usr/share/", f"'{root}/usr/share/"))
    write(www / "vendor/phpseclib/phpseclib/phpseclib/bootstrap.php", "")
    settings = {"savedir": data / "data", "useacl": 0, "updatecheck": 0, "indexdelay": 0}
    write(
        conf / "local.php",
        "<?php" + "".join(f" $conf['{k}'] = '{v}';" for k, v in settings.items()),
    )
    text = LongText("dokuwiki")
    spaces = [text.name() for _ in range(10)]
    names = [f"{spaces[number % 10]}:{text.name()}" for number in range(PAGES)]
    write(data / "data/pages/start.txt", "".join(f"  * [[{name}]]\n" for name in names[:10]))
    for number, name in enumerate(names, 1):
        links = "".join(f"  * [[{n}]]\n" for n in (names[number % PAGES], *text.sample(names, 2)))
        path, log = name.replace(":", "/"), ""
        for age, body in zip((2, 1, 0), text.revisions(number), strict=True):
            when = 1_700_000_000 + number - age * 86_400
            file = data / "data" / (f"attic/{path}.{when}.txt" if age else f"pages/{path}.txt")
            write(file, "\n\n".join([f"====== {name} ======", *body, links]))
            os.utime(file, (when, when))
            log += f"{when}\t127.0.0.1\tE\t{name}\t\t{text.sentence()}\t\t0\n"
        write(data / f"data/meta/{path}.changes", log)
    truth("/doku.php?id=start", PAGES, [r"[?&](do|rev|idx|ns)=", r"/(feed\.php|lib/)"])
    serve_php(port, www)


def datasette():
    """A table with facets, sort orders and exports. Only a row's own page has all of its text."""
    _, port = begin()
    text = LongText("datasette")
    kinds = [[text.name() for _ in range(count)] for count in (4, 8, 15)]
    with sqlite3.connect("shop.db") as database:
        database.execute(
            "create table pumps (id integer primary key, name, kind, maker, town, year, notes)"
        )
        for number in range(1, PAGES + 1):
            row = (text.title(), *map(text.choice, kinds), 2000 + number % 12)
            notes = "\n".join(text.page(number))
            database.execute(
                "insert into pumps values (?, ?, ?, ?, ?, ?, ?)", (number, *row, notes)
            )
    truth("/", PAGES, [r"\?", r"\.(json|csv)", r"/-/"])
    program = venv("datasette", "datasette<1") / "datasette"
    serve(
        program, "shop.db", "-h", "127.0.0.1", "-p", port, "--setting", "truncate_cells_html", 100
    )


def cgit():
    """A repository in which each file was committed three times. Crawlers may follow its links."""
    folder, port = begin()
    program = unpack("cgit", "liblua5.1-0") / "usr/lib/cgit/cgit.cgi"
    _commit_files()
    write(
        "cgitrc",
        f"robots=index, follow\nvirtual-root=/\nrepo.url=notes\nrepo.path={folder}/notes\n",
    )
    truth("/notes/", PAGES, [r"\?", r"/(commit|diff|log|plain|patch|blame|snapshot|refs|atom)/"])
    libraries = next((folder / "root/usr/lib").glob("*-linux-gnu"))
    _serve_cgi([program], port, CGIT_CONFIG=folder / "cgitrc", LD_LIBRARY_PATH=libraries)


def gitweb():
    """The same repository, with everything in the query. Its `nofollow` is taken out."""
    folder, port = begin()
    common.apt("git", "libcgi-pm-perl")
    _commit_files()
    source = Path("/usr/share/gitweb/gitweb.cgi").read_text()
    write("gitweb.cgi", source.replace("index, nofollow", "index, follow"))
    write("gitweb.conf", f"$projectroot = '{folder}'; $projects_list = $projectroot;")
    junk = [r"[?;]a=(?!(blob|tree|summary)(;|$))", r"hb=[0-9a-f]{40}", r"[?;]o="]
    truth("/?p=notes", PAGES, junk)
    _serve_cgi(
        ["/usr/bin/perl", "gitweb.cgi"],
        port,
        GITWEB_CONFIG=folder / "gitweb.conf",
        HTTP_HOST=f"127.0.0.1:{port}",
        SCRIPT_NAME="/",
    )


def klaus():
    """The same repository, with the branch or the commit in the path."""
    _, port = begin()
    _commit_files()
    truth(
        "/notes/", PAGES, [r"\?", r"/[0-9a-f]{40}\b", r"/(commit|raw|blame|tarball)/|/tree/.*txt"]
    )
    serve(venv("klaus", "klaus<4") / "klaus", "--host", "127.0.0.1", "--port", port, "notes")


def _commit_files():
    text, stream = LongText("git"), b""
    folders = [text.name() for _ in range(10)]
    files = {f"{folders[n % 10]}/{text.name()}.txt": text.revisions(n) for n in range(1, PAGES + 1)}
    for number, (edit, path) in enumerate(itertools.product(range(3), files)):
        message, body = text.sentence(), "\n\n".join(files[path][edit]) + "\n"
        stream += (
            "commit refs/heads/master\n"
            f"committer A <a@example.invalid> {1_700_000_000 + 600 * number} +0000\n"
            f"data {len(message)}\n{message}\nM 644 inline {path}\ndata {len(body)}\n{body}\n"
        ).encode()
    run("git", "init", "--bare", "--initial-branch=master", "notes")
    subprocess.run(["git", "-C", "notes", "fast-import", "--quiet"], input=stream, check=True)


def _serve_cgi(command, port, **variables):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            request = {"REQUEST_METHOD": "GET", "PATH_INFO": path, "QUERY_STRING": query}
            env = {name: str(value) for name, value in (variables | request).items()}
            output = subprocess.run(command, env=env, capture_output=True).stdout
            head, body = re.split(rb"\r?\n\r?\n", output, maxsplit=1)
            headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
            self.send_response(int(headers.pop("Status", "200").split()[0]))
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    http.server.ThreadingHTTPServer.request_queue_size = 128
    http.server.ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()


BUILDERS = {build.__name__: build for build in (dokuwiki, datasette, cgit, gitweb, klaus)}
BUILDERS.get(NAME, shared_site)()
