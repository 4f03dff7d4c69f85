"""One crawl on a Dask cluster: groups of hosts, each an ordinary crawl into its own part file."""

from acrawl.base.errors import needs_extra

with needs_extra("cluster"):
    import distributed  # noqa: F401

from acrawl.apps.cluster.job import ClusterCrawl

__all__ = ["ClusterCrawl"]
