"""Run a command and measure all of it: wall time, and CPU and memory over all its processes."""

import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

SAMPLE_SECONDS = 0.05
# Finding children reads the whole process table, so it is done only on every tenth sample, and
# on every third at first, or a short run's children would be missed.
SAMPLES_PER_SEARCH, EARLY_SAMPLES = 10, 30


@dataclass(frozen=True)
class Usage:
    wall: float  # seconds from start to exit
    cpu: float  # user and system seconds
    memory: int  # bytes: the highest sum of resident sets at one moment
    status: int
    stopped: bool  # it was killed at the time limit
    stderr: str  # the end of it


class Sampler(threading.Thread):
    """Watches a process and its descendants, and kills them at the time limit."""

    def __init__(self, pid: int, limit: float | None) -> None:
        super().__init__(daemon=True)
        self.root = psutil.Process(pid)
        self.deadline = time.monotonic() + (limit or float("inf"))
        self.done = threading.Event()
        self.stopped = False
        self.memory = 0
        self.cpu = {self.root: 0.0}

    def run(self) -> None:
        samples = 0
        while not self.stopped and not self.done.wait(SAMPLE_SECONDS):
            samples += 1
            if samples % (3 if samples < EARLY_SAMPLES else SAMPLES_PER_SEARCH) == 0:
                self.find_children()
            self.memory = max(self.memory, sum(map(self.sample, self.cpu)))
            if time.monotonic() > self.deadline:
                self.stopped = True
                _kill_group(self.root.pid)

    def find_children(self) -> None:
        with suppress(psutil.Error):
            for child in self.root.children(recursive=True):
                self.cpu.setdefault(child, 0.0)

    def sample(self, process: psutil.Process) -> int:
        """Note the CPU time of a process, and give its resident bytes."""
        with suppress(psutil.Error):
            times = process.cpu_times()
            self.cpu[process] = times.user + times.system
            return process.memory_info().rss
        return 0


def measure(
    command: Sequence[str | Path],
    *,
    limit: float | None = None,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> Usage:
    """Run a command, for at most `limit` seconds. What it writes to stdout is dropped."""
    with tempfile.TemporaryFile() as stderr:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            env=env,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=stderr,
            process_group=0,
        )
        sampler = Sampler(process.pid, limit)
        try:
            sampler.start()
            _, status, resources = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
        finally:
            sampler.done.set()
            _kill_group(process.pid)
        sampler.join()
        process.returncode = os.waitstatus_to_exitcode(status)
        stderr.seek(0)
        tail = stderr.read()[-2000:].decode(errors="replace")
    # The kernel's figure is exact, but leaves out children that nobody waited for.
    cpu = max(resources.ru_utime + resources.ru_stime, sum(sampler.cpu.values()))
    return Usage(wall, cpu, sampler.memory, process.returncode, sampler.stopped, tail)


def _kill_group(pid: int) -> None:
    with suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)
