"""What acrawl raises. A page that fails is a record, never an exception."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from acrawl.base.wording import clipped


class InputError(ValueError):
    """Bad usage or input, found before any request. The message names the cause."""


class OptionError(InputError):
    """A bad value for one option. Each interface spells the option's name in its own way."""

    def __init__(self, option: str, problem: str, other: str | None = None) -> None:
        """`other` is a second option, whose name ends the sentence."""
        super().__init__(option, problem, other)
        self.option = option
        self.problem = problem
        self.other = other

    def spelled(self, name_of: Callable[[str], str]) -> str:
        ending = f" {name_of(self.other)}" if self.other else ""
        return f"{name_of(self.option)}: {self.problem}{ending}"

    def __str__(self) -> str:
        return self.spelled(str)


class LoginError(InputError):
    """The form of `login` could not be sent, or the site refused it."""


class OutputError(OSError):
    """The output could not be written."""


def describe_bug(error: BaseException) -> str:
    """An unexpected exception and the last place in acrawl that it passed, without local paths."""
    package = Path(__file__).parents[1]
    frames = traceback.extract_tb(error.__traceback__)
    frame = [frame for frame in frames if Path(frame.filename).is_relative_to(package)][-1]
    place = f"{Path(frame.filename).relative_to(package.parent).as_posix()}:{frame.lineno}"
    message = clipped(str(error).encode("utf-8", "replace").decode(), 200)
    return f"A bug in acrawl, at {place} in {frame.name}: {type(error).__name__}: {message}"


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into a line that says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"This needs the package {error.name}. Install it with: pip install 'acrawl[{extra}]'"
        ) from error
