#!/usr/bin/env python3
"""Times a short PyTorch process, bare and under KTUNE_POLICY=pytorch. Needs a GPU.

The process imports torch, takes one softmax and waits for it. Its time runs from start to exit, in
three phases. One untimed run fills ktune's cache, and the trace of a second must show that the
cached winner ran. The timed runs write no trace. They come in pairs, in which bare and preloaded
take turns to go first.
"""

import argparse
import json
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles

from measure import ROOT, preloading, print_header, print_row, print_titles, require, run_lines

PROGRAM = """
import time
import torch
imported = time.monotonic()
torch.randn(16384, 4096, device="cuda").softmax(-1)
torch.cuda.synchronize()
print(f"imported={imported} launched={time.monotonic()}")
"""
PHASES = ("Start and import", "First launch", "Exit", "All")

Times = list[float]  # Milliseconds, for each of the phases.


def time_process(variables: dict[str, str]) -> Times:
    started = time.monotonic()
    [line] = run_lines([sys.executable, "-c", PROGRAM], variables)
    moments = [started, float(line["imported"]), float(line["launched"]), time.monotonic()]
    phases = [(end - start) * 1000 for start, end in pairwise(moments)]
    return [*phases, sum(phases)]


def warm_up(variables: dict[str, str], folder: Path) -> None:
    time_process(variables)
    trace = folder / "trace.jsonl"
    time_process(variables | {"KTUNE_TRACE": str(trace)})
    events = [json.loads(line) for line in trace.read_text().splitlines()]
    decisions = [event for event in events if event["event"] != "launch"]
    is_redirected = any(event.get("variant", "original") != "original" for event in events)
    if {decision["event"] for decision in decisions} != {"cached"} or not is_redirected:
        raise SystemExit(f"the warm run did not launch a cached winner: {decisions}")


def time_pair(variables: dict[str, str], is_bare_first: bool) -> tuple[Times, Times]:
    if is_bare_first:
        return time_process({}), time_process(variables)
    preloaded = time_process(variables)
    return time_process({}), preloaded


def print_summary(pairs: list[tuple[Times, Times]]) -> None:
    whole = median(bare[-1] for bare, _ in pairs)
    print_titles("Phase", "Bare ms", "Added ms", "Quartiles", "Of the whole bare time")
    for index, phase in enumerate(PHASES):
        low, added, high = quantiles(after[index] - bare[index] for bare, after in pairs)
        print_row(
            phase,
            f"{median(bare[index] for bare, _ in pairs):.0f}",
            f"{added:+.0f}",
            f"{low:+.0f} to {high:+.0f}",
            f"{added / whole:+.1%}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--pairs", type=int, default=7)
    arguments = parser.parse_args()
    require("the start of a PyTorch process", "torch")
    with tempfile.TemporaryDirectory() as folder:
        variables = preloading(arguments.build, "pytorch", Path(folder))
        warm_up(variables, Path(folder))
        print_header("Pair", *(f"{phase}, bare / ktune ms" for phase in PHASES))
        pairs = []
        for index in range(arguments.pairs):
            pairs.append(time_pair(variables, index % 2 == 0))
            cells = (f"{bare:.0f} / {after:.0f}" for bare, after in zip(*pairs[-1], strict=True))
            print_row(index + 1, *cells)
    print()
    print_summary(pairs)


if __name__ == "__main__":
    main()
