"""Serves the site beside this file on loopback, crawls it, and shows what came of it."""

import functools
import os
import shlex
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

SITE = Path(__file__).parent / "site"
RESULTS = Path("build/demo")


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *message):
        pass


@contextmanager
def serving(folder):
    handler = functools.partial(QuietHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def acrawl(arguments):
    print(f"\n$ acrawl {arguments}", flush=True)
    command = [sys.executable, "-m", "acrawl", *shlex.split(arguments)]
    subprocess.run(command, check=True, env=os.environ | {"no_proxy": "127.0.0.1"})


def main():
    RESULTS.mkdir(parents=True, exist_ok=True)
    crawl, report = (RESULTS / "crawl.jsonl").as_posix(), (RESULTS / "report.html").as_posix()
    with serving(SITE) as url:
        acrawl(f"run {url} --extract markdown,design,business -o {crawl} --overwrite")
        acrawl(f"sitemap {crawl} --format tree")
        acrawl(f"fetch {url}guides/brewing.html")
        acrawl(f"report {url} --exclude '/account/*' -o {report} --overwrite")
    print(f"\nThe records are in {crawl}. Open {report} in a browser.")


if __name__ == "__main__":
    main()
