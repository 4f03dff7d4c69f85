"""Run the command while acrawl's own modules see a Python without what only Unix has.

Its dependencies still see the real one, so this is no stand-in for a run on Windows.
"""

import builtins
import os
import pkgutil
import signal
import socket
import sys
from types import SimpleNamespace

MODULES = {"fcntl", "grp", "posix", "pty", "pwd", "resource", "termios", "tty", "uvloop"}
NAMES = {
    os: "fork getuid killpg nice pread pwrite sched_getaffinity setsid uname O_NOFOLLOW O_NONBLOCK",
    signal: "alarm pthread_sigmask setitimer SIGALRM SIGCHLD SIGHUP SIGKILL SIGPIPE SIG_BLOCK",
    socket: "AF_UNIX SO_REUSEPORT",
}


class Sys:
    platform = "win32"

    def __getattr__(self, name):
        return getattr(sys, name)


def less(module, names):
    return SimpleNamespace(**{k: v for k, v in vars(module).items() if k not in names.split()})


VIEWS = {module.__name__: less(module, names) for module, names in NAMES.items()}
VIEWS |= {"sys": Sys(), "msvcrt": SimpleNamespace(locking=lambda *_: None, LK_NBLCK=2)}


def guarded(name, scope=None, *rest, real=builtins.__import__, **named):
    if (scope or {}).get("__name__", "").startswith("acrawl"):
        if name in MODULES:
            raise ModuleNotFoundError(name)
        if name in VIEWS:
            return VIEWS[name]
    return real(name, scope, *rest, **named)


if __name__ == "__main__":
    builtins.__import__ = guarded
    import acrawl
    from acrawl.apps.cli.main import main

    if sys.argv[1:] == ["import"]:
        for module in pkgutil.walk_packages(acrawl.__path__, "acrawl."):
            if module.name != "acrawl.__main__":
                __import__(module.name)
    else:
        main()
