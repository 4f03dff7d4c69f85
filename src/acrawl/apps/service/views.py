"""A job's sitemap, report and exports. They take time and memory, so a subprocess builds them."""

import asyncio
import os
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import IO, Any

import msgspec

from acrawl.base.errors import InputError, OutputError
from acrawl.storage.records import load

JSONL = "application/x-ndjson"
#: Each view's formats and their media types. The first is the default.
FORMATS = {
    "sitemap": {
        "json": "application/json",
        "tree": "text/plain",
        "flat": "application/json",
        "xml": "application/xml",
    },
    "report": {"html": "text/html", "json": "application/json"},
    "export": {
        "chunks": JSONL,
        "markdown": "application/zip",
        "csv": "text/csv",
        "parquet": "application/vnd.apache.parquet",
        "llms-txt": "text/plain",
        "llms-full": "text/plain",
        "jsonl": JSONL,
        "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    },
}
MAX_BUILDERS = 4
#: The exit statuses of a builder that has said what is wrong.
_REFUSED, _CANNOT_WRITE = 2, 3


class Views:
    def __init__(self, scratch: Path) -> None:
        self._scratch = scratch
        self._builders = asyncio.Semaphore(MAX_BUILDERS)

    async def build(self, view: str, crawl: Path, options: Mapping[str, Any]) -> IO[bytes]:
        """An open file with no name, so that a slow reader holds up no builder."""
        async with self._builders:
            file = tempfile.TemporaryFile(dir=self._scratch)  # noqa: SIM115
            try:
                await _run_builder(file, msgspec.json.encode([view, str(crawl), options]))
            except BaseException:
                file.close()
                raise
        file.seek(0)
        return file


async def _run_builder(output: IO[bytes], order: bytes) -> None:
    builder = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", __name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=output,
        stderr=asyncio.subprocess.PIPE,
        start_new_session=True,  # Ctrl-C is for the service alone
    )
    try:
        complaint = (await builder.communicate(order))[1].decode(errors="replace").strip()
    finally:
        if builder.returncode is None:
            builder.kill()
            await builder.wait()
    if builder.returncode == _REFUSED:
        raise InputError(complaint)
    if builder.returncode == _CANNOT_WRITE:
        raise OutputError(complaint)
    if builder.returncode:
        raise RuntimeError(f"The builder ended with status {builder.returncode}. {complaint}")


def _chunks(view: str, crawl: Path, format: Any) -> Iterable[bytes]:
    pages = load(crawl) if crawl.exists() else ()
    if view == "sitemap":
        from acrawl.sitemap import SiteMap

        return SiteMap.from_pages(pages, headings=format == "flat").chunks(format)
    from acrawl.analysis.report import build_report, render_html

    report = build_report(pages)
    return [render_html(report).encode() if format == "html" else msgspec.json.encode(report)]


def _export(crawl: Path, format: str, **options: Any) -> None:
    """Run `acrawl export`, so that the service has its checks and defaults too."""
    from acrawl.apps.cli.export import command

    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in options.items()
        if value is not False
    ]
    arguments = [str(crawl.absolute()), f"--to={format}", "--quiet", *flags]
    if format != "markdown":
        command.main(arguments, standalone_mode=False)
        return
    with tempfile.TemporaryDirectory(dir=crawl.parent) as folder:
        command.main([*arguments, f"--output={folder}"], standalone_mode=False)
        with zipfile.ZipFile(sys.stdout.buffer, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(Path(folder).rglob("*.md")):
                archive.write(file, file.relative_to(folder))


def _main(view: str, crawl: str, options: dict[str, Any]) -> None:
    if sys.platform != "win32":
        os.nice(5)
    try:
        if view == "export":
            _export(Path(crawl), **options)
        else:
            sys.stdout.buffer.writelines(_chunks(view, Path(crawl), **options))
        sys.stdout.flush()
    except (InputError, OSError) as error:
        folder = f"{Path(crawl).absolute().parent}{os.sep}"
        print(str(error).replace(folder, "").replace(crawl, "crawl.jsonl"), file=sys.stderr)
        # An export also refuses, with an OutputError of its own, to write what would do harm.
        is_own = isinstance(error, OutputError) and error.__cause__ is None
        # Python would flush stdout again at exit, and change the status.
        os._exit(_REFUSED if is_own or isinstance(error, InputError) else _CANNOT_WRITE)


if __name__ == "__main__":
    _main(*msgspec.json.decode(sys.stdin.buffer.read()))
