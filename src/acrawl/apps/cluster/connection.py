"""A Dask client: of the scheduler at an address, or of a cluster on this machine's cores."""

import asyncio
import logging
import signal
import sys
import warnings
from collections.abc import Iterator
from contextlib import AsyncExitStack, ExitStack, contextmanager
from multiprocessing import resource_tracker

import dask.config
import distributed

from acrawl.apps.cluster.dask_private import LOCAL_SETTINGS
from acrawl.base.errors import OptionError, needs_extra
from acrawl.pipeline.pool import usable_cores

LOCAL = "local"
#: Seconds to wait for the scheduler, and then for its first worker.
SCHEDULER_PATIENCE = 10
WORKER_PATIENCE = 60
_LOOPBACK = "127.0.0.1"
_SILENT = logging.CRITICAL + 1
#: Ctrl-C reaches every process of the terminal, and is for the client alone.
_DEAF_WORKER = "import signal\nsignal.signal(signal.SIGINT, signal.SIG_IGN)"


async def connect(address: str, processes: int | None, stack: AsyncExitStack) -> distributed.Client:
    """A client with at least one worker, which lasts as long as the stack."""
    stack.enter_context(_quiet())
    target = await _start_local(processes, stack) if address == LOCAL else address
    client = distributed.Client(
        target, asynchronous=True, set_as_default=False, timeout=SCHEDULER_PATIENCE
    )
    stack.push_async_callback(client.close)
    try:
        # Dask's own timeout does not cover a server that accepts, and then says nothing.
        async with asyncio.timeout(SCHEDULER_PATIENCE):
            await client
    except Exception as error:  # another kind of server can make it raise anything
        cause = f" ({error})" if str(error) else ""
        raise OptionError("dask", f"no Dask scheduler answers at {address}{cause}") from None
    try:
        await client.wait_for_workers(1, timeout=WORKER_PATIENCE)  # type: ignore[misc, func-returns-value]
    except TimeoutError:
        raise OptionError("dask", f"the scheduler at {address} has no workers") from None
    return client


async def _start_local(processes: int | None, stack: AsyncExitStack) -> distributed.LocalCluster:
    with needs_extra("cluster"):
        import cryptography  # noqa: F401
    stack.enter_context(dask.config.set(LOCAL_SETTINGS))
    cluster = distributed.LocalCluster(
        n_workers=processes or usable_cores(),
        threads_per_worker=1,
        host=_LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": f"{_LOOPBACK}:0"},
        # A worker runs whatever it is sent. Throwaway keys keep this machine's other users out.
        security=True,
        memory_limit=0,
        preload=[_DEAF_WORKER],
        silence_logs=_SILENT,
        asynchronous=True,
    )
    with _ctrl_c_put_off(), _deaf_children():
        await stack.enter_async_context(cluster)
    return cluster


@contextmanager
def _ctrl_c_put_off() -> Iterator[None]:
    """Ctrl-C takes effect after the block, since a cluster that is half started cannot close."""
    pressed = []
    handler = signal.signal(signal.SIGINT, lambda *_: pressed.append(True))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            signal.raise_signal(signal.SIGINT)


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Processes that start in the block do not hear Ctrl-C, from their first instruction."""
    with ExitStack() as stack:
        if sys.platform != "win32":
            resource_tracker.ensure_running()  # its start would undo the mask
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
            stack.callback(signal.pthread_sigmask, signal.SIG_SETMASK, mask)
        yield


@contextmanager
def _quiet() -> Iterator[None]:
    """Dask logs a traceback for every lost worker and connection. The crawl says what matters."""
    disabled = logging.root.manager.disable
    logging.disable(_SILENT)
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    finally:
        logging.disable(disabled)
