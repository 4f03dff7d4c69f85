"""Pure functions from a body to the fields of its line."""
