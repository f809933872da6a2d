#!/usr/bin/env python3
"""Runs GPT-2 bare and under KTUNE_POLICY=pytorch with a cold cache. Needs a GPU."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from measure import ROOT, preloading, print_header, print_row

ALLOCATORS = {"default": "expandable_segments:False", "expandable": "expandable_segments:True"}


Process = subprocess.Popen[str]


def start(variables: dict[str, str]) -> Process:
    """Importing takes longer than measuring, so all import at once and then take turns."""
    return subprocess.Popen(
        [sys.executable, ROOT / "scripts/gpt2_steps.py", "sdpa", "eager"],
        env=os.environ | variables,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def finish(process: Process) -> Any:
    output, _ = process.communicate("\n")
    if process.returncode != 0:
        raise SystemExit(f"the model's process ended with status {process.returncode}")
    return json.loads(output)


def compare(allocator: str, bare: Any, tuned: Any) -> None:
    for attention in bare:
        for work, before in bare[attention].items():
            after = tuned[attention][work]
            gaps = (abs(a - b) for a, b in zip(before["losses"], after["losses"], strict=True))
            print_row(
                *(allocator, attention, work, f"{before['ms']:.1f}", f"{after['ms']:.1f}"),
                f"{before['ms'] / after['ms'] - 1:.1%}",
                f"{before['losses'][-1]:.3f}",
                f"{max(gaps):.0e}",
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    arguments = parser.parse_args()
    print_header(
        *("Allocator", "Attention", "Work", "Bare ms", "ktune ms", "Gain"),
        *("Last loss", "Largest gap in loss"),
    )
    with tempfile.TemporaryDirectory() as folder:
        pairs = {}
        for allocator, value in ALLOCATORS.items():
            setting = {"PYTORCH_CUDA_ALLOC_CONF": value}
            ktune = preloading(arguments.build, "pytorch", Path(folder) / allocator)
            pairs[allocator] = [start(setting), start(setting | ktune | {"KTUNE_LOG": "info"})]
        for process in sum(pairs.values(), []):
            if process.stdout:
                process.stdout.readline()
        for allocator, pair in pairs.items():
            compare(allocator, *map(finish, pair))


if __name__ == "__main__":
    main()
