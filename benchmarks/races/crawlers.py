"""The contestants: how each is installed and started, and which pages it reports."""

import os
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import msgspec

from benchmarks.harness.envs import node_env, python_env
from benchmarks.harness.measure import Usage, measure

SCRIPTS = Path(__file__).parent / "peers"
ACRAWL = Path(sys.executable).with_name("acrawl")
VERSIONS = {"spider-rs": "0.0.157", "Scrapy": "2.20.0", "Crawlee": "1.11.0"}
PYTHON_PINS = ("parsel==1.12.1", "lxml==6.2.1", "uvloop==0.24.0")
# spider-rs keeps this many requests in flight to a site (on two cores), and has no setting for it.
SPIDER_RS_CONCURRENCY = 30


@dataclass(frozen=True)
class Job:
    """What every crawler is asked to do."""

    seeds: list[str]
    #: None leaves it to acrawl. A peer needs a number.
    workers: int | None
    per_host: int
    rate: float = 0
    timeout: float = 30
    #: The only authority to trust.
    ca_file: str | None = None


@dataclass(frozen=True)
class Launch:
    command: list[str | Path]
    env: dict[str, str]


@dataclass(frozen=True)
class Crawler:
    name: str
    launch: Callable[[Job, Path], Launch]  # given the job and the output file

    def with_workers(self, workers: int) -> "Crawler":
        def launch(job: Job, output: Path) -> Launch:
            return self.launch(replace(job, workers=workers), output)

        return Crawler(f"{self.name}, {workers:,} at once", launch)


class Line(msgspec.Struct):
    url: str
    status: int | None = None
    content_type: str | None = None
    final_url: str | None = None
    lost: bool = False

    @property
    def is_page(self) -> bool:
        return self.status == 200 and "html" in (self.content_type or "")


@dataclass(frozen=True)
class Outcome:
    usage: Usage
    pages: set[str]  # HTML, with status 200
    lost: set[str]  # visited, but the crawler dropped the result


def crawl(crawler: Crawler, job: Job, limit: float) -> Outcome:
    """Run a crawler once, for at most `limit` seconds."""
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "pages.jsonl")
        output.parent.joinpath("seeds.txt").write_text("\n".join(job.seeds))
        launch = crawler.launch(job, output)
        if job.ca_file:
            launch.env.update(SSL_CERT_FILE=job.ca_file, SSL_CERT_DIR=folder)
        usage = run(launch, output.parent, limit)
        lines = _lines(output) if output.exists() else []
    pages = {line.final_url or line.url for line in lines if line.is_page}
    return Outcome(usage, pages, {line.url for line in lines if line.lost})


def run(launch: Launch, folder: Path, limit: float) -> Usage:
    env = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    return measure(launch.command, limit=limit, env=env | launch.env, cwd=folder)


def _lines(output: Path) -> list[Line]:
    decode = msgspec.json.Decoder(Line).decode
    with output.open("rb", buffering=2**20) as lines:
        # A crawler that was stopped may leave half a line.
        return [decode(line) for line in lines if line.endswith(b"\n")]


def acrawl_launcher(*options: str) -> Callable[[Job, Path], Launch]:
    def launch(job: Job, output: Path) -> Launch:
        pace = f"--rate {job.rate} --per-host {job.per_host} --workers {job.workers or 'auto'}"
        # No peer reads sitemaps.
        flags = f"{pace} --timeout {job.timeout} --no-sitemap-xml -q".split()
        return Launch([ACRAWL, "run", *flags, *options, "-o", output, "seeds.txt"], {})

    return launch


def _job_file(job: Job, output: Path) -> Path:
    path = output.with_name("job.json")
    path.write_bytes(msgspec.json.encode(asdict(job) | {"output": str(output)}))
    return path


def _spider_rs(job: Job, output: Path) -> Launch:
    # Its native part is an optional dependency, which npm picks for the platform.
    modules = node_env("spider-rs", f"@spider-rs/spider-rs@{VERSIONS['spider-rs']}")
    env = {"NODE_PATH": str(modules)}
    return Launch(["node", SCRIPTS / "spider_rs.js", _job_file(job, output)], env)


def launch_scrapy(job: Job, output: Path, script: str = "with_scrapy.py") -> Launch:
    python = python_env("scrapy", f"scrapy=={VERSIONS['Scrapy']}", *PYTHON_PINS)
    return Launch([python, SCRIPTS / script, _job_file(job, output)], {})


def _crawlee(job: Job, output: Path) -> Launch:
    python = python_env("crawlee", f"crawlee[parsel]=={VERSIONS['Crawlee']}", *PYTHON_PINS)
    return Launch([python, SCRIPTS / "with_crawlee.py", _job_file(job, output)], {})


LINKS_ONLY = Crawler("acrawl, links only", acrawl_launcher("--omit", "meta,text"))
DEFAULT = Crawler("acrawl", acrawl_launcher())
SPIDER_RS = Crawler("spider-rs", _spider_rs)
SCRAPY = Crawler("Scrapy", launch_scrapy)
CRAWLEE = Crawler("Crawlee", _crawlee)
CRAWLERS = {
    "links": LINKS_ONLY,
    "default": DEFAULT,
    "spider-rs": SPIDER_RS,
    "crawlee": CRAWLEE,
    "scrapy": SCRAPY,
}
PYTHON_PEERS = (CRAWLEE, SCRAPY)
PEERS = (SPIDER_RS, *PYTHON_PEERS)
