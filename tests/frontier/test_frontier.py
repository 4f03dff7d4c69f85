"""The frontier alone, with pages finishing in any order."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st
from running import distances, within

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.page import FetchInfo
from acrawl.base.stats import Stats
from acrawl.frontier.admission import Admission
from acrawl.frontier.frontier import Frontier
from acrawl.frontier.known_urls import Outlinks

HOSTS = ("site.test", "a.site.test", "b.site.test")
URLS = [f"https://{host}/{n}" for n in range(5) for host in HOSTS]
ONE_SITE = ({"allow_host": HOSTS}, {"scope": "subdomains"})

graphs = st.fixed_dictionaries(dict.fromkeys(URLS, st.lists(st.sampled_from(URLS), max_size=3)))
seed_lists = st.lists(st.sampled_from(URLS[::3]), min_size=1, max_size=3)
orders = st.randoms(use_true_random=True)


class Run:
    """Takes all that the frontier offers, as many workers would."""

    def __init__(self, edges, seeds, old=(), **options):
        config, stats = Config(**options), Stats()
        self.left_out = stats.left_out
        self.frontier = frontier = Frontier(config, Admission(config), id, stats)
        self.edges, self.lines, self.taken = edges, list(old), []
        self.hosts = {urls.host_of(url) for url in edges}
        for seed in seeds:
            frontier.add_seed(seed)
        restored = {url: frontier.staged_seed(url) for url in seeds}
        for info in old:
            frontier.restore(info, restored[info.seed], Outlinks(edges[info.url]), b"{}")
        list(frontier.start())
        self.take()

    def take(self):
        for host in sorted(self.hosts):
            self.frontier.open(host)
            self.taken += iter(lambda host=host: self.frontier.take(host), None)

    def finish(self, request):
        self.taken.remove(request)
        url, found = request.url, request.provenance
        self.lines.append(FetchInfo(url, url, status=200, seed=found.seed.url, depth=found.depth))
        self.frontier.finish(request, self.lines[-1], Outlinks(self.edges[url]), b"{}")
        self.take()

    def go(self, order, steps=None):
        while self.taken and len(self.lines) != steps:
            self.finish(order.choice(self.taken))
        return self

    @property
    def depths(self):
        assert len({info.url for info in self.lines}) == len(self.lines)
        return {info.url: info.depth for info in self.lines}


@given(graphs, seed_lists, orders, st.sampled_from(ONE_SITE))
def test_every_reachable_url_is_handed_out_once(edges, seeds, order, scope):
    run = Run(edges, seeds, **scope).go(order)
    assert run.depths.keys() == distances(edges, *seeds).keys()
    assert len(run.frontier) == 0
    assert all(map(run.frontier.has_run_out, HOSTS))


@given(graphs, seed_lists, orders, st.sampled_from(ONE_SITE), st.integers(0, 5))
def test_depths_under_a_limit_are_the_shortest(edges, seeds, order, scope, depth):
    run = Run(edges, seeds, max_depth=depth, **scope).go(order)
    assert run.depths == within(edges, depth, *seeds)
    too_deep = within(edges, depth + 1, *seeds).keys() - run.depths.keys()
    assert +run.left_out == +Counter(max_depth=len(too_deep))


@given(graphs, seed_lists, orders)
def test_each_url_off_the_host_is_counted_once(edges, seeds, order):
    run = Run(edges, seeds).go(order)
    linked = {url for page in run.depths for url in edges[page]}
    assert {urls.host_of(url) for url in run.depths} == {"site.test"}
    assert run.left_out["offsite"] == len(linked - run.depths.keys())


@given(graphs, seed_lists, orders, st.integers(0, 8), st.integers(0, 3), st.integers(0, 3))
def test_stopping_anywhere_and_raising_the_limit_loses_nothing(
    edges, seeds, order, steps, depth, more
):
    first = Run(edges, seeds, max_depth=depth, allow_host=HOSTS).go(order, steps)
    second = Run(edges, seeds, first.lines, max_depth=depth + more, allow_host=HOSTS).go(order)
    assert second.depths == within(edges, depth + more, *seeds)


@given(graphs, seed_lists, orders, st.sampled_from(ONE_SITE), st.integers(1, 4), st.integers(0, 9))
def test_hosts_that_do_not_wait_for_each_other_reach_the_same_urls(
    edges, seeds, order, scope, depth, steps
):
    run = Run(edges, seeds, max_depth=depth, **scope)
    while run.taken:
        run.go(order, len(run.lines) + 1)
        run.frontier.release_waiting_hosts()
        run.take()
    resumed = Run(edges, seeds, run.lines[:steps], max_depth=depth, **scope).go(order)
    assert run.depths.keys() == resumed.depths.keys() == within(edges, depth, *seeds).keys()


def test_a_late_seed_is_still_the_shortest_path_after_the_limit_is_raised():
    early, late, middle, last = URLS[::3][:4]
    edges = {early: [middle], late: [last], middle: [last], last: []}
    first = Run(edges, [early, late], max_depth=1)
    while ready := [request for request in first.taken if request.url != late]:
        first.finish(ready[0])
    second = Run(edges, [early, late], first.lines, max_depth=2)
    while second.taken:
        second.finish(second.taken[0])
    assert second.depths[last] == 1


def test_sites_under_one_public_suffix_do_not_wait_for_each_others_levels():
    slow, fast = "https://slow.co.uk/", "https://fast.co.uk/"
    edges = {slow: [], fast: ["https://shop.fast.co.uk/"], "https://shop.fast.co.uk/": []}
    run = Run(edges, [slow, fast], scope="subdomains", max_depth=3)
    run.finish(next(request for request in run.taken if request.url == fast))
    assert {request.url for request in run.taken} == {slow, "https://shop.fast.co.uk/"}
