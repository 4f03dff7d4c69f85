"""A parsed page, and what is read straight off its tree. Pure."""
