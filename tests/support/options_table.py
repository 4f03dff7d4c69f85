"""What is made from `Config`: the tables of docs/options.md, and the options' keyword types.

`make docs` runs this to rewrite both.
"""

import ast
import itertools
import re
from pathlib import Path

from acrawl.apps.cli.options import flag_of, shown_default
from acrawl.base.config import FIELDS, OPTIONS

PAGE = Path(__file__).parents[2] / "docs" / "options.md"
SOURCE = Path(__file__).parents[2] / "src" / "acrawl" / "base"
TYPES = SOURCE / "options.py"
TYPES_START = "class Options(TypedDict, total=False):\n"
ALIASES = {
    "Count": "int",
    "Positive": "int",
    "Rate": "float",
    "Seconds": "float",
    "Handler": "Callable[..., Any]",
}
MARK = "<!-- Made by `make docs` from here on. -->\n"


def row(name):
    option, default = OPTIONS[name], FIELDS[name].default
    flag = flag_of(name).replace("--", "--no-") if default is True else flag_of(name)
    typed = f"{flag} {option.metavar}" if option.metavar else flag
    meaning = option.help.replace("*", r"\*").replace("|", r"\|")
    remote = "yes" if option.remote else ""
    typed = "" if option.flag == "" else f"`{typed}`"
    return f"| {typed} | `{name}` | {shown_default(name, default)} | {meaning} | {remote} |\n"


def tables():
    head = "| Command | Library | Default | Meaning | Remote |\n|---|---|---|---|---|\n"
    groups = itertools.groupby(OPTIONS, lambda name: OPTIONS[name].group)
    return "".join(f"\n## {group}\n\n{head}{''.join(map(row, names))}" for group, names in groups)


def page():
    return PAGE.read_text().partition(MARK)[0] + MARK + tables()


def given_type(field, functions):
    """What a user may give for a field of `Config`, as source text."""
    held = ast.unparse(field.annotation)
    parse = next((ast.unparse(k.value) for k in field.value.keywords if k.arg == "parse"), None)
    if parse is None:
        return re.sub(r"Annotated\[(\w+), .*?\)\]", r"\1", held)
    given = (
        "str | PathLike[str]"
        if parse == "Path"
        else ast.unparse(functions[parse].args.args[0].annotation)
    )
    return given + " | None" * held.endswith("| None")


def types():
    tree = ast.parse((SOURCE / "config.py").read_text())
    named = {node.name: node for node in tree.body if hasattr(node, "name")}
    fields = [node for node in named["Config"].body if isinstance(node, ast.AnnAssign)]
    rows = "".join(f"    {field.target.id}: {given_type(field, named)}\n" for field in fields)
    rows = re.sub(r"\w+", lambda word: ALIASES.get(word[0], word[0]), rows).replace("'", '"')
    return TYPES.read_text().partition(TYPES_START)[0] + TYPES_START + rows


if __name__ == "__main__":
    TYPES.write_text(types())
    PAGE.write_text(page())
