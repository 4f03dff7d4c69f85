"""A user's type checker knows the options."""

import re

from mypy import api

PROGRAM = """
import re
from pathlib import Path
import acrawl

async def main(client: acrawl.Client) -> None:
    config = acrawl.Config(output="x.jsonl", max_size="1MiB", extract="markdown", rate=5)
    acrawl.crawl("url", config, max_pages=5, exclude=["/a", re.compile("b")], since=Path("old"))
    await acrawl.fetch("url", deadline=5, headers={"A": "b"}, render="auto")
    await acrawl.read([], handlers={"/*": print}, processes="auto")
    path: Path | None = config.replace(timeout=3).output
    acrawl.crawl("url", max_pagez=5)  # wrong
    acrawl.crawl("url", max_pages="many")  # wrong
    acrawl.Config(scope="world")  # wrong
    acrawl.Client(rait=1)  # wrong
    await client.fetch("url", robots="no")  # wrong
"""


def test_wrong_names_and_types_fail_and_right_ones_pass():
    report, _, _ = api.run(["--config-file=", "--follow-imports=silent", "-c", PROGRAM])
    wrong = {n for n, line in enumerate(PROGRAM.split("\n"), 1) if line.endswith("# wrong")}
    assert {int(n) for n in re.findall(r"^<string>:(\d+): error", report, re.M)} == wrong, report
