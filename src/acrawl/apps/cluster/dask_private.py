"""Every use of Dask's inner state, and the settings that it would ignore if it renamed them.

A test checks each against the installed Dask.
"""

import distributed
from distributed.client import FutureCancelledError

__all__ = ["LOCAL_SETTINGS", "CurrentTask", "FutureCancelledError"]

LOCAL_SETTINGS = {
    # Dask's HTTP servers cannot be switched off, but they can be left with nothing to serve.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Its own value makes glibc hand back each parse's memory to the kernel.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 16 * 2**20,
}
RUNNING_STATES = ("executing", "long-running")


class CurrentTask:
    """The task that runs in this thread of a worker."""

    def __init__(self) -> None:
        self._worker = distributed.get_worker()
        self._key = self._worker.get_current_task()

    def is_wanted(self) -> bool:
        """Dask cannot stop a thread. It marks the task when its client cancels it, or is gone."""
        worker, status = self._worker, distributed.Status
        task = worker.state.tasks.get(self._key)
        is_leaving = worker.status in (status.closing, status.closed, status.failed)
        return not is_leaving and task is not None and task.state in RUNNING_STATES
