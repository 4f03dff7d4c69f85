"""PDF and Office files, converted to plain HTML so that the rest is done as for any page."""
