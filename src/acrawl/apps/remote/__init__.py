"""Options that arrive as JSON from a stranger, through the service or MCP."""

from acrawl.apps.remote.forms import SEEDS, URL, Field, Form, in_json_terms
from acrawl.apps.remote.policy import Policy

__all__ = ["SEEDS", "URL", "Field", "Form", "Policy", "in_json_terms"]
