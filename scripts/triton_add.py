"""Triton's side of bench_triton.py: autotunes x += y for each count, and prints JSON."""

import json
import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import torch
import triton
import triton.language as tl

BATCHES = 21
LAUNCHES = 200


# Triton gives annotations a meaning of its own.
@triton.jit  # type: ignore[untyped-decorator]
def add(x, y, n, BLOCK: tl.constexpr):  # type: ignore[no-untyped-def]
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    inside = offsets < n
    tl.store(x + offsets, tl.load(x + offsets, inside) + tl.load(y + offsets, inside), inside)


def grid(meta: dict[str, Any]) -> tuple[int]:
    return ((meta["n"] + meta["BLOCK"] - 1) // meta["BLOCK"],)


def time_first_launch(tuned: Any, x: Any, y: Any) -> float:
    n, expected = len(x), x + y
    torch.cuda.synchronize()
    started = time.perf_counter()
    tuned[grid](x, y, n)
    seconds = time.perf_counter() - started
    if not torch.equal(x, expected):
        raise SystemExit(f"x of {n} floats was not added to exactly once")
    return seconds


def time_batch(launch: Callable[[], object]) -> float:
    """Microseconds a launch. The batch is too short to fill the driver's queue."""
    torch.cuda.synchronize()
    started = time.perf_counter()
    for _ in range(LAUNCHES):
        launch()
    return (time.perf_counter() - started) / LAUNCHES * 1e6


def time_later_launches(tuned: Any, x: Any, y: Any) -> dict[str, float]:
    n, block, warps = len(x), tuned.best_config.kwargs["BLOCK"], tuned.best_config.num_warps
    pairs = [
        (
            time_batch(lambda: tuned[grid](x, y, n)),
            time_batch(lambda: add[grid](x, y, n, BLOCK=block, num_warps=warps)),
        )
        for _ in range(BATCHES)
    ]
    return {
        "autotuned_us": median(autotuned for autotuned, _ in pairs),
        "plain_us": median(plain for _, plain in pairs),
    }


def main() -> None:
    work = json.loads(sys.argv[1])
    configs = [
        triton.Config({"BLOCK": block}, num_warps=warps)
        for block in work["blocks"]
        for warps in work["warps"]
    ]
    tuned = triton.autotune(configs=configs, key=["n"], restore_value=["x"])(add)
    # Triton compiles its own driver module at first use, which is no part of tuning.
    triton.runtime.driver.active.get_current_device()
    buffers, seconds = [], []
    for count in work["counts"]:
        buffers.append([torch.rand(count, device="cuda") * 2 - 1 for _ in range(2)])
        seconds.append(time_first_launch(tuned, *buffers[-1]))
    later = time_later_launches(tuned, *buffers[-1])
    print(json.dumps({"version": triton.__version__, "seconds": seconds, **later}))


if __name__ == "__main__":
    main()
