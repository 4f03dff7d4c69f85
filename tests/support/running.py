"""Running real crawls from tests, in this process and as the command."""

import asyncio
import os
import socket
import sys
from collections import deque
from contextlib import asynccontextmanager

import acrawl
from acrawl.base import urls

#: Seconds after which something that should have happened counts as hanging.
PATIENCE = 90


async def crawled(seeds, **options):
    """The pages and the summary of a crawl without a rate limit, unless it is given one."""
    async with asyncio.timeout(PATIENCE), acrawl.crawl(seeds, **{"rate": 0} | options) as crawl:
        pages = [page async for page in crawl]
    return pages, crawl.stats.summary()


async def pages_by_path(seeds, **options):
    return by_path((await crawled(seeds, **options))[0])


def by_path(pages):
    """Each path's line. No path has two."""
    pages = list(pages)
    found = {urls.path_of(page.url): page for page in pages}
    assert len(found) == len(pages)
    return found


def distances(edges, *starts):
    """The fewest links from a start to each node that can be reached."""
    found, queue = dict.fromkeys(starts, 0), deque(starts)
    while queue:
        node = queue.popleft()
        for target in edges.get(node, ()):
            if target not in found:
                found[target] = found[node] + 1
                queue.append(target)
    return found


def within(edges, depth, *starts):
    return {node: steps for node, steps in distances(edges, *starts).items() if steps <= depth}


def sitemap(*locations):
    return "<urlset>" + "".join(f"<url><loc>{url}</loc></url>" for url in locations) + "</urlset>"


def held(event, page):
    """A handler that answers only once the event is set."""

    async def handler(request):
        await event.wait()
        return page

    return handler


def hanging():
    return held(asyncio.Event(), None)


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not condition():
            await asyncio.sleep(0.01)


def line_count(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


def disk_of(size):
    """How to start a process whose files cannot grow past this size."""
    import resource

    return {
        "preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size)),
        # Python would leave cut bytecode files behind.
        "env": os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
    }


def dead_port():
    """A socket that holds a port and refuses connections. Use it in `with`."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


def url_of(holder, path="/"):
    return f"http://127.0.0.1:{holder.getsockname()[1]}{path}"


@asynccontextmanager
async def started(*args, **how):
    """`acrawl run` without a rate limit, while it runs."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "acrawl", "run", "--rate", "0", *map(str, args)),
        **{"stdin": asyncio.subprocess.DEVNULL, "stdout": -1, "stderr": -1} | how,
    )
    try:
        async with asyncio.timeout(PATIENCE):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()
