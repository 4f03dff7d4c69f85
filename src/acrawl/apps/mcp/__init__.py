"""The MCP server: a thin shell over the library."""
