"""Running extraction on other cores."""
