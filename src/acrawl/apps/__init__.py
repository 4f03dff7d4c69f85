"""Shells over the library: the command, the service, MCP, the cluster and tables."""
