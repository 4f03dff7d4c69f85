"""What the benchmarks share: servers, sites, peers' environments and measuring a process."""
