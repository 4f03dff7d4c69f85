"""From a response to its line: the extraction processes and the stages after them."""
