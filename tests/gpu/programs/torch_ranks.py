"""One rank under torchrun: softmaxes of two keys, with a collective after every launch.

With --kill, the rank that is tuning is killed as soon as its tuner has started.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

SHAPES = [(4096, 4096), (4096, 1000)]
LAUNCHES = 3


def has_tuner():
    """A tuner has left its parent, but still has the environment that it got from it."""
    mark = f"STARTED_BY_RANK={os.environ['STARTED_BY_RANK']}".encode()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_tuner = (process / "comm").read_text() == "ktune\n"
            if is_tuner and mark in (process / "environ").read_bytes().split(b"\0"):
                return True
        except OSError:
            continue
    return False


def die_while_tuning():
    while not has_tuner():
        time.sleep(0.01)
    os.kill(os.getpid(), signal.SIGKILL)


def main():
    dist.init_process_group("gloo")
    os.environ["STARTED_BY_RANK"] = f"{Path.cwd()}:{os.getpid()}"
    if "--kill" in sys.argv:
        threading.Thread(target=die_while_tuning, daemon=True).start()
    torch.manual_seed(0)
    for shape in SHAPES:
        x = torch.randn(shape, device="cuda", dtype=torch.bfloat16)
        expected = torch.softmax(x[::64].cpu().float(), -1)
        dist.barrier()
        for _ in range(LAUNCHES):
            rows = torch.softmax(x, -1)[::64].cpu().float()
            torch.testing.assert_close(rows, expected, rtol=2**-6, atol=1e-7)
            everyone = [torch.empty_like(rows) for _ in range(dist.get_world_size())]
            dist.all_gather(everyone, rows)
        assert all(torch.equal(rows, other) for other in everyone)
    dist.destroy_process_group()


main()
