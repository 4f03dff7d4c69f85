"""What stands between the frontier and a request: limits, duplicates, robots.txt, dead origins."""

from functools import partial

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.tasks import Tasks
from acrawl.frontier.frontier import Frontier
from acrawl.net.messages import PageRequest, Response, SiteSession
from acrawl.scheduling import robots
from acrawl.scheduling.errands import Errands
from acrawl.scheduling.robots import RobotsCache, Rules
from acrawl.scheduling.scheduler import HostState, Scheduler

_NO_RULES = Rules(Response())


def duplicate(url: str, status: int) -> Response:
    return Response(status, skipped="duplicate", detail=f"Another line holds the answer of {url}")


def may_fall_back(visit: PageRequest, response: Response) -> bool:
    return bool(visit.fallbacks) and response.unreachable and not response.untrusted


class Gate:
    def __init__(
        self,
        config: Config,
        frontier: Frontier,
        scheduler: Scheduler,
        errands: Errands,
        cache: RobotsCache,
        tasks: Tasks,
    ) -> None:
        self._config = config
        self._frontier = frontier
        self._scheduler = scheduler
        self._errands = errands
        self._cache = cache
        self._tasks = tasks
        # Calls of one client share rules only where they would read the same ones.
        self._reader = (
            config.token,
            config.allow_private,
            config.insecure,
            config.ca_file,
            config.proxy,
        )

    def next_visit(self, lane: HostState) -> PageRequest | None:
        """The visit now in `lane.next`, with its response if it needs no request."""
        frontier = self._frontier
        while visit := lane.next or frontier.pop(lane.host):
            lane.next = visit
            if (
                frontier.is_limited
                and not visit.reserved
                and (limit := frontier.lacks_room(lane.host))
            ):
                self._drop(lane, visit, limit)
            elif (rules := self._rules(lane, visit)) is None:
                return None
            elif (refusal := self._refusal(lane, visit, rules)) and may_fall_back(visit, refusal):
                frontier.fall_back(visit)
            elif refusal is robots.FORBIDDEN and frontier.is_limited and not visit.reserved:
                self._drop(lane, visit, "robots")
            else:
                if not visit.reserved:
                    visit.reserved = True
                    frontier.reserve(lane.host)
                visit.response = refusal
                return visit
        return None

    def _drop(self, lane: HostState, visit: PageRequest, reason: str) -> None:
        lane.next = None
        self._frontier.drop(visit, reason)

    def _refusal(self, lane: HostState, visit: PageRequest, rules: Rules) -> Response | None:
        if status := self._frontier.answered.get(visit.target):
            return duplicate(visit.target, status)
        return rules.refusal(visit.target) or self.closure(lane)

    def closure(self, lane: HostState) -> Response | None:
        if seconds := lane.pace.closed_for:
            detail = f"Not requested: the host's Retry-After asks for {seconds:,.0f} s more."
            return Response(error="http", detail=detail)
        return None

    def _rules(self, lane: HostState, visit: PageRequest) -> Rules | None:
        """None while they are being read: one request for robots.txt gates its origin."""
        origin = urls.origin_of(visit.target)
        if origin in lane.origins:
            return lane.origins[origin]
        if not self._config.robots:
            lane.origins[origin] = _NO_RULES
        elif rules := self._cache.known((origin, self._reader)):
            self._adopt(lane, origin, rules)
        else:
            lane.origins[origin] = None
            self._tasks.start(self._read_for(lane, origin, visit))
        return lane.origins[origin]

    async def _read_for(self, lane: HostState, origin: str, visit: PageRequest) -> None:
        # With another spelling to try, a refused connection is not worth retrying.
        rules = await self.read_rules(origin, visit.site, hasty=bool(visit.fallbacks))
        self._adopt(lane, origin, rules)
        self._scheduler.wake(lane.host)

    def _adopt(self, lane: HostState, origin: str, rules: Rules) -> None:
        delay = rules.delay()
        if delay > self._config.max_wait:
            detail = f"robots.txt asks for {delay:,.0f} s between requests, more than --max-wait."
            rules = Rules.refusing(Response(skipped="robots", detail=detail))
        elif delay:
            lane.pace.obey_delay(delay)
        lane.origins[origin] = rules

    def give_up(self, url: str, response: Response) -> None:
        """The origin is dead: what is left of it gets this error without a request."""
        if lane := self._scheduler.lanes.get(urls.host_of(url)):
            lane.origins[urls.origin_of(url)] = Rules(response)

    async def read_rules(self, origin: str, site: SiteSession, hasty: bool = False) -> Rules:
        get = partial(self._errands.get, origin + "/robots.txt", site, robots.MAX_SIZE, hasty=hasty)
        return await self._cache.read((origin, self._reader), self._config.token, get)

    async def allows(self, url: str, site: SiteSession) -> bool:
        """Whether robots.txt lets an errand go to this URL."""
        if not self._config.robots:
            return True
        rules = await self.read_rules(urls.origin_of(url), site)
        return rules.refusal(url) is None
