"""Which hosts are crawled together, and how many lines each group may write. No I/O.

A host is in one group for the life of a crawl. That alone keeps its rate limit and its lines exact.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Iterator, Mapping

import msgspec

from acrawl.base import urls
from acrawl.base.errors import InputError

#: A group's URLs are in one process's memory, and its part is read again when a worker dies.
SITES_PER_GROUP = 500


class Plan(msgspec.Struct, forbid_unknown_fields=True):
    #: Each group's hosts. Seeds that are no URLs count as the host "".
    groups: list[list[str]]
    #: Whether the parts may hold lines of their hosts' subdomains.
    subdomains: bool = False
    #: The whole crawl's limit, which no part remembers: each has only its share.
    max_pages: int | None = None


def by_host(seeds: Iterable[str]) -> dict[str, list[str]]:
    """The seeds as they were typed, once each."""
    hosts = defaultdict(list)
    for seed in dict.fromkeys(seeds):
        url = urls.seed_url(seed)
        hosts[urls.host_of(urls.without_login(url)) if url else ""].append(seed)
    return dict(hosts)


def owner(host: str, hosts: Container[str], subdomains: bool) -> str:
    """The shortest of `hosts` whose scope holds this one, or else itself."""
    labels = host.split(".") if subdomains else []
    parents = (".".join(labels[-count:]) for count in range(1, len(labels)))
    return next((parent for parent in parents if parent and parent in hosts), host)


def group_numbers(plan: Plan) -> dict[str, int]:
    return {host: number for number, group in enumerate(plan.groups) for host in group}


def extended(plan: Plan, hosts: Collection[str], subdomains: bool, slots: int) -> Plan:
    """The plan with a place for every host. `slots` is how many groups can run at once."""
    placed = group_numbers(plan)
    if missing := [host for host in placed if host not in hosts]:
        raise InputError(
            f"This is a crawl of {missing[0] or 'a seed that is no URL'}, which is not among the "
            "seeds. Resume with the seeds and options that it started with."
        )
    plan = Plan([list(group) for group in plan.groups], plan.subdomains or subdomains)
    new_sites = []
    for site in _sites(hosts, plan.subdomains):
        if (number := _home(site, placed)) is None:
            new_sites.append(site)
        else:
            plan.groups[number] += [host for host in site if host not in placed]
    plan.groups += _dealt(new_sites, slots)
    return plan


def _sites(hosts: Collection[str], subdomains: bool) -> Iterable[list[str]]:
    """The sets of hosts that can reach each other's pages."""
    sites = defaultdict(list)
    for host in hosts:
        sites[owner(host, hosts, subdomains)].append(host)
    return sites.values()


def _home(site: list[str], placed: Mapping[str, int]) -> int | None:
    homes = {placed[host]: host for host in site if host in placed}
    if len(homes) > 1:
        first, second, *_ = homes.values()
        raise InputError(
            f"{first} and {second} are in different part files, and --scope subdomains would "
            "join them. Resume with the seeds and the scope that the crawl started with."
        )
    return next(iter(homes), None)


def _dealt(sites: list[list[str]], slots: int) -> Iterator[list[str]]:
    """Dealt like cards: lists are often sorted by size. Each slot gets as many groups."""
    count = min(len(sites), slots * math.ceil(len(sites) / (slots * SITES_PER_GROUP)))
    return (list(itertools.chain(*sites[number::count])) for number in range(count))


def shares(total: int, weights: Mapping[int, int]) -> dict[int, int]:
    """Whole numbers in proportion to the weights, which add up to `total`."""
    whole = sum(weights.values())
    marks = [0, *(total * mark // whole for mark in itertools.accumulate(weights.values()))]
    spans = (end - start for start, end in itertools.pairwise(marks))
    return dict(zip(weights, spans, strict=True))
