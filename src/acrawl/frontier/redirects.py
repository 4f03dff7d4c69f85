"""Whether a page's redirect is followed."""

from msgspec.structs import replace

from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.frontier.admission import REASONS, Admission
from acrawl.net.messages import PageRequest, Response


def refusal(
    request: PageRequest, response: Response, config: Config, admission: Admission
) -> Response | None:
    """The response with the reason why its redirect is not followed, or None to follow it."""
    target = response.location(request.target)
    if target is None:
        detail = f"The server answered {response.status} with no valid Location."
        return replace(response, error="protocol", detail=detail)
    if not _may_go_to(request, target, config):
        detail = f"It redirects to another host: {target}"
        return replace(response, skipped="offsite_redirect", detail=detail)
    if not config.max_redirects:
        return replace(response, skipped="redirect", detail=f"It redirects to {target}")
    route = response.route_after(request.route) if config.renders else ""
    if reason := _why_left_out(request, target + route, admission):
        detail = f"It redirects to a URL that is left out: {REASONS[reason]}."
        return replace(response, skipped="excluded", detail=detail)
    if len(request.redirects) > config.max_redirects:
        if request.anonymous and not request.cookies and "Set-Cookie" in response.headers:
            return replace(response, error="bot_wall", detail="It insists on a cookie.")
        detail = f"It redirects more than {config.max_redirects} times."
        return replace(response, error="redirect_loop", detail=detail)
    return None


def _may_go_to(request: PageRequest, target: str, config: Config) -> bool:
    if not target.startswith(urls.WEB_SCHEMES):
        return False
    if request.provenance.source == "check" and config.check_links:
        return True
    host = urls.host_of(target)
    return host == request.host or request.provenance.seed.scope.admits_host(host)


def _why_left_out(request: PageRequest, target: str, admission: Admission) -> str | None:
    if request.provenance.source in ("seed", "check"):
        return admission.forbids(target)
    return admission.refuses(target, urls.host_of(target), request.provenance.seed.scope)
