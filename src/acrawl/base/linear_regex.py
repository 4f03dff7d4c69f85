"""A stranger's regular expression, compiled by RE2, whose time is linear in the text."""

from typing import Any


def linear_regex(pattern: str, captures: bool) -> Any:
    """Raises `ValueError`. RE2 comes with the extras of the service and MCP."""
    import re2

    options = re2.Options()
    options.log_errors, options.never_capture, options.max_mem = False, not captures, 2**19
    try:
        return re2.compile(pattern, options)
    except re2.error as error:
        cause = error.args[0].decode(errors="replace")
        raise ValueError(f"{pattern!r} is not valid RE2: {cause}") from None
