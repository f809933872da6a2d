#!/usr/bin/env python3
"""Measures `overlap` on chains of 200 short, dependent kernels in one stream. Needs a GPU.

Each step of the program runs two chains. One is queued behind other work, and timed on the GPU. The
other starts on an idle GPU, and is timed on the host, whose speed at launching may then decide. The
times are for one launch, in the median of a run's last quarter of steps. To tell overlap's share
from that of the other transformations, one run has a policy with only those.
"""

import argparse
import json
from pathlib import Path

from measure import (
    ROOT,
    is_simulated,
    label,
    print_header,
    print_row,
    require,
    run_lines,
    without_policy,
)
from orphans import adopt_orphans, await_orphans

WITHOUT_OVERLAP = ["constants", "no_alias", "registers", "reshape", "merge", "vectors", "unroll"]


def write_policy_without_overlap(path: Path) -> None:
    rule = {"match": "relax", "variants": [{"recompile": WITHOUT_OVERLAP}]}
    path.write_text(json.dumps({"kernels": [rule]}))


def describe_winners(cache: Path) -> str:
    decisions = (json.loads(path.read_text()) for path in cache.glob("decisions/*/*.json"))
    return "; ".join(label({"event": "tuned"} | each) for each in decisions if "winner" in each)


def measure(build: Path, size: int, arguments: argparse.Namespace, folder: Path) -> bool:
    """Tells whether all results were the bare one."""
    program = build / "tests" / "chain" / ("chain-sim" if is_simulated() else "chain")
    command = [str(program), str(size), str(arguments.steps)]
    policy = folder / "without.yaml"
    write_policy_without_overlap(policy)
    ktune = [str(build / "ktune"), "run", "-q"]
    runs = [("bare", [], "none"), ("no overlap", [*ktune, "--policy", str(policy), "--"], "own")]
    runs += [(f"auto, run {n + 1}", [*ktune, "--"], "auto") for n in range(arguments.runs)]
    lines: list[dict[str, str]] = []
    for name, launcher, cache in runs:
        [line] = run_lines([*launcher, *command], {"KTUNE_CACHE_DIR": str(folder / cache)})
        await_orphans()
        lines.append(line)
        times = [
            f"{float(line[key]):.2f} ({float(lines[0][key]) / float(line[key]):.2f}x)"
            for key in ("queued_us", "unqueued_us")
        ]
        result = "identical" if line["hash"] == lines[0]["hash"] else "DIFFERENT"
        print_row(size, name, *times, result, describe_winners(folder / cache))
    return all(line["hash"] == lines[0]["hash"] for line in lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build")
    add("--sizes", type=int, nargs="+", default=[1 << 16, 1 << 19, 1 << 20], help="in floats")
    add("--steps", type=int, default=2000, help="in each run")
    add("--runs", type=int, default=2, help="under `ktune run`, with one cache")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    require("a chain of short kernels")
    adopt_orphans()
    print_header("Floats", "Run", "Queued us", "From an idle GPU us", "Result", "Winner")
    is_identical = True
    for size in arguments.sizes:
        with without_policy() as folder:
            is_identical &= measure(build, size, arguments, folder)
    raise SystemExit(0 if is_identical else 1)


if __name__ == "__main__":
    main()
