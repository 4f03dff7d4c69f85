"""Where extraction runs: on the event loop while that is cheap, else in child processes.

A parse cannot be interrupted, so a page that might take long goes to a child, which can be killed.
Children get batches. When one stalls or dies, its pages are tried again one at a time, and only the
page that is to blame becomes `too_complex`. A host whose page has stalled a child is *costly*: its
pages then wait in a queue of their own, for children that the other hosts do not count on.
"""

import asyncio
import itertools
import os
import sys
import time
from collections import deque
from collections.abc import Callable

from cachetools import TTLCache

from acrawl.base import urls
from acrawl.extract import Extracted, ExtractInput, extract_page
from acrawl.pipeline.child_process import BATCH_PAGES, BATCH_SIZE, ChildProcess, Job, PoolClient

#: So many waiting pages are worth a second batch, or another child.
CROWD = 8
#: Seconds between looks at the busy children.
WATCH_INTERVAL = 0.1
#: CPU seconds after which one page, or a batch, has stalled its child.
PAGE_STALL, BATCH_STALL = 0.25, 0.6
#: So many costly hosts are remembered, for so many seconds after their last stall.
COSTLY_HOSTS, COSTLY_SECONDS = 1024, 30
#: Children start once extraction has taken this share of the time, over so many pages in a row.
BUSY_SHARE, BUSY_PAGES = 0.3, 24
MAX_FAILED_STARTS = 4


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Pool:
    def __init__(self, processes: int | None) -> None:
        self._loop = asyncio.get_running_loop()
        self._size = processes or usable_cores()
        #: Whether light pages go to children too.
        self._is_parallel = processes is not None and processes > 1
        self._children: list[ChildProcess] = []
        self._backlog: deque[Job] = deque()
        self._costly_backlog: deque[Job] = deque()
        self._costly_hosts: TTLCache[str, bool] = TTLCache(COSTLY_HOSTS, COSTLY_SECONDS)
        self._starting: set[asyncio.Task[None]] = set()
        self._dispatching: asyncio.Handle | None = None
        self._watching: asyncio.TimerHandle | None = None
        #: When each of the last pages was extracted on the loop, and the CPU time that it took.
        self._recent: deque[tuple[float, float]] = deque(maxlen=BUSY_PAGES)
        #: The children whose page is costly.
        self._held_up: set[ChildProcess] = set()
        self._failed_starts = 0
        self._has_costly_hosts = self._is_closed = False

    @property
    def waiting(self) -> int:
        """Pages that no child has yet, apart from those of costly hosts."""
        return len(self._backlog)

    @property
    def pids(self) -> list[int]:
        return [child.pid for child in self._children if child.pid]

    def submit(
        self, page: ExtractInput, client: PoolClient, done: Callable[[Extracted], None]
    ) -> None:
        """Call `done`, now or later, with what the page holds."""
        job = Job(
            page, client, done, alone=len(page.body) > BATCH_SIZE or page.reader == "document"
        )
        if not (self._is_parallel and self._has_working_child()) and job.is_light:
            self._extract_here(job)
        else:
            self._queue(job)

    def _has_working_child(self) -> bool:
        return any(child.is_ready and child not in self._held_up for child in self._children)

    def _extract_here(self, job: Job) -> None:
        started, cpu = time.perf_counter(), time.thread_time()
        result = extract_page(job.page, job.client.options)
        recent = self._recent
        recent.append((started, time.thread_time() - cpu))
        if self._size > 1 and len(recent) == BUSY_PAGES and not self._is_parallel:
            work = sum(seconds for _, seconds in recent)
            self._is_parallel = work > BUSY_SHARE * (time.perf_counter() - recent[0][0])
        if self._is_parallel and len(self._children) == len(self._held_up):
            self._add_child()
        job.done(result)

    def _queue(self, job: Job) -> None:
        is_costly = self._is_costly(job)
        (self._costly_backlog if is_costly else self._backlog).append(job)
        if self._dispatching is None:
            # Whatever else arrives in this pass of the loop joins the batch.
            self._dispatching = self._loop.call_soon(self._dispatch)

    def _is_costly(self, job: Job) -> bool:
        hosts = self._costly_hosts
        return self._has_costly_hosts and urls.host_of(job.page.url) in hosts and not job.is_light

    def _dispatch(self) -> None:
        self._dispatching = None
        backlog = self._backlog
        for child in self._children:
            if child.is_ready and not child.batches:
                self._held_up.discard(child)
                if backlog:
                    self._send(child, self._next_batch())
                elif self._has_room_for_costly():
                    self._send_costly(child)
        # A second batch waits in the pipe, so that the child never waits for this loop.
        for child in self._children:
            has_one = child.is_ready and len(child.batches) == 1 and not child.batches[0][0].alone
            if has_one and len(backlog) >= CROWD and not backlog[0].alone:
                self._send(child, self._next_batch())
        if self._needs_child():
            self._add_child()

    def _has_room_for_costly(self) -> bool:
        return bool(self._costly_backlog) and len(self._held_up) < self._size

    def _next_batch(self) -> list[Job]:
        backlog = self._backlog
        batch = [first := backlog.popleft()]
        size = len(first.page.body)
        while backlog and len(batch) < BATCH_PAGES and size < BATCH_SIZE and not first.alone:
            if backlog[0].alone or backlog[0].client.options != first.client.options:
                break
            batch.append(backlog.popleft())
            size += len(batch[-1].page.body)
        return batch

    def _send_costly(self, child: ChildProcess) -> None:
        job = self._costly_backlog.popleft()
        job.alone = True
        self._held_up.add(child)
        self._send(child, [job])

    def _send(self, child: ChildProcess, batch: list[Job]) -> None:
        child.send(batch)
        if self._watching is None:
            self._watching = self._loop.call_later(WATCH_INTERVAL, self._watch)

    def _needs_child(self) -> bool:
        waiting = len(self._backlog) + self._has_room_for_costly()
        starting = sum(not (child.is_ready or child.was_killed) for child in self._children)
        wanted = self._size if waiting >= CROWD else 1
        return starting * 2 * CROWD < waiting and len(self._children) - len(self._held_up) < wanted

    def _add_child(self) -> None:
        if self._failed_starts >= MAX_FAILED_STARTS:
            if not self._children:
                self._do_without_children()
        elif not self._is_closed:
            self._children.append(child := ChildProcess(self._dispatch, self._child_exited))
            self._starting.add(task := self._loop.create_task(self._start(child)))
            task.add_done_callback(self._starting.discard)

    async def _start(self, child: ChildProcess) -> None:
        if self._failed_starts:  # descriptors or memory may be short for only a moment
            await asyncio.sleep(0.05 * 2**self._failed_starts)
        await child.start()

    def _do_without_children(self) -> None:
        """No process can be started now. Later pages try again, once each."""
        self._failed_starts -= 1
        while queue := self._backlog or self._costly_backlog:
            job = queue.popleft()
            if job.page.reader == "document":
                job.done(Extracted(error="document", detail="No process could be started."))
            else:
                job.done(extract_page(job.page, job.client.options))

    def _watch(self) -> None:
        busy = [child for child in self._children if child.batches and not child.was_killed]
        self._watching = self._loop.call_later(WATCH_INTERVAL, self._watch) if busy else None
        for child in busy:
            child.measure(WATCH_INTERVAL)
            self._stop_if_stalled(child)
        if all(child.waited > 2 * WATCH_INTERVAL for child in self._children):
            self._sort_backlog()
        self._dispatch()

    def _stop_if_stalled(self, child: ChildProcess) -> None:
        job = child.batches[0][0]
        if not job.alone and len(child.batches) == len(child.batches[0]) == 1:
            job.alone = True
        if child.worked > (job.timeout if job.alone else BATCH_STALL):
            child.kill()
        elif job.alone and child.worked > PAGE_STALL:
            self._costly_hosts[urls.host_of(job.page.url)] = self._has_costly_hosts = True
            if child not in self._held_up:
                if len(self._held_up) < self._size:
                    self._held_up.add(child)
                else:  # every place for a costly page is taken, so it starts again in its turn
                    child.kill()
                self._sort_backlog()

    def _sort_backlog(self) -> None:
        """Keep ordinary pages from waiting behind those that stall a child."""
        waiting, self._backlog = self._backlog, deque()
        for job in waiting:
            if job.is_light:
                self._extract_here(job)
            else:
                self._queue(job)

    def _child_exited(self, child: ChildProcess) -> None:
        """Give the child's pages another try, or blame the one that it had alone."""
        self._children.remove(child)
        self._held_up.discard(child)
        if self._is_closed:
            return
        self._failed_starts = 0 if child.is_ready or child.was_killed else self._failed_starts + 1
        for job in sorted(itertools.chain(*child.batches), key=lambda job: len(job.page.body)):
            job.crashes += job.alone and not child.was_killed
            if job.alone and child.worked > job.timeout:
                job.fail(f"Extraction took more than {job.timeout:g} s.")
            elif job.crashes > 2:
                job.fail("Extraction ran out of memory.")
            elif not job.client.is_closed:
                job.alone = True
                self._queue(job)
        if child.was_killed:
            self._sort_backlog()
        self._dispatch()

    async def close(self) -> None:
        self._is_closed = True
        self._backlog.clear()
        self._costly_backlog.clear()
        if self._starting:
            await asyncio.wait(self._starting)
        for handle in (self._dispatching, self._watching):
            if handle:
                handle.cancel()
        children = list(self._children)
        for child in children:
            child.kill()
        for child in children:
            await child.has_exited.wait()
