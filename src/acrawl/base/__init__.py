"""What every other package builds on: options, the record, URL rules, counts, errors and files."""
