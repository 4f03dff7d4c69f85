"""Command-line options made from `Config`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click
from click.core import ParameterSource

from acrawl.base.config import FIELDS, OPTIONS, Config


def flag_of(name: str) -> str:
    """How the command spells an option."""
    flag = OPTIONS[name].flag if name in OPTIONS else None
    return flag.split()[-1] if flag else "--" + name.replace("_", "-")


def is_given(name: str) -> bool:
    """Whether the running command's line has this option."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


class CrawlCommand(click.Command):
    """A subcommand that takes `Config`'s options, and gets them as one `config` argument.

    `without` names the options and groups that it does not take; `defaults` those whose default
    differs.
    """

    def __init__(
        self,
        *args: Any,
        without: Collection[str] = (),
        defaults: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.defaults = dict(defaults or {})
        self.shared = [
            name
            for name, option in OPTIONS.items()
            if option.flag != "" and not {name, option.group} & set(without)
        ]
        self.params += [
            _option(name, self.defaults.get(name, FIELDS[name].default)) for name in self.shared
        ]

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for word, following in zip(args, [*args[1:], ""], strict=False):
            if word.startswith("--cookies=") or (word == "--cookies" and _holds_cookies(following)):
                raise click.UsageError("--cookies takes no value. Give a file with --cookie-file.")
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        given = dict(self.defaults)
        for name in self.shared:
            value = ctx.params.pop(name)
            if ctx.get_parameter_source(name) is ParameterSource.COMMANDLINE:
                given[name] = value
        if "handlers" in given:
            from acrawl.pipeline.handlers import load_handlers

            given["handlers"] = load_handlers(given["handlers"])
        ctx.params["config"] = Config(**given)
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            return 0

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = defaultdict(list)
        for param in self.get_params(ctx):
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                name = param.name or ""
                groups[OPTIONS[name].group if name in self.shared else "Options"].append(row)
        for group, rows in groups.items():
            with formatter.section(group):
                formatter.write_dl(rows)


def _holds_cookies(name: str) -> bool:
    from acrawl.inputs.cookie_file import is_cookie_file

    with suppress(OSError):
        if Path(name).is_file():
            with open(name, encoding="utf-8-sig", errors="replace") as file:
                return is_cookie_file(file.read(4096))
    return False


def shown_default(name: str, default: Any) -> str:
    """A default as a user would type it; empty where there is none."""
    if isinstance(default, bool):
        return "on" if default else ""
    if name in ("max_size", "max_file_size"):
        return f"{default / 2**20:g}MiB"
    if isinstance(default, float):
        return f"{default:g}"
    return "" if default in (None, ()) else str(default)


def _option(name: str, default: Any) -> click.Option:
    option, field = OPTIONS[name], FIELDS[name]
    flags = (option.flag or flag_of(name)).split()
    shown = shown_default(name, default)
    how: dict[str, Any] = {"help": option.help + (f"  [default: {shown}]" if shown else "")}
    if field.type in (bool, bool | None):
        how["is_flag"] = True
        if default or field.default is not False:
            flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
    elif get_origin(field.type) is Literal:
        how["type"] = click.Choice(get_args(field.type), case_sensitive=False)
    else:
        how.update(metavar=option.metavar, multiple=field.default == () or name == "headers")
    return click.Option([*flags, name], **how)
