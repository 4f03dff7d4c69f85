"""Firecrawl's v2 API, as a translation onto the service's own fetches and jobs."""
