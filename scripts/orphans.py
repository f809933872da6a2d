"""Finds the processes that a program has started and left, without watching it while it runs.

ktune's processes leave their parent at once, so they fall to the nearest process that adopts
orphans. There even one that has lived for a moment stays visible until it is waited for.
"""

import ctypes
import os
import signal
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36

# Twice what a tuner may take to finish a key alone.
PATIENCE_S = 60.0


@dataclass
class Orphans:
    count: int = 0
    waited_s: float = 0
    were_killed: bool = False


def adopt_orphans() -> None:
    """A forked process has to ask again."""
    arguments = map(ctypes.c_ulong, (1, 0, 0, 0))
    if ctypes.CDLL(None, use_errno=True).prctl(PR_SET_CHILD_SUBREAPER, *arguments) != 0:
        raise SystemExit(f"Cannot adopt orphans: {os.strerror(ctypes.get_errno())}")


def kill_children() -> None:
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError, IndexError):
            if int(stat.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(int(stat.parent.name), signal.SIGKILL)


def await_orphans(patience_s: float = PATIENCE_S) -> Orphans:
    """Takes every child of this process for one, so no other may be running."""
    orphans = Orphans()
    start = time.monotonic()
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                orphans.count += 1
                continue
            if time.monotonic() - start > patience_s:
                orphans.were_killed = True
                kill_children()
            time.sleep(0.005)
    orphans.waited_s = time.monotonic() - start
    return orphans
