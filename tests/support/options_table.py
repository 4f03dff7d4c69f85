"""The tables of docs/options.md, made from `Config`. `make docs` runs this to rewrite them."""

import itertools
from pathlib import Path

from acrawl.apps.cli.options import flag_of, shown_default
from acrawl.base.config import FIELDS, OPTIONS

PAGE = Path(__file__).parents[2] / "docs" / "options.md"
MARK = "<!-- Made by `make docs` from here on. -->\n"


def row(name):
    option, default = OPTIONS[name], FIELDS[name].default
    flag = flag_of(name).replace("--", "--no-") if default is True else flag_of(name)
    typed = f"{flag} {option.metavar}" if option.metavar else flag
    meaning = option.help.replace("*", r"\*").replace("|", r"\|")
    remote = "yes" if option.remote else ""
    return f"| `{typed}` | `{name}` | {shown_default(name, default)} | {meaning} | {remote} |\n"


def tables():
    head = "| Command | Library | Default | Meaning | Remote |\n|---|---|---|---|---|\n"
    groups = itertools.groupby(OPTIONS, lambda name: OPTIONS[name].group)
    return "".join(f"\n## {group}\n\n{head}{''.join(map(row, names))}" for group, names in groups)


def page():
    return PAGE.read_text().partition(MARK)[0] + MARK + tables()


if __name__ == "__main__":
    PAGE.write_text(page())
