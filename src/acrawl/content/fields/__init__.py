"""Typed items from a page, by the rules of `--fields`."""
