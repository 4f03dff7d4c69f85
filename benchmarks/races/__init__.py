"""Whole crawls, side by side with other crawlers."""
