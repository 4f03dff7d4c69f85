"""From a response to a line in the crawl file, and back again on resume."""
