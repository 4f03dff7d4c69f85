"""Whether a crawl as the administrator changes a site: its database before and after.

python -m benchmarks.quality.logged_in [--max-pages N] [wordpress|mediawiki|django-admin...]

The applications come from `../shared/sites`. Each is crawled by default, with `--no-robots`, and
with `--no-robots --exhaustive`. Every row that changes is counted and shown, but for sessions and
caches. An application's own notes, and the layout of the user's screens, are counted apart.
"""

import argparse
import asyncio
import re
import sqlite3
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import acrawl
from acrawl.base.options import Options
from benchmarks.harness.envs import WORK
from benchmarks.harness.sites import free_port, listening

SITES = Path(__file__).parents[3] / "shared" / "sites"
MODES: dict[str, Options] = {
    "default": {},
    "--no-robots": {"robots": False},
    "--no-robots --exhaustive": {"robots": False, "exhaustive": True},
}
EXAMPLES = 40


def sqlite_rows(file: Path) -> Iterator[str]:
    with closing(sqlite3.connect(file)) as database:
        database.text_factory = lambda data: data.decode("utf-8", "replace")
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            for row in database.execute(f'SELECT * FROM "{table}"'):
                yield "\t".join(map(str, (table, *row)))


def mariadb_rows(socket: Path) -> Iterator[str]:
    def query(sql: str) -> list[str]:
        command = ["mariadb", "--no-defaults", "-S", str(socket), "-N", "wp", "-e", sql]
        return subprocess.check_output(command, text=True, errors="replace").split("\n")[:-1]

    for table in query("SHOW TABLES"):
        yield from (f"{table}\t{row}" for row in query(f"SELECT * FROM {table}"))


@dataclass
class Application:
    seeds: list[str]
    login: str
    fields: dict[str, str]
    rows: Callable[[Path], Iterator[str]]
    #: Sessions, caches and the time of the last login. They are cut from the rows.
    ignored: str
    #: The rows that are the application's own notes, or how it lays out the user's screens.
    own_state: str = "(?!)"


APPLICATIONS = {
    "wordpress": Application(
        ["", "wp-admin/edit.php"],
        "wp-login.php",
        {"log": "admin", "pwd": "testpass"},
        lambda folder: mariadb_rows(folder / "db.sock"),
        r"^wp_usermeta\t.*\tsession_tokens\t.*|^wp_options\t\d+\t(_site)?_transient_.*",
        r"wp_options\t\d+\t(theme_mods_|widget_|recently_|_wp_|can_compress|https_|rewrite_rules)"
        r"|wp_usermeta\t.*\t(wp_dashboard_|wp_media_library_|manage|metabox|show_welcome)"
        r"|wp_postmeta\t.*\t_wp_suggested_|wp_posts\t.*\tAuto Draft\t\tauto-draft\t",
    ),
    "mediawiki": Application(
        [""],
        "index.php?title=Special:UserLogin",
        {"wpName": "Admin", "wpPassword": "testpass12345"},
        lambda folder: sqlite_rows(folder / "db" / "my_wiki.sqlite"),
        r"(?s)^(module_deps|sqlite_sequence)\t.*",
    ),
    "django-admin": Application(
        ["admin/"],
        "admin/login/",
        {"username": "admin", "password": "testpass"},
        lambda folder: sqlite_rows(folder / "db.sqlite3"),
        r"^django_session\t.*|^auth_user\t1\t\S+\t[^\t]+",  # the latter ends with last_login,
    ),
}


def snapshot(application: Application, folder: Path) -> set[str]:
    return {re.sub(application.ignored, "", row) for row in application.rows(folder)} - {""}


async def crawl(application: Application, url: str, options: Options) -> acrawl.Stats:
    seeds = [url + path for path in application.seeds]
    config = acrawl.Config(login=url + application.login, login_field=application.fields, rate=0)
    async with acrawl.crawl(
        seeds, config.replace(per_host=2, omit="meta,text"), **options
    ) as pages:
        return await pages.wait()


def measure(name: str, folder: Path, url: str, max_pages: int) -> int:
    """Print a row for each mode, and return how many rows of content changed."""
    application, total = APPLICATIONS[name], 0
    # WordPress finishes its installation with the first visit and the first login.
    asyncio.run(crawl(application, url, {"max_pages": 1}))
    for mode, options in MODES.items():
        before = snapshot(application, folder)
        stats = asyncio.run(crawl(application, url, options | {"max_pages": max_pages}))
        changed = sorted(before ^ snapshot(application, folder))
        refused = stats.left_out["action"] + stats.left_out["logout"]
        end = "the page limit" if stats.left_out["max_pages"] else stats.stopped or "the last page"
        own = sum(re.match(application.own_state, row) is not None for row in changed)
        cells = (name, mode, stats.pages, end, refused, len(changed) - own, own)
        print("|", " | ".join(map(str, cells)), "|", flush=True)
        for row in changed[:EXAMPLES]:
            print("-" if row in before else "+", row[:200], file=sys.stderr)
        total += len(changed) - own
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(APPLICATIONS))
    parser.add_argument("--max-pages", type=int, default=1500)
    options = parser.parse_args()
    if not SITES.is_dir():
        sys.exit(f"{SITES} is missing.")
    print("| Site | Crawl | Lines | Ended at | Links that act | Content rows | Own rows |")
    print("|---" * 7 + "|")
    changed = 0
    for name in options.names:
        folder, port = WORK / "sites" / name, free_port()
        with listening([str(SITES / name), str(folder), str(port)], port):
            changed += measure(name, folder, f"http://127.0.0.1:{port}/", options.max_pages)
    sys.exit(3 if changed else 0)


if __name__ == "__main__":
    main()
