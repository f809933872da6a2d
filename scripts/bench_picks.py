#!/usr/bin/env python3
"""Counts how often ktune picks well, on a quiet GPU and beside a busy stream. Needs a GPU.

The candidates are an original and 16 other pairs of block size and items a thread. The program
first times them all without ktune, on a quiet GPU: in interleaved rounds, each a burst of samples
queued behind a delay. A candidate's time is the median of its rounds' medians, and its loss is how
far that lies above the best one's. Then one process is tuned for many keys that mean the same work.
When it is busy, a second thread keeps four kernels of about 1 ms queued on a non-blocking stream.

In the second table the 16 variants are the original's code under other names, so none should win. A
key that is declined counts as a miss in both tables.
"""

import argparse
import json
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

from measure import ROOT, Event, gpu_name, print_row, print_titles, require, run_cold, run_lines

CLOSE = 0.02
NEAR = 0.10

# Items a thread, and threads a block.
Shape = tuple[int, int]

ORIGINAL = (1, 256)
ITEMS = [2, 4, 8, 16]
BLOCKS = [128, 256, 512, 1024]
SHAPES = [ORIGINAL, *((items, block) for items in ITEMS for block in BLOCKS)]

VARIANTS: dict[str, dict[str, Any]] = {
    "shapes": {
        "kernel": "iterate<ITEMS, 0>",
        "params": {"ITEMS": ITEMS, "BLOCK": BLOCKS},
        "block": "BLOCK",
        "grid": "ceil_div(count, ITEMS * BLOCK)",
    },
    "copies": {"kernel": "iterate<1, COPY>", "params": {"COPY": list(range(1, 17))}},
}


@dataclass
class Workload:
    count: int
    steps: int
    rounds: int
    samples: int
    has_copies: bool = False


# Named after their times on an H100. Their data takes 2 MB, 12 MB or 800 MB; its L2 cache has 50.
WORKLOADS = {
    "memory-3us": Workload(1 << 18, 1, rounds=31, samples=31, has_copies=True),
    "compute-30us": Workload(1_500_000, 512, rounds=21, samples=21, has_copies=True),
    "memory-300us": Workload(100_000_000, 1, rounds=15, samples=9),
    "compute-1ms": Workload(1_500_000, 19_200, rounds=11, samples=5, has_copies=True),
    "compute-10ms": Workload(1_500_000, 192_000, rounds=7, samples=3),
}


def picked(decision: Event) -> Shape:
    params = decision.get("params")
    return (params["ITEMS"], params["BLOCK"]) if params else ORIGINAL


def median_seconds(launches: list[dict[str, str]]) -> str:
    return f"{median(float(launch['seconds']) for launch in launches):.3f}"


@dataclass
class Bench:
    build: Path
    runs: int
    paces: list[str]
    file: Path | None
    records: list[dict[str, Any]] = field(default_factory=list)

    def command(self, word: str, name: str, *numbers: int) -> list[str]:
        work = WORKLOADS[name]
        program = self.build / "tests/tuning/picks"
        return [str(each) for each in (program, word, work.count, work.steps, *numbers)]

    def save(self, **record: object) -> None:
        """Writes at every step, so that a run that is cut short leaves its results."""
        self.records.append(record)
        if self.file:
            self.file.write_text(json.dumps({"gpu": gpu_name(), "records": self.records}))

    def time_exhaustively(self, name: str) -> dict[Shape, float]:
        work = WORKLOADS[name]
        shapes = (number for shape in SHAPES for number in shape)
        rounds: dict[Shape, list[float]] = defaultdict(list)
        for line in run_lines(self.command("time", name, work.rounds, work.samples, *shapes)):
            rounds[int(line["items"]), int(line["block"])].append(float(line["us"]))
        exhaustive = [
            {"ITEMS": items, "BLOCK": block, "us": median(times), "rounds": times}
            for (items, block), times in rounds.items()
        ]
        self.save(workload=name, exhaustive=exhaustive)
        return {shape: median(times) for shape, times in rounds.items()}

    def tune(self, name: str, pace: str, variants: str) -> tuple[list[dict[str, str]], list[Event]]:
        rule = {
            "match": "iterate<1, 0>",
            "args": "float out[count], const float in[count], int count, int steps, int run",
            "key": "run",
            "max_keys": self.runs,
            "write_only": ["out"],
            "variants": [{"name": variants, **VARIANTS[variants]}],
        }
        command = self.command(pace, name, self.runs, *ORIGINAL)
        launches, decisions = run_cold(command, self.build, rule)
        self.save(
            workload=name, pace=pace, variants=variants, launches=launches, decisions=decisions
        )
        if len(decisions) != self.runs:
            raise SystemExit(f"{name}: ktune decided {len(decisions)} of {self.runs} keys")
        return launches, decisions

    def count_complete(self, decisions: list[Event]) -> str:
        """A tuning that lost candidates had an easier choice."""
        statuses = ({each["status"] for each in one.get("candidates", [])} for one in decisions)
        return f"{sum(found == {'ok'} for found in statuses)} of {self.runs}"

    def print_picks(self, name: str) -> None:
        times = self.time_exhaustively(name)
        best = min(times.values())
        losses = {shape: us / best - 1 for shape, us in times.items()}
        rivals = (sum(loss <= limit for loss in losses.values()) for limit in (CLOSE, NEAR))
        spread = (f"{best:.1f}", f"{losses[ORIGINAL]:.1%}", ", ".join(map(str, rivals)))
        for pace in self.paces:
            launches, decisions = self.tune(name, pace, "shapes")
            good = sum(
                one["event"] == "tuned" and losses[picked(one)] <= CLOSE for one in decisions
            )
            print_row(
                *(name, *spread, pace, f"{good} of {self.runs}"),
                f"{max(losses[picked(one)] for one in decisions):.1%}",
                *(self.count_complete(decisions), median_seconds(launches)),
            )

    def print_copies(self, name: str) -> None:
        for pace in self.paces:
            launches, decisions = self.tune(name, pace, "copies")
            kept = sum(decision.get("winner") == "original" for decision in decisions)
            print_row(
                *(name, pace, f"{kept} of {self.runs}"),
                *(self.count_complete(decisions), median_seconds(launches)),
            )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(WORKLOADS), help=", ".join(WORKLOADS))
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--variants", nargs="+", choices=list(VARIANTS), default=list(VARIANTS))
    parser.add_argument("--save", type=Path, help="a file for all times and decisions, as JSON")
    parser.set_defaults(paces=["quiet", "busy"])
    paces = parser.add_mutually_exclusive_group()
    for pace in ("quiet", "busy"):
        paces.add_argument(f"--{pace}-only", dest="paces", action="store_const", const=[pace])
    arguments = parser.parse_args()
    if unknown := set(arguments.workloads) - set(WORKLOADS):
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    require("how well ktune picks")
    bench = Bench(arguments.build, arguments.runs, arguments.paces, arguments.save)
    print(gpu_name())
    if "shapes" in arguments.variants:
        print()
        print_titles(
            *(
                "Workload",
                "Best µs",
                "Original's loss",
                f"Candidates within {CLOSE:.0%}, {NEAR:.0%}",
            ),
            *("GPU", f"Picks within {CLOSE:.0%}", "Worst loss", "All timed", "Tuning s"),
        )
        for name in arguments.workloads:
            bench.print_picks(name)
    copied = [name for name in arguments.workloads if WORKLOADS[name].has_copies]
    if "copies" in arguments.variants and copied:
        print()
        print_titles("Identical variants", "GPU", "Original kept", "All timed", "Tuning s")
        for name in copied:
            bench.print_copies(name)


if __name__ == "__main__":
    main()
