"""The `acrawl` command: one file per subcommand, each a thin shell over the library."""
