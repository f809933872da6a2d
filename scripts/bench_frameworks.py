#!/usr/bin/env python3
"""Measures `ktune run` without a policy on trainings that replay graphs. Needs a GPU.

One uses `torch.compile(mode="reduce-overhead")`, and one JAX. The host sets the pace of both, and
its speed wanders. So all processes start together, and then take short turns on one core. A time
is the mean over all of a process's steps. The later runs use the caches of the first ones.
"""

import argparse
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from statistics import mean, median

from measure import ROOT, ktune_run, print_header, print_row, require, without_policy
from orphans import adopt_orphans, await_orphans

FRAMEWORKS = ("torch", "jax")
STEPS_IN_TURN = 100

Process = subprocess.Popen[str]


def start(framework: str, launcher: list[str]) -> Process:
    command = [*launcher, sys.executable, str(ROOT / "scripts/graphs/training.py"), framework]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def bind(process: Process, cores: set[int]) -> None:
    for thread in os.listdir(f"/proc/{process.pid}/task"):
        with suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread), cores)


def read_line(process: Process) -> str:
    assert process.stdout
    if not (line := process.stdout.readline()):
        raise SystemExit(f"A training ended with status {process.wait()}")
    return line


def take_turn(process: Process) -> float:
    print(STEPS_IN_TURN, file=process.stdin, flush=True)
    return float(read_line(process))


def finish(process: Process) -> str:
    """Gives the digest. Python takes seconds to end, so it gets all cores back."""
    bind(process, os.sched_getaffinity(0))
    return process.communicate()[0]


def describe(times: list[float]) -> str:
    return f"{median(times):.1f} ({min(times):.1f} to {max(times):.1f})"


def measure(framework: str, run: str, arguments: argparse.Namespace) -> bool:
    """Tells whether all results were the same."""
    processes = [
        start(framework, launcher)
        for pair in range(arguments.pairs)
        for launcher in ([], ktune_run(arguments.build, f"{framework}-{pair}"))
    ]
    for process in processes:
        read_line(process)
        bind(process, {max(os.sched_getaffinity(0))})
    turns = [[take_turn(process) for process in processes] for _ in range(arguments.turns)]
    times = [mean(each) for each in zip(*turns, strict=True)]
    with ThreadPoolExecutor(len(processes)) as pool:
        digests = set(pool.map(finish, processes))
    await_orphans()
    is_identical = len(digests) == 1 and not any(process.returncode for process in processes)
    print_row(
        *(framework, run, describe(times[::2]), describe(times[1::2])),
        f"{median(times[1::2]) / median(times[::2]) - 1:+.1%}",
        "identical" if is_identical else "DIFFERENT",
    )
    return is_identical


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    add("--only", nargs="+", choices=FRAMEWORKS, default=FRAMEWORKS)
    add("--pairs", type=int, default=3, help="of a bare process and one under ktune")
    add("--turns", type=int, default=30, help=f"of {STEPS_IN_TURN} steps, for each process")
    arguments = parser.parse_args()
    require("trainings that replay graphs")
    adopt_orphans()
    print_header("Framework", "Run", "Bare step us", "Under ktune us", "Cost", "Result")
    is_identical = True
    with without_policy():
        for framework in arguments.only:
            if not find_spec(framework):
                print(f"SKIPPED, for want of {framework}: its training")
                continue
            for run in "first", "later":
                is_identical &= measure(framework, run, arguments)
    raise SystemExit(0 if is_identical else 1)


if __name__ == "__main__":
    main()
