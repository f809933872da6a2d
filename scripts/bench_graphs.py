#!/usr/bin/env python3
"""Measures CUDA graphs under `ktune run` without a policy. Needs a GPU.

naive      The kernel of scripts/loop in a plain loop and in three kinds of graph. Runs share a
           cache until one starts no process. That run's gain is also given as a share of the gain
           in the same loop.
chain      A graph of 200 short, dependent kernels, with and without `overlap`.
no-winner  Graphs of kernels without PTX, with an empty cache. In each run, replays through ktune
           take turns with replays past it, and all count. A bare run is the control.

The program waits for the GPU after each step. Unless said otherwise, a time is the mean of the last
quarter of a run's steps.
"""

import argparse
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from bench_overlap import describe_winners, write_policy_without_overlap
from measure import (
    ROOT,
    ktune_run,
    print_header,
    print_row,
    require,
    run_lines,
    run_until_warm,
    verdict,
    without_policy,
)
from orphans import adopt_orphans, await_orphans

PARTS = ["naive", "chain", "no-winner"]
# Each way, and the plain loop with the same launches.
WAYS = {
    "loop": "loop",
    "built": "loop",
    "captured": "loop",
    "changing-loop": "changing-loop",
    "changing": "changing-loop",
}
LEAST_SHARE_OF_GAIN = 0.9
MOST_COST = 0.01
CHAIN_LAUNCHES = 200
CHAIN_SIZES = [1 << 19, 2 << 19, 3 << 19]

Line = dict[str, str]


@dataclass
class Bench:
    arguments: argparse.Namespace
    is_identical: bool = True

    def program(self, name: str, *words: object) -> list[str]:
        return [str(self.arguments.build / "tests" / "graphs" / name), *map(str, words)]

    def compare(self, bare: Line, *others: Line) -> str:
        is_identical = all(other["hash"] == bare["hash"] for other in others)
        self.is_identical &= is_identical
        return "identical" if is_identical else "DIFFERENT"

    def naive(self) -> None:
        print_header("Way", "Bare us", "Under ktune us", "Gain", "Share of the loop's", "Result")
        gains: dict[str, float] = {}
        bares: dict[str, Line] = {}
        for way, loop in WAYS.items():
            # A changing step has one launch, and the others have two.
            steps = self.arguments.steps * (2 if way.startswith("changing") else 1)
            program = self.program("graphs", way, self.arguments.size, steps)
            [bare] = [bares[way]] = run_lines(program)
            runs = run_until_warm(ktune_run(self.arguments.build, way) + program)
            gains[way] = float(bare["late_us"]) / float(runs[-1]["late_us"])
            share = gains[way] / gains[loop]
            print_row(
                way,
                f"{float(bare['late_us']):.1f}",
                ", ".join(f"{float(run['late_us']):.1f}" for run in runs),
                f"{gains[way]:.2f}x",
                f"{share:.0%}, {verdict(share >= LEAST_SHARE_OF_GAIN)}" if way != loop else "",
                self.compare(bares[loop], bare, *runs),
            )

    def chain(self) -> None:
        print_header("Floats", "Run", "Us a kernel", "Gain", "Result", "Winner")
        write_policy_without_overlap(Path("without.yaml"))
        for size in self.arguments.chain_sizes:
            program = self.program("graphs", "chain", size, self.arguments.steps)
            [bare] = run_lines(program)
            print_row(size, "bare", f"{float(bare['late_us']) / CHAIN_LAUNCHES:.2f}", "", "", "")
            for name, policy in ("no overlap", "without.yaml"), ("auto", "auto"):
                cache = f"{name}-{size}"
                runs = run_until_warm(
                    ktune_run(self.arguments.build, cache, "--policy", policy) + program
                )
                print_row(
                    size,
                    name,
                    ", ".join(f"{float(run['late_us']) / CHAIN_LAUNCHES:.2f}" for run in runs),
                    f"{float(bare['late_us']) / float(runs[-1]['late_us']):.2f}x",
                    self.compare(bare, *runs),
                    describe_winners(Path(cache)),
                )

    def no_winner(self) -> None:
        print_header("Graph", "Bare us", "Control", "Cost", "Verdict", "Result")
        for way, steps in ("chain", self.arguments.steps), ("single", 40 * self.arguments.steps):
            size = self.arguments.chain_sizes[0]
            program = self.program("graphs-without-ptx", f"{way}-cost", size, steps)
            [bare] = run_lines(program)
            runs: list[Line] = []
            for run in range(self.arguments.runs):
                runs += run_lines(ktune_run(self.arguments.build, f"{way}-{run}") + program)
                await_orphans()
            if any(run["is_hooked"] != "1" for run in runs):
                raise SystemExit("The replays that should go past ktune took the same way.")
            costs = [float(run["cost"]) for run in runs]
            print_row(
                *(way, bare["bare_us"], f"{float(bare['cost']):.2%}"),
                ", ".join(f"{cost:.2%}" for cost in costs),
                *(verdict(median(costs) <= MOST_COST), self.compare(bare, *runs)),
            )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    add("--size", type=int, default=2048, help="of the naive kernel")
    add("--chain-sizes", type=int, nargs="+", default=CHAIN_SIZES, help="in floats")
    add("--steps", type=int, default=3000, help="in each run")
    add("--runs", type=int, default=3, help="for no-winner")
    bench = Bench(parser.parse_args())
    require("graphs")
    adopt_orphans()
    with without_policy():
        for part in bench.arguments.parts:
            getattr(bench, part.replace("-", "_"))()
    raise SystemExit(0 if bench.is_identical else 1)


if __name__ == "__main__":
    main()
