"""A job's sitemap and report. They take time and memory, so another process builds them."""

import asyncio
import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import msgspec

from acrawl.base.errors import InputError
from acrawl.storage.records import load

#: Each view's formats and their media types. The first is the default.
FORMATS = {
    "sitemap": {
        "json": "application/json",
        "tree": "text/plain",
        "flat": "application/json",
        "xml": "application/xml",
    },
    "report": {"html": "text/html", "json": "application/json"},
}
MAX_BUILDERS = 4
_REFUSED = 2


class Views:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._builders = asyncio.Semaphore(MAX_BUILDERS)

    async def build(self, view: str, format: str, crawl: Path) -> IO[bytes]:
        """An open file with no name, so that a slow reader holds up no builder."""
        async with self._builders:
            file = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
            try:
                await _run_builder(file, view, format, str(crawl))
            except BaseException:
                file.close()
                raise
        file.seek(0)
        return file


async def _run_builder(output: IO[bytes], *arguments: str) -> None:
    builder = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__, *arguments),
        stdin=asyncio.subprocess.DEVNULL,
        stdout=output,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the service alone
    )
    try:
        complaint = (await builder.communicate())[1].decode(errors="replace").strip()
    finally:
        if builder.returncode is None:
            builder.kill()
            await builder.wait()
    if builder.returncode == _REFUSED:
        raise InputError(complaint)
    if builder.returncode:
        raise RuntimeError(f"The builder ended with status {builder.returncode}. {complaint}")


def _chunks(view: str, format: Any, crawl: Path) -> Iterable[bytes]:
    pages = load(crawl) if crawl.exists() else ()
    if view == "sitemap":
        from acrawl.sitemap import SiteMap

        return SiteMap.from_pages(pages, headings=format == "flat").chunks(format)
    from acrawl.analysis.report import build_report, render_html

    report = build_report(pages)
    return [render_html(report).encode() if format == "html" else msgspec.json.encode(report)]


def _main(view: str, format: str, crawl: str) -> None:
    if sys.platform != "win32":
        os.nice(5)
    try:
        sys.stdout.buffer.writelines(_chunks(view, format, Path(crawl)))
    except InputError as error:
        print(str(error).replace(crawl, "crawl.jsonl"), file=sys.stderr)
        sys.exit(_REFUSED)


if __name__ == "__main__":
    _main(*sys.argv[1:])
