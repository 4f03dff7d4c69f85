"""Command-line options made from `Config`."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click
from click.core import ParameterSource

from acrawl.base.config import FIELDS, OPTIONS, Config
from acrawl.base.errors import OptionError

if TYPE_CHECKING:
    from acrawl.apps.cli.config_file import ConfigFile

_PATHS = ("FILE", "DIR")
#: A flag for one of these sets the config file's word on the other aside.
_OPPOSITES = {"resume": "overwrite", "overwrite": "resume"}


def flag_of(name: str) -> str:
    """How the command spells an option."""
    flag = OPTIONS[name].flag if name in OPTIONS else None
    return flag.split()[-1] if flag else "--" + name.replace("_", "-")


def is_typed(name: str) -> bool:
    """Whether the running command's line has this option."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE


def is_given(name: str) -> bool:
    """Whether the running command's line or its config file has this option."""
    source = click.get_current_context().get_parameter_source(name)
    return source in (ParameterSource.COMMANDLINE, ParameterSource.DEFAULT_MAP)


class CrawlCommand(click.Command):
    """A subcommand that takes `Config`'s options, and gets them as one `config` argument.

    `without` names the options and groups that it does not take; `defaults` those whose default
    differs. With `common`, `--help` shows only those options, and `--help-all` the rest too.
    """

    def __init__(
        self,
        *args: Any,
        without: Collection[str] = (),
        defaults: Mapping[str, Any] | None = None,
        common: Collection[str] = (),
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.defaults = dict(defaults or {})
        self._common = common
        self.shared = [
            name
            for name, option in OPTIONS.items()
            if option.flag != "" and not {name, option.group} & set(without)
        ]
        #: Its own options by their keys in a config file, where `output` is always the crawl's.
        self.own = {
            key: param
            for param in self.params
            if isinstance(param, click.Option)
            and (key := param.opts[-1].lstrip("-").replace("-", "_")) not in OPTIONS
        }
        self.params.append(
            click.Option(
                ["--config", "config_file"],
                type=Path,
                metavar="FILE",
                is_eager=True,
                callback=self._read_file,
                help="Take the seeds and options from this TOML file. Flags overrule it.",
            )
        )
        self.params += [
            _option(name, self.defaults.get(name, FIELDS[name].default)) for name in self.shared
        ]
        if common:
            how: dict[str, Any] = {"is_flag": True, "is_eager": True, "expose_value": False}
            self.params.append(
                click.Option(["--help-all"], callback=_help_all, help="Show every option.", **how)
            )

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for word, following in zip(args, [*args[1:], ""], strict=False):
            if word.startswith("--cookies=") or (word == "--cookies" and _holds_cookies(following)):
                raise click.UsageError("--cookies takes no value. Give a file with --cookie-file.")
        return super().parse_args(ctx, args)

    def _read_file(self, ctx: click.Context, _: object, path: Path | None) -> "ConfigFile | None":
        """One file serves all commands: each takes the keys that it has a use for."""
        if path is None:
            return None
        from acrawl.apps.cli.config_file import ConfigFile

        file = ConfigFile(path)
        file.check_keys(_config_keys(ctx))
        # Called only where the command line has no value, so an unused secret need not be set.
        ctx.default_map = {
            param.name or "": partial(_own_value, ctx, file, key, param)
            for key, param in self.own.items()
            if key in file.keys
        }
        for param in self.params:
            if isinstance(param, click.Argument) and "seeds" in file.keys:
                ctx.default_map[param.name or ""] = partial(_arguments, file, param)
        return file

    def invoke(self, ctx: click.Context) -> Any:
        file: ConfigFile | None = ctx.params.pop("config_file")
        values = {name: ctx.params.pop(name) for name in self.shared}
        typed = {name: value for name, value in values.items() if is_typed(name)}
        filed = self._filed(ctx, file, typed) if file else {}
        try:
            ctx.params["config"] = _config(self.defaults | filed | typed)
            return super().invoke(ctx)
        except BrokenPipeError:
            return 0
        except OptionError as error:
            if file and error.option in filed:
                raise file.error(error.option, str(error).partition(": ")[2]) from None
            raise

    def _filed(
        self, ctx: click.Context, file: "ConfigFile", typed: Mapping[str, Any]
    ) -> dict[str, Any]:
        """The file's crawl options, less those that flags overrule."""
        overruled = {*typed, *(_OPPOSITES.get(name) for name in typed if typed[name])}
        names = [name for name in file.keys if name in self.shared and name not in overruled]
        for name in names:
            ctx.set_parameter_source(name, ParameterSource.DEFAULT_MAP)
        return {name: file.value(name, OPTIONS[name].metavar in _PATHS) for name in names}

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        groups = defaultdict(list)
        is_brief = bool(self._common) and "help_all" not in ctx.meta
        for param in self.get_params(ctx):
            if is_brief and param.name not in (*self._common, "help", "help_all"):
                continue
            if isinstance(param, click.Option) and (row := param.get_help_record(ctx)):
                name = param.name or ""
                if name in self.shared and self.defaults.get(name, FIELDS[name].default) is False:
                    row = (param.opts[0], row[1])  # its --no- form only undoes a config file's word
                groups[
                    OPTIONS[name].group if name in self.shared and not is_brief else "Options"
                ].append(row)
        for group, rows in groups.items():
            with formatter.section(group):
                formatter.write_dl(rows)


def _config(given: dict[str, Any]) -> Config:
    if "handlers" in given:
        from acrawl.pipeline.handlers import load_handlers

        given["handlers"] = load_handlers(str(given["handlers"]))
    return Config(**given)


def _config_keys(ctx: click.Context) -> set[str]:
    """The keys that a config file may have, for any command."""
    keys = {"seeds", *(name for name, option in OPTIONS.items() if option.flag != "")}
    group = ctx.find_root().command
    assert isinstance(group, click.Group)
    for name in group.list_commands(ctx):
        if isinstance(command := group.get_command(ctx, name), CrawlCommand):
            keys.update(command.own)
    return keys


def _own_value(ctx: click.Context, file: "ConfigFile", key: str, param: click.Option) -> Any:
    value = file.value(key, param.metavar in _PATHS)
    # As they would be typed, which is what click's types expect.
    words = [str(word) for word in (value if isinstance(value, list) else [value])]
    if len(words) != 1 and not param.multiple:
        raise file.error(key, "expected one value")
    try:
        return param.type_cast_value(ctx, words if param.multiple else words[0])
    except click.BadParameter as error:
        raise file.error(key, error.message) from None


def _arguments(file: "ConfigFile", param: click.Argument) -> list[str] | str:
    seeds = file.seeds()
    if param.nargs == 1 and len(seeds) != 1:
        raise file.error("seeds", "this command takes one URL. Give it after the command")
    return seeds[0] if param.nargs == 1 else seeds


def _holds_cookies(name: str) -> bool:
    from acrawl.inputs.cookie_file import is_cookie_file

    with suppress(OSError):
        if Path(name).is_file():
            with open(name, encoding="utf-8-sig", errors="replace") as file:
                return is_cookie_file(file.read(4096))
    return False


def _help_all(ctx: click.Context, _: object, is_wanted: bool) -> None:
    if is_wanted and not ctx.resilient_parsing:
        ctx.meta["help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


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
        flags = [f"{flags[0]}/--no-{flags[0][2:]}"]
    elif get_origin(field.type) is Literal:
        how["type"] = click.Choice(get_args(field.type), case_sensitive=False)
    else:
        how.update(metavar=option.metavar, multiple=field.default == () or name == "headers")
    return click.Option([*flags, name], **how)
