"""Benchmarks of acrawl. `python -m benchmarks` races it against other crawlers."""
