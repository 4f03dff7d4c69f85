"""Process-wide settings, for the processes that are acrawl's own. The library makes none."""

import gc
import sys

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def tune_process() -> None:
    # Crawling makes few cycles, and the frontier is too big to be searched for them often.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
    if sys.platform == "linux":
        import ctypes

        # Each parse takes and frees about a megabyte, which glibc would hand back to the kernel.
        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
            mallopt(_M_MMAP_THRESHOLD, 4 * 2**20)


def raise_file_limit() -> None:
    """The usual soft limit, 256 or 1,024, is less than a broad crawl can use."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        wanted = min(hard, 10_240) if hard > 0 else 10_240
        if 0 < soft < wanted:
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
