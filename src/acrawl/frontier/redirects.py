"""Whether a page's redirect is followed."""

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.frontier.admission import REASONS, Admission
from acrawl.net.messages import PageRequest, Response


def judge(
    visit: PageRequest, response: Response, target: str | None, config: Config, admission: Admission
) -> bool:
    """True to follow it. Otherwise the response says why not."""
    if target is None:
        response.error = "protocol"
        response.detail = f"The server answered {response.status} with no valid Location."
    elif not _stays(visit, target):
        response.skipped = "offsite_redirect"
        response.detail = f"It redirects to another host: {target}"
    elif not config.max_redirects:
        response.skipped, response.detail = "redirect", f"It redirects to {target}"
    elif reason := _refusal(visit, target, admission):
        response.skipped = "excluded"
        response.detail = f"It redirects to a URL that is left out: {REASONS[reason]}."
    elif len(visit.redirects) > config.max_redirects:
        response.error = "redirect_loop"
        response.detail = f"It redirects more than {config.max_redirects} times."
    return response.error is None and response.skipped is None


def _stays(visit: PageRequest, target: str) -> bool:
    if not target.startswith(urls.WEB_SCHEMES):
        return False
    host = urls.host_of(target)
    return host == visit.host or visit.referrer.seed.scope.admits_host(host)


def _refusal(visit: PageRequest, target: str, admission: Admission) -> str | None:
    if visit.referrer.source in ("seed", "check"):
        return admission.forbids(target)
    return admission.refuses(target, urls.host_of(target), visit.referrer.seed.scope)
