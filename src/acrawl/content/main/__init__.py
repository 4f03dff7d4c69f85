"""A page's main content, its author and its date."""
