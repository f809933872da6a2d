#!/usr/bin/env python3
"""Prints `ktune profile`'s time for each kernel beside that of PyTorch's profiler.

The two never run in one process, since each would disturb the other.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from measure import ROOT, print_header, print_row

ROUNDS = 200
LEAST_US = 20
QUEUEING_CYCLES = 2_000_000

# By kernel: its launches, and their microseconds in all.
Totals = dict[str, tuple[int, float]]


def work(pace: str) -> None:
    """Each step is another kernel. The first round's lazy loading is part of the test."""
    import torch

    x = torch.randn(1 << 26, device="cuda")
    matrix = x[: 1 << 22].view(2048, 2048)
    rows = x[: 1 << 24].view(-1, 1024)
    steps = [
        x[: 7 << 20].neg,
        x[: 10 << 20].exp,
        x[: 1 << 24].tanh,
        x.sum,
        x.abs,
        lambda: rows.softmax(-1),
        lambda: matrix @ matrix,
    ]
    for _ in range(ROUNDS):
        if pace == "busy":
            torch.cuda._sleep(QUEUEING_CYCLES)
        for step in steps:
            step()
            if pace == "idle":
                torch.cuda.synchronize()
    torch.cuda.synchronize()


def work_under_pytorch(pace: str) -> Totals:
    import torch

    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        work(pace)
    times: dict[str, list[float]] = defaultdict(list)
    for event in profiler.events():
        if event.device_type.name == "CUDA" and not event.name.startswith(("Memset", "Memcpy")):
            times[event.name].append(event.device_time)
    return {name: (len(each), sum(each)) for name, each in times.items()}


def by_pytorch(command: list[str]) -> Totals:
    output = subprocess.run([*command, "--pytorch"], check=True, stdout=subprocess.PIPE).stdout
    return {name: (count, us) for name, (count, us) in json.loads(output).items()}


def by_ktune(command: list[str], build: Path) -> Totals:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "profile.json")
        subprocess.run([build / "ktune", "profile", "--json", "-o", path, *command], check=True)
        kernels = json.loads(path.read_text())["kernels"]
    return {each["kernel"]: (each["launches"], each["total_us"]) for each in kernels}


def squeezed(name: str) -> str:
    """Demanglers differ in their spaces."""
    return name.replace(" ", "")


def compare(pace: str, build: Path) -> float:
    """Gives the greatest relative difference among the kernels that are long enough."""
    command = [sys.executable, __file__, "--work", pace]
    ours = {squeezed(name): total for name, total in by_ktune(command, build).items()}
    worst = 0.0
    for name, (count, us) in sorted(by_pytorch(command).items(), key=lambda item: item[1][1]):
        our_count, our_us = ours.get(squeezed(name), (0, 0.0))
        difference = our_us / us - 1
        if us / count >= LEAST_US:
            worst = max(worst, abs(difference))
        label = name.removeprefix("void ").replace("at::native::", "")[:70]
        times = (f"{value:.1f}" for value in (us / count, us, our_us))
        print_row(pace, f"`{label}`", f"{count}, {our_count}", *times, f"{difference:+.1%}")
    return worst


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a finished build")
    parser.add_argument("--work", choices=["busy", "idle"], help=argparse.SUPPRESS)
    parser.add_argument("--pytorch", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.pytorch:
        print(json.dumps(work_under_pytorch(arguments.work)))
    elif arguments.work:
        work(arguments.work)
    else:
        print_header("GPU", "Kernel", "Launches", "Mean µs", "PyTorch µs", "ktune µs", "Difference")
        worst = max(compare(pace, arguments.build) for pace in ("busy", "idle"))
        print(f"\nKernels of {LEAST_US} µs or more differ by at most {worst:.1%}.")


if __name__ == "__main__":
    main()
