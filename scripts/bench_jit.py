#!/usr/bin/env python3
"""Measures `ktune run` without a policy on one naive kernel in C++, CuPy and Numba. Needs a GPU.

Each loop runs bare, and then under `ktune run` with all caches empty. Further runs share those
caches until one starts no process, which is the warm run. A gain is the bare loop's time over the
warm loop's. "Start" is the time to import the framework, compile the kernel and launch it once.
"""

import argparse
import sys
from importlib.util import find_spec
from pathlib import Path

from measure import (
    ROOT,
    is_simulated,
    print_header,
    print_row,
    require,
    run_lines,
    run_until_warm,
    verdict,
    without_policy,
)
from orphans import adopt_orphans

AIM_SHARE = 0.9
PACKAGES = {"cupy": "cupy", "numba": "numba_cuda"}

Line = dict[str, str]


def empty_caches(folder: Path) -> dict[str, str]:
    return {name: str(folder / name) for name in ("KTUNE_CACHE_DIR", "CUPY_CACHE_DIR")} | {
        "CUDA_CACHE_PATH": str(folder / "cuda")
    }


def seconds(line: Line, field: str) -> str:
    return f"{float(line[field]) / 1e6:.3f}" if field in line else ""


def measure(name: str, command: list[str], build: Path, folder: Path) -> tuple[float, bool]:
    """The gain, and whether all results were the bare one."""
    [bare] = run_lines(command, empty_caches(folder / name / "bare"))
    tuned = [str(build / "ktune"), "run", "-q", "--", *command]
    runs = run_until_warm(tuned, empty_caches(folder / name / "tuned"))
    gain = float(bare["loop_us"]) / float(runs[-1]["loop_us"])
    is_identical = all(run["hash"] == bare["hash"] for run in runs)
    print_row(
        *(name, *(seconds(run, "loop_us") for run in (bare, runs[0], runs[-1])), f"{gain:.2f}"),
        *(seconds(bare, "start_us"), seconds(runs[0], "start_us")),
        "identical" if is_identical else "DIFFERENT",
    )
    return gain, is_identical


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build")
    add("--steps", type=int, default=8000)
    add("--size", type=int, default=4096, help="values in the state")
    add("--wait", action="store_true", help="wait for the GPU after each step")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    require("a loop in CuPy and Numba")
    adopt_orphans()
    flags = ["-s", str(arguments.size), "-n", str(arguments.steps)]
    flags += [] if arguments.wait else ["-a"]
    commands = {"C++": [str(build / "tests" / "loop" / ("loop-sim" if is_simulated() else "loop"))]}
    for name, package in PACKAGES.items():
        if find_spec(package):
            commands[name] = [sys.executable, str(ROOT / "scripts" / "loop" / "loop.py"), name]
        else:
            print(f"SKIPPED, for want of {package}: the loop in {name}")
    print_header(
        *("Loop", "Bare s", "First run s", "Warm s", "Gain"),
        *("Bare start s", "First start s", "Result"),
    )
    with without_policy() as folder:
        results = {
            name: measure(name, command + flags, build, folder)
            for name, command in commands.items()
        }
    print()
    for name in list(results)[1:]:
        share = results[name][0] / results["C++"][0]
        print(f"{name} gains {share:.0%} of what C++ gains: {verdict(share >= AIM_SHARE)}")
    raise SystemExit(0 if all(is_identical for _, is_identical in results.values()) else 1)


if __name__ == "__main__":
    main()
