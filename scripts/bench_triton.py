#!/usr/bin/env python3
"""Times tuning by ktune and by `@triton.autotune`, on the same work. Needs a GPU.

The work is x += y on random floats, with the same 16 pairs of block size and warps. Triton has its
default settings and `restore_value`. ktune compiles with NVRTC, and verifies every candidate.

A time runs from the launch call to its return. Before it, the context exists, the data is ready and
Triton's driver module is built. Each run is a new process with empty caches, CUDA's too. Its first
key is cold, and the others follow at once in new buffers. Both sides check that x was added to
exactly once. Figures are medians over the runs, in which the two sides take turns.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from typing import Any

from measure import ROOT, label, print_header, print_row, require, run_cold

POWERS = [24, 23, 22, 21]
COUNTS = [1 << power for power in POWERS]
BLOCKS = [256, 512, 1024, 2048]
WARPS = [1, 2, 4, 8]

RULE = {
    "match": "add",
    "args": "float x[n], const float y[n], int n",
    "key": "n",
    "variants": [
        {
            "source": str(ROOT / "scripts/tuning/add_tile.cu"),
            "kernel": "add_tile<BLOCK, WARPS>",
            "params": {"BLOCK": BLOCKS, "WARPS": WARPS},
            "when": "n % 4 == 0 && aligned(x, 16) && aligned(y, 16)",
            "block": "32 * WARPS",
            "grid": "ceil_div(n, BLOCK)",
        }
    ],
}


def run_ktune(build: Path) -> list[float]:
    command = [str(build / "tests/tuning/first_launch"), "time", *map(str, COUNTS)]
    lines, decisions = run_cold(command, build, RULE)
    if len(decisions) != len(COUNTS):
        raise SystemExit(f"ktune decided {len(decisions)} of {len(COUNTS)} keys")
    for decision in decisions:
        statuses = [each["status"] for each in decision.get("candidates", [])]
        if statuses != ["ok"] * (len(BLOCKS) * len(WARPS)):
            raise SystemExit(f"not all candidates were right: {label(decision)}, {statuses}")
    return [float(line["seconds"]) for line in lines]


def run_triton() -> Any:
    work = json.dumps({"counts": COUNTS, "blocks": BLOCKS, "warps": WARPS})
    command = [sys.executable, str(ROOT / "scripts/triton_add.py"), work]
    with tempfile.TemporaryDirectory() as folder:
        caches = {"TRITON_CACHE_DIR": f"{folder}/triton", "CUDA_CACHE_PATH": f"{folder}/cuda"}
        done = subprocess.run(command, env=os.environ | caches, stdout=subprocess.PIPE, check=True)
    return json.loads(done.stdout)


def print_times(ours: list[list[float]], theirs: list[Any]) -> None:
    print_header("Key", "Floats", "ktune s", *(["Triton s", "Triton / ktune"] if theirs else []))
    for index, power in enumerate(POWERS):
        ktune = median(run[index] for run in ours)
        cells = ["New key" if index else "Cold", f"2^{power}", f"{ktune:.3f}"]
        if theirs:
            triton = median(run["seconds"][index] for run in theirs)
            cells += [f"{triton:.3f}", f"{triton / ktune:.1f}"]
        print_row(*cells)


def print_later_launch(theirs: list[Any]) -> None:
    autotuned, plain = (
        median(run[name] for run in theirs) for name in ("autotuned_us", "plain_us")
    )
    print(
        f"\nIn Triton {theirs[0]['version']}, a later launch takes the host {autotuned:.1f} µs "
        f"through the autotuner, and {plain:.1f} µs without it."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only-ktune", action="store_true", help="leave Triton out")
    arguments = parser.parse_args()
    require("tuning time beside Triton's", *([] if arguments.only_ktune else ["torch", "triton"]))
    ours, theirs = [], []
    for _ in range(arguments.runs):
        ours.append(run_ktune(arguments.build))
        if not arguments.only_ktune:
            theirs.append(run_triton())
    print_times(ours, theirs)
    if theirs:
        print_later_launch(theirs)


if __name__ == "__main__":
    main()
