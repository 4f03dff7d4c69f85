"""What `acrawl check` does around the crawl: its seeds, the findings and the exit status."""

import dataclasses
import itertools
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from acrawl.analysis import link_report
from acrawl.analysis.link_report import Link, LinkReport
from acrawl.apps.cli.checks import CHECK_FAILED
from acrawl.apps.cli.options import is_given
from acrawl.apps.cli.progress import watching
from acrawl.apps.cli.terminal import printable, run_async, say
from acrawl.base import urls
from acrawl.base.config import Config
from acrawl.base.errors import InputError
from acrawl.base.files import check_free, writing
from acrawl.base.wording import counted
from acrawl.client import Crawl
from acrawl.frontier.admission import Admission
from acrawl.inputs.delimited import is_address
from acrawl.net.credentials import Credentials
from acrawl.net.folder import Folder
from acrawl.net.messages import Request, Response
from acrawl.net.proxies import Proxies
from acrawl.sitemap import SiteMap

#: Stdout names so many of the pages that hold a link. The files name them all.
SHOWN_PAGES = 10


class LinkCheck:
    def __init__(
        self, sites: Sequence[str], base_url: str | None, offline: bool, config: Config
    ) -> None:
        paths = [Path(site) for site in dict.fromkeys(sites) if os.path.isdir(site)]
        self._urls = [_url(site) for site in sites if not os.path.isdir(site)]
        self._folders = list(map(Folder, paths, _base_urls(len(paths), base_url)))
        if self._folders and config.render != "never":
            raise InputError("--render works only with a URL. Serve the folder, and name that.")
        self._shows_paths = base_url is None
        self._offline = offline
        self._config = config.replace(
            omit="meta,text",
            check_assets=True,
            check_links=not offline,
            # A page of one site that only another links to is still read.
            allow_host=[*config.allow_host, *(self._urls if config.scope != "path" else ())],
        )
        # Sites mark as nofollow the links that act for a user who is logged in.
        if self._has_credentials() and not is_given("follow_nofollow"):
            self._config = self._config.replace(follow_nofollow=False)

    def _has_credentials(self) -> bool:
        credentials = Credentials(self._config, Proxies())
        for url in filter(None, map(urls.seed_url, self._urls)):
            credentials.add_seed(url)
        return credentials.has_credentials

    def run(self, outputs: Sequence[Path], quiet: bool) -> int:
        for path in outputs:
            if path.suffix.lower() not in link_report.FORMATS:
                raise InputError(f"Cannot tell what to write to {path}. Use .json, .csv or .xml.")
            check_free(path, self._config.overwrite)
        site = run_async(self._crawl(quiet))
        report = link_report.link_report(site, cache(self._name_of))
        for path in dict.fromkeys(outputs):
            with writing(path, self._config.overwrite) as file:
                file.write(link_report.FORMATS[path.suffix.lower()](report))
        # A reader that has had enough, as `head` has, must not turn a failure into a pass.
        with suppress(BrokenPipeError), writing(None) as stdout:
            stdout.writelines(f"{printable(line)}\n".encode() for line in _lines(report))
        if not quiet:
            say(self._summary(site, report))
        if report.not_checked:
            say(f"The check is not complete. {report.not_checked}")
        return CHECK_FAILED if report.findings else 0 if report.complete else 1

    async def _crawl(self, quiet: bool) -> SiteMap:
        site = SiteMap(headings=False)
        seeds = [*self._urls, *self._folder_pages()]
        stand_in = self._stand_in if self._folders or self._offline else None
        crawl = Crawl(seeds, self._crawl_config(), None, stand_in=stand_in)
        async with crawl, watching(crawl, quiet):
            async for page in crawl:
                site.add(page)
        site.add_facts(dataclasses.replace(crawl.facts, offline=self._offline))
        return site

    def _folder_pages(self) -> Iterator[str]:
        admission = Admission(self._config)
        for folder in self._folders:
            if not (pages := list(folder.page_urls())):
                raise InputError(f"{folder.path} holds no HTML file. Has the site been built?")
            scope = urls.Scope(folder.base_url, "host", frozenset())
            yield from (url for url in pages if not admission.refuses(url, scope.host, scope))

    def _crawl_config(self) -> Config:
        """What is beside a folder on its host is not its site, and is treated as another host."""
        config = self._config
        if not self._folders:
            return config
        is_included = urls.matcher(config.include or ["*"])
        return config.replace(
            include=lambda url: bool(is_included(url)) and not self._is_beside_a_folder(url),
            exclude=[*config.exclude, *[self._is_beside_a_folder] * self._offline],
            sitemap_xml=config.sitemap_xml and bool(self._urls),
        )

    def _is_beside_a_folder(self, url: str) -> bool:
        return any(folder.is_beside(url) for folder in self._folders)

    def _stand_in(self, request: Request) -> Response | None:
        """Answer for the folders and, offline, for what robots.txt names on other hosts."""
        for folder in self._folders:
            if response := folder.respond(request, self._config.max_size):
                return response
        if self._offline and not any(
            s.scope.admits_host(request.host) for s in request.site.seeds.values()
        ):
            return Response(error="blocked_address", detail="It is on another host (--offline).")
        return None

    def _name_of(self, url: str) -> str:
        if self._shows_paths:
            for folder in self._folders:
                if url.startswith(folder.base_url):
                    return folder.path_of(url)
        return url

    def _summary(self, site: SiteMap, report: LinkReport) -> str:
        summary = (
            f"Checked {counted(report.checked, 'URL')} on {counted(len(site.pages), 'page')}: "
            f"{len(report.findings):,} broken, {len(report.unverified):,} unverified."
        )
        if left := len(site.unanswered_links | site.unanswered_assets):
            summary += (
                f" {counted(left, 'other URL')} went unchecked{' (--offline)' * self._offline}."
            )
        return summary


def _url(site: str) -> str:
    if os.path.isfile(site):
        raise InputError(f"{site} is a file. Name the folder of the site, or its URL.")
    if "://" not in site and not is_address(site):
        raise InputError(f"There is no folder {site!r}.")
    if not urls.seed_url(site):
        raise InputError(f"{urls.redacted(site)} is not an http or https URL.")
    return site


def _base_urls(count: int, base_url: str | None) -> list[str]:
    if base_url is None:
        # No link can mean a name under .invalid, and no DNS server knows one.
        return [f"https://folder-{number}.invalid/" for number in range(1, count + 1)]
    if count != 1:
        raise InputError("--base-url works only with one folder.")
    url = urls.normalize(base_url)
    if url is None or "?" in url:
        raise InputError("--base-url is the folder's address, such as https://example.com/docs/.")
    return [urls.without_login(url).removesuffix("/") + "/"]


def _lines(report: LinkReport) -> Iterator[str]:
    for status, links in (("unverified", report.unverified), ("broken", report.findings)):
        for link in links:
            yield from _link_lines(status, link)


def _link_lines(status: str, link: Link) -> Iterator[str]:
    yield f"{status}  {' '.join(link.url.splitlines())}  {link.problem}"
    for place in itertools.islice(link_report.places(link), SHOWN_PAGES):
        yield f"    {place}"
    if (more := len(link.pages) - SHOWN_PAGES) > 0:
        yield f"    and {counted(more, 'more page')}; -o FILE lists them all"
