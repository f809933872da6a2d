#!/usr/bin/env python3
"""Searches the tiled matrix product exhaustively and by coordinate descent. Needs a GPU."""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from measure import ROOT, Run, label, print_header, print_row, run_preloaded, tried


def search(method: str, build: Path) -> Run:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copytree(ROOT / "kernels", folder / "kernels")
        policy = folder / "kernels/matmul/tiled.yaml"
        policy.write_text(policy.read_text().replace("search: coordinate", f"search: {method}"))
        return run_preloaded([str(build / "kernels/matmul")], build, policy, folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--descents", type=int, default=3)
    parser.add_argument("--save", type=Path, help="a file for the decisions, as JSON")
    arguments = parser.parse_args()
    print_header("Search", "Winner", "Tried", "Application µs", "Behind exhaustive", "Tuning s")
    runs: list[Run] = []
    for method in ["exhaustive"] + ["coordinate"] * arguments.descents:
        runs.append(search(method, arguments.build))
        decision, us = runs[-1].decisions[0], runs[-1].cases[0].us
        print_row(
            method,
            f"`{label(decision)}`",
            len(tried(decision)),
            f"{us:.1f}",
            f"{us / runs[0].cases[0].us - 1:.1%}",
            f"{decision.get('tuning_ms', 0) / 1000:.1f}",
        )
    if arguments.save:
        arguments.save.write_text(json.dumps([run.decisions[0] for run in runs]))


if __name__ == "__main__":
    main()
