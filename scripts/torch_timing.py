"""Times row operations in this process, and prints JSON. bench_pytorch.py starts it."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

SAMPLES = 25
QUEUEING_CYCLES = 10_000_000
TYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

OPERATIONS: dict[str, Callable[..., Any]] = {
    "softmax": lambda x, weight, bias: x.softmax(-1),
    "log_softmax": lambda x, weight, bias: x.log_softmax(-1),
    "layer_norm": lambda x, weight, bias: functional.layer_norm(x, weight.shape, weight, bias),
    "rms_norm": lambda x, weight, bias: functional.rms_norm(x, weight.shape, weight, 1e-5),
}


def median_us(work: Callable[..., Any], *operands: Any) -> float:
    """The L2 cache is flushed before each sample, and the host queues ahead of the GPU."""
    flush = torch.empty(128 << 20, dtype=torch.uint8, device="cuda")
    events = [[torch.cuda.Event(enable_timing=True) for _ in range(2)] for _ in range(SAMPLES)]
    work(*operands)
    torch.cuda._sleep(QUEUEING_CYCLES)
    for start, end in events:
        flush.zero_()
        start.record()
        work(*operands)
        end.record()
    torch.cuda.synchronize()
    return float(statistics.median(start.elapsed_time(end) * 1e3 for start, end in events))


def kernel_us(work: Callable[..., Any], *operands: Any) -> list[float]:
    """Each kernel's time, where one call launches several."""
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for _ in range(SAMPLES):
            work(*operands)
        torch.cuda.synchronize()
    kernels = [event for event in profiler.events() if event.device_type.name == "CUDA"]
    count = len(kernels) // SAMPLES
    times = [event.device_time for event in sorted(kernels, key=lambda e: e.time_range.start)]
    return [statistics.median(times[first::count]) for first in range(count)]


def measure(case: dict[str, Any]) -> dict[str, Any]:
    rows, columns = case["shape"]
    sizes = [(rows, columns), (columns,), (columns,)]
    operands = [torch.randn(size, dtype=TYPES[case["type"]], device="cuda") for size in sizes]
    work = OPERATIONS[case["operation"]]
    torch.cuda.synchronize()
    started = time.perf_counter()
    work(*operands)
    torch.cuda.synchronize()
    found: dict[str, Any] = {"first_s": time.perf_counter() - started}
    found["us"] = median_us(work, *operands)
    found["copy_us"] = median_us(torch.empty_like(operands[0]).copy_, operands[0])
    if case["two_kernels"]:
        found["kernel_us"] = kernel_us(work, *operands)
    if case["compile"]:
        torch.compiler.reset()
        found["compiled_us"] = median_us(torch.compile(work, dynamic=False), *operands)
    return found


if __name__ == "__main__":
    print(json.dumps([measure(case) for case in json.load(sys.stdin)]))
