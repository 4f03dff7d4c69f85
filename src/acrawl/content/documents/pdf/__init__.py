"""A PDF read back into headings, paragraphs, lists, code and tables."""
