#!/usr/bin/env python3
"""Times a short PyTorch process, bare and under KTUNE_POLICY=pytorch. Needs a GPU.

The process imports torch, takes one softmax and waits for it. Its time runs from start to exit. One
untimed run fills ktune's cache, and the trace of a second must show that the cached winner ran. The
timed runs write no trace. They come in pairs, in which bare and preloaded take turns to go first.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from measure import ROOT, preloading, print_header, print_row, print_titles, require, run_lines

PROGRAM = """
import torch
torch.randn(16384, 4096, device="cuda").softmax(-1)
torch.cuda.synchronize()
"""


def time_process(variables: dict[str, str]) -> float:
    started = time.perf_counter()
    run_lines([sys.executable, "-c", PROGRAM], variables)
    return (time.perf_counter() - started) * 1000


def warm_up(variables: dict[str, str], folder: Path) -> None:
    time_process(variables)
    trace = folder / "trace.jsonl"
    time_process(variables | {"KTUNE_TRACE": str(trace)})
    events = [json.loads(line) for line in trace.read_text().splitlines()]
    decisions = [event for event in events if event["event"] != "launch"]
    is_redirected = any(event.get("variant", "original") != "original" for event in events)
    if {decision["event"] for decision in decisions} != {"cached"} or not is_redirected:
        raise SystemExit(f"the warm run did not launch a cached winner: {decisions}")


def time_pair(variables: dict[str, str], is_bare_first: bool) -> tuple[float, float]:
    if is_bare_first:
        return time_process({}), time_process(variables)
    preloaded = time_process(variables)
    return time_process({}), preloaded


def print_times(title: str, times: list[float], form: str) -> None:
    print_row(title, *(format(summarise(times), form) for summarise in (median, min, max)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--pairs", type=int, default=7)
    arguments = parser.parse_args()
    require("the start of a PyTorch process", "torch")
    with tempfile.TemporaryDirectory() as folder:
        variables = preloading(arguments.build, "pytorch", Path(folder))
        warm_up(variables, Path(folder))
        print_header("Pair", "Bare ms", "Preloaded ms")
        pairs = []
        for index in range(arguments.pairs):
            pairs.append(time_pair(variables, index % 2 == 0))
            print_row(index + 1, *(f"{ms:.0f}" for ms in pairs[-1]))
    print()
    print_titles("All pairs", "Median", "Lowest", "Highest")
    print_times("Bare, ms", [bare for bare, _ in pairs], ".0f")
    print_times("Preloaded, ms", [preloaded for _, preloaded in pairs], ".0f")
    print_times("Difference in a pair, ms", [after - bare for bare, after in pairs], "+.0f")
    print_times("The same, of the bare time", [after / bare - 1 for bare, after in pairs], "+.1%")


if __name__ == "__main__":
    main()
