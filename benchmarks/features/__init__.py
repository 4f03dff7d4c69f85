"""The time and memory of single features."""
