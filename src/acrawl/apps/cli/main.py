"""The entry point: finds the subcommand, and turns what went wrong into an exit status."""

import importlib
import os
import sys

import click

from acrawl.base.errors import InputError, LoginError, OptionError, OutputError
from acrawl.base.version import __version__

#: Each has a module here, whose `command` imports the library only when it runs.
COMMANDS = ("run", "fetch", "read", "sitemap", "check", "report", "export", "serve", "mcp")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"acrawl.apps.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not args[0].startswith("-") and not ctx.resilient_parsing:
            ctx.fail(f"Start with a command: {', '.join(COMMANDS)}. To crawl: acrawl run URL")
        return super().resolve_command(ctx, args)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="acrawl")
def acrawl() -> None:
    """A fast, polite web crawler.

    \b
    acrawl run https://example.com -o crawl.jsonl
    acrawl report crawl.jsonl -o report.html
    """


def _run() -> tuple[int, str | None]:
    try:
        return acrawl.main(prog_name="acrawl", standalone_mode=False) or 0, None
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        return 2, None
    except click.ClickException as error:
        return error.exit_code, " ".join(error.format_message().split())
    except OptionError as error:
        from acrawl.apps.cli.options import flag_of

        return 2, error.spelled(flag_of)
    except InputError as error:
        return 1 if isinstance(error, LoginError) else 2, str(error)
    except OutputError as error:
        # Half-written files fail again as they are closed, and each would print a traceback.
        sys.unraisablehook = lambda _: None
        return 1, str(error)
    except (click.Abort, KeyboardInterrupt):
        return 130, None


def main() -> None:
    status, message = _run()
    if message:
        from acrawl.apps.cli.terminal import say

        say(f"acrawl: {message}")
    try:
        sys.stdout.flush()
    except OSError:
        # The reader has gone. Python would flush again at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
