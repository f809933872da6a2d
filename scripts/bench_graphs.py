#!/usr/bin/env python3
"""Measures CUDA graphs under `ktune run` without a policy. Needs a GPU.

naive      The kernel of scripts/loop in a plain loop and in three kinds of graph. The gain is
           that of the last run, and is also given as a share of the gain in the same loop.
chain      A graph of 200 short, dependent kernels, with and without `overlap`.
no-winner  Graphs of kernels without PTX. Bare runs and runs with an empty cache take turns, and
           the fastest of each counts, with all of its steps.

The program waits for the GPU after each step. Unless said otherwise, a time is the mean of the last
quarter of a run's steps.
"""

import argparse
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench_overlap import describe_winners, write_policy_without_overlap
from measure import ROOT, print_header, print_row, require, run_lines, verdict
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

Line = dict[str, str]


@dataclass
class Bench:
    arguments: argparse.Namespace
    is_identical: bool = True

    def run(self, program: str, words: list[object], cache: str = "", policy: str = "") -> Line:
        """Without a cache, the run is bare."""
        build: Path = self.arguments.build
        launcher = [build / "ktune", "run", "-q", *(["--policy", policy] if policy else []), "--"]
        command = [*(launcher if cache else []), build / "tests" / "graphs" / program, *words]
        [line] = run_lines(list(map(str, command)), {"KTUNE_CACHE_DIR": os.path.abspath(cache)})
        await_orphans()
        return line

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
            words = [way, self.arguments.size, steps]
            bare = bares[way] = self.run("graphs", words)
            runs = [self.run("graphs", words, way) for _ in range(self.arguments.runs)]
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
            words = ["chain", size, self.arguments.steps]
            bare = self.run("graphs", words)
            print_row(size, "bare", f"{float(bare['late_us']) / CHAIN_LAUNCHES:.2f}", "", "", "")
            runs = [("no overlap", f"own-{size}", "without.yaml")]
            runs += [(f"auto, run {n + 1}", f"auto-{size}", "") for n in range(self.arguments.runs)]
            for name, cache, policy in runs:
                line = self.run("graphs", words, cache, policy)
                print_row(
                    size,
                    name,
                    f"{float(line['late_us']) / CHAIN_LAUNCHES:.2f}",
                    f"{float(bare['late_us']) / float(line['late_us']):.2f}x",
                    self.compare(bare, line),
                    describe_winners(Path(cache)),
                )

    def no_winner(self) -> None:
        print_header("Graph", "Bare us", "Under ktune us", "Cost", "Result")
        for way, steps in ("chain", self.arguments.steps), ("single", 40 * self.arguments.steps):
            words = [way, self.arguments.chain_sizes[0], steps]
            lines = [
                self.run("graphs-without-ptx", words, cache)
                for turn in range(self.arguments.turns)
                for cache in ("", f"{way}-{turn}")
            ]
            bare, tuned = (min(float(line["step_us"]) for line in lines[i::2]) for i in (0, 1))
            cost = f"{tuned / bare - 1:.2%}, {verdict(tuned / bare - 1 <= MOST_COST)}"
            print_row(way, f"{bare:.2f}", f"{tuned:.2f}", cost, self.compare(*lines))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--parts", nargs="+", choices=PARTS, default=PARTS)
    add("--build", type=lambda path: Path(path).resolve(), default=ROOT / "build")
    add("--size", type=int, default=2048, help="of the naive kernel")
    add("--chain-sizes", type=int, nargs="+", default=[1 << 19, 1 << 20], help="in floats")
    add("--steps", type=int, default=3000, help="in each run")
    add("--runs", type=int, default=3, help="under `ktune run`, with one cache")
    add("--turns", type=int, default=3, help="for no-winner")
    bench = Bench(parser.parse_args())
    require("graphs")
    adopt_orphans()
    # Neither the environment nor the working directory may supply a policy.
    os.environ.pop("KTUNE_POLICY", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for part in bench.arguments.parts:
            getattr(bench, part.replace("-", "_"))()
    raise SystemExit(0 if bench.is_identical else 1)


if __name__ == "__main__":
    main()
