"""Asking an OpenAI-compatible model about pages."""

from acrawl.llm.model import Model
from acrawl.llm.protocol import ModelError

__all__ = ["Model", "ModelError"]
