"""`acrawl serve`: crawls as jobs behind an HTTP API, and a web page for them."""
