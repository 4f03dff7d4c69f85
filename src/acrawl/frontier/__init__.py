"""Which URLs get a line, and in what order. No I/O."""
