"""Pure functions from a parsed page to text, main content, Markdown and sections."""
