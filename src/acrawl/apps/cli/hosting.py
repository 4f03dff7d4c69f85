"""What `serve` and `mcp` share: the options that an operator may give, and what they mean."""

from __future__ import annotations

from typing import TYPE_CHECKING

from acrawl.apps.cli.options import is_given
from acrawl.base.config import OPTIONS, Config

if TYPE_CHECKING:
    from acrawl.apps.remote import Policy

#: What belongs to one crawl, or would let one stranger's request see another's.
NOT_FOR_OPERATORS = (
    *("Output", "Recrawl", "handlers", "cookie_file", "login", "login_field", "prompt", "schema"),
    *("include", "allow_host", "check_links", "check_assets", "reseed", "wait", "wait_for"),
)


def operator_policy(config: Config, *limits: str) -> Policy:
    """The options that the operator gave are limits, and so are those in `limits`."""
    from acrawl.apps.remote import Policy

    return Policy(config, [*filter(is_given, OPTIONS), *limits])
