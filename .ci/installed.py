"""Uses an installed acrawl: the main job, and what the extra named in the argument adds."""

import importlib
import subprocess
import sys
import tempfile
from pathlib import Path

import acrawl

CHECKOUT = Path(__file__).parents[1]
sys.path.append(str(CHECKOUT / "examples"))

from demo import SITE, serving  # noqa: E402

MANUAL = Path("/usr/share/doc/maint-guide/maint-guide.en.pdf")
COMMANDS = {
    "report": "report {url} --rate 0 -q -o report.html",
    "tables": "export crawl.jsonl --to parquet -o crawl.parquet",
    "documents": "fetch {manual} --documents -o manual.md",
    "render": "fetch {url} --render always -o page.md",
    "cluster": "run {url} --dask local --rate 0 -q -o parts",
}
MODULES = {
    "llm": "jsonschema",
    "service": "acrawl.apps.service.server",
    "mcp": "acrawl.apps.mcp.server",
}


def main(extra):
    assert CHECKOUT not in Path(acrawl.__file__).parents
    with (
        serving(SITE) as url,
        serving(MANUAL.parent) as manuals,
        tempfile.TemporaryDirectory() as folder,
    ):

        def run(arguments, **how):
            words = arguments.format(url=url, manual=manuals + MANUAL.name).split()
            command = [Path(sys.executable).with_name("acrawl"), *words]
            return subprocess.run(command, cwd=folder, **how)

        run("run {url} --rate 0 --processes 2 --extract markdown -q -o crawl.jsonl", check=True)
        assert sum(page.ok for page in acrawl.load(Path(folder, "crawl.jsonl"))) > 5
        if extra in COMMANDS:
            run(COMMANDS[extra], check=True)
        elif extra:
            importlib.import_module(MODULES[extra])
        else:
            for name, arguments in COMMANDS.items():
                refusal = run(arguments, capture_output=True, text=True)
                assert refusal.returncode == 2, refusal
                assert f"acrawl[{name}]" in refusal.stderr, refusal


main(sys.argv[1])
