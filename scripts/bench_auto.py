#!/usr/bin/env python3
"""Measures `ktune run` without a policy on a loop of a naive kernel. Needs a GPU.

The loop runs bare, and then under `ktune run` with an empty cache. Further runs share that cache
until one starts no process, which is the warm run. There is no trace: a winner counts as in use
from the first step after which nearly all are clearly faster than the bare median. That time counts
from the first launch. "Worst delay" is the most that any step took beyond the same step bare.
"""

import argparse
import os
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from measure import (
    ROOT,
    is_simulated,
    print_header,
    print_row,
    require,
    run_lines,
    verdict,
    without_policy,
)
from orphans import Orphans, adopt_orphans, await_orphans

TRIAL_STEPS = 200

# Audits and the tuner's share of the GPU make some steps slow again.
FAST_SHARE_OF_BARE = 0.75
WINDOW = 20
FAST_IN_WINDOW = 16

AIM_IN_USE_S = 2
AIM_DELAY_MS = 20


@dataclass
class Loop:
    hash: str
    steps_ms: list[float]
    loop_s: float
    wall_s: float
    orphans: Orphans


def run_loop(command: list[str], steps: int) -> Loop:
    start = time.monotonic()
    [line] = run_lines([*command, "-t", "-n", str(steps)])
    wall_s = time.monotonic() - start
    steps_ms = [float(us) / 1e3 for us in line["steps_us"].split(",")]
    return Loop(line["hash"], steps_ms, float(line["loop_us"]) / 1e6, wall_s, await_orphans())


def find_in_use_s(loop: Loop, bare: Loop) -> float | None:
    limit_ms = FAST_SHARE_OF_BARE * median(bare.steps_ms)
    fast = [ms < limit_ms for ms in loop.steps_ms]
    for step, is_fast in enumerate(fast):
        if is_fast and sum(fast[step : step + WINDOW]) >= FAST_IN_WINDOW:
            return sum(loop.steps_ms[:step]) / 1e3
    return None


def find_worst_delay(loop: Loop, bare: Loop) -> tuple[float, int]:
    """Milliseconds, and the step."""
    pairs = enumerate(zip(loop.steps_ms, bare.steps_ms, strict=True))
    return max((ms - bare_ms, step) for step, (ms, bare_ms) in pairs)


def describe_tuner(orphans: Orphans) -> str:
    if not orphans.count:
        return "none"
    return f"{'KILLED' if orphans.were_killed else 'ended'} {orphans.waited_s:.1f} s after the run"


def print_loop(name: str, loop: Loop, bare: Loop, waits: bool) -> None:
    """Without waits, a step's time tells of the driver's queue, and not of the kernel."""
    in_use_s = find_in_use_s(loop, bare) if waits else None
    delay_ms, step = find_worst_delay(loop, bare)
    longest_ms = max(loop.steps_ms)
    against_bare = [
        "" if in_use_s is None else f"{in_use_s:.3f}",
        f"{longest_ms - max(bare.steps_ms):+.2f}",
        f"{delay_ms:.2f} in step {step}, at {sum(loop.steps_ms[:step]) / 1e3:.2f} s",
        "identical" if loop.hash == bare.hash else "DIFFERENT",
        describe_tuner(loop.orphans),
    ]
    print_row(
        *(name, f"{loop.wall_s:.2f}", f"{loop.loop_s:.2f}"),
        *(f"{median(loop.steps_ms[-WINDOW:]):.3f}", f"{longest_ms:.2f}"),
        *([""] * len(against_bare) if loop is bare else against_bare),
    )


def print_verdicts(loops: list[Loop], bare: Loop, waits: bool) -> None:
    print(f"\n{len(bare.steps_ms)} steps")
    if waits:
        in_use_s = find_in_use_s(loops[0], bare)
        is_early = in_use_s is not None and in_use_s <= AIM_IN_USE_S
        is_smooth = all(find_worst_delay(loop, bare)[0] <= AIM_DELAY_MS for loop in loops)
        print(f"The first run uses a winner within {AIM_IN_USE_S} s: {verdict(is_early)}")
        print(f"No step is delayed by more than {AIM_DELAY_MS} ms: {verdict(is_smooth)}")
    print(f"The last run starts no process: {verdict(not loops[-1].orphans.count)}")


def measure(build: Path, arguments: argparse.Namespace) -> bool:
    """Tells whether all results were the bare one."""
    waits = not arguments.no_wait
    program = build / "tests" / "loop" / ("loop-sim" if is_simulated() else "loop")
    command = [str(program), "-s", str(arguments.size), *([] if waits else ["-a"])]
    command += ["-m", str(arguments.matrices)] if arguments.matrices else []
    steps = arguments.steps or max(
        1, round(arguments.seconds / run_loop(command, TRIAL_STEPS).loop_s * TRIAL_STEPS)
    )
    bare = run_loop(command, steps)
    print_loop("bare", bare, bare, waits)
    loops: list[Loop] = []
    for number in range(1, max(arguments.max_runs, 1) + 1):
        loops.append(run_loop([str(build / "ktune"), "run", "-q", "--", *command], steps))
        is_warm = number > 1 and not loops[-1].orphans.count
        name = "warm" if is_warm else "first" if number == 1 else f"run {number}"
        print_loop(name, loops[-1], bare, waits)
        if is_warm:
            break
    print_verdicts(loops, bare, waits)
    return all(loop.hash == bare.hash for loop in loops)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build")
    add("--seconds", type=float, default=10, help="about how long the bare loop takes")
    add("--steps", type=int, help="in place of --seconds")
    add("--size", type=int, default=4096, help="values in the state")
    add("--matrices", type=int, help="the state is so many of --size squared, reached by pointers")
    add("--no-wait", action="store_true", help="the loop never waits for the GPU between steps")
    add("--max-runs", type=int, default=4, help="under ktune, if each starts a process")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    require("a loop under `auto`")
    adopt_orphans()
    print_header(
        *("Run", "Wall s", "Loop s", "Last steps ms", "Longest step ms", "Winner in use s"),
        *("Longest less bare's ms", "Worst delay ms", "Result", "Tuner"),
    )
    with without_policy() as folder:
        os.environ.update(KTUNE_CACHE_DIR=f"{folder}/cache", CUDA_CACHE_PATH=f"{folder}/cuda")
        is_identical = measure(build, arguments)
    raise SystemExit(0 if is_identical else 1)


if __name__ == "__main__":
    main()
