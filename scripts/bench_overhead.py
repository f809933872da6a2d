#!/usr/bin/env python3
"""Measures the host time that ktune adds to launches, and to the start of a process."""

import argparse
import json
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import mean, median

from measure import ROOT, gpu_name, has_gpu, is_simulated, preloading, print_row, print_titles

POLICY = ROOT / "scripts" / "overhead" / "ktune.yaml"
RECOMPILING_POLICY = POLICY.with_name("recompile.yaml")
STARTS = 1000

NO_RULE, REDIRECTED, SOFTMAX, RECOMPILED = "plain", "ruled", "softmax", "recompiled"
KINDS = (NO_RULE, REDIRECTED, SOFTMAX, RECOMPILED)


@dataclass
class Situation:
    name: str
    flags: tuple[str, ...] = ()
    kinds: tuple[str, ...] = KINDS
    further_rules: int = 0
    traced: bool = False
    # The median leaves out the batches in which a thread lost its core.
    summarise: Callable[[list[float]], float] = median


CROWD = ("-m", "100")
SITUATIONS = [
    Situation("One thread"),
    Situation("8 threads", ("-t", "8")),
    Situation("48 pairs of buffers and 8 sizes in turn", ("-b", "48", "-s", "8")),
    Situation("4,096 sizes in turn", ("-s", "4096")),
    Situation("The same, 8 threads", ("-s", "4096", "-t", "8")),
    Situation("65,536 sizes in turn, too many to remember", ("-s", "65536"), KINDS[:3]),
    Situation("The same, 8 threads", ("-s", "65536", "-t", "8"), KINDS[:3]),
    Situation("1,000 rules, one of 10,000 kernels", CROWD, (NO_RULE, REDIRECTED), 999),
    Situation("The same, all kernels in turn", (*CROWD, "-a"), (NO_RULE, REDIRECTED), 999),
    Situation("With `KTUNE_TRACE`", traced=True, summarise=mean),
]
# These time the driver's own code too, so the simulated one would mislead.
WITH_DRIVER = [
    Situation("A stream other than the default one", ("-q",)),
    Situation("A `CUkernel`", ("-k",)),
]
REAL = Situation("Real launches of a `CUkernel`", ("-k", "-r"))

# The sink swallows launches, but not the events around a sampled one, which reach the driver. Most
# batches hold no sample, so only the mean counts them. Real launches also show what an event costs
# in a busy stream.
SAMPLED = [Situation("A `CUfunction`")]
# With fewer cores, the mean would count the threads' waits for one.
if len(os.sched_getaffinity(0)) > 8:
    SAMPLED.append(Situation("The same, 8 threads", ("-t", "8")))
SAMPLED_WITH_DRIVER = [
    *WITH_DRIVER,
    Situation("Real launches of a `CUfunction`", ("-r",)),
    REAL,
]
SAMPLED_RUNS = 3
NEVER_HOT = {"KTUNE_HOT_S": "1e9"}


def cpu_name() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    return f"{next(names, 'CPU')}, {len(os.sched_getaffinity(0))} cores"


def write_policy(folder: Path, further_rules: int) -> Path:
    """The rule that matters comes last."""
    rules = [{"match": f"absent_{i}", "variants": [{"block": 64}]} for i in range(further_rules)]
    path = folder / "ktune.yaml"
    path.write_text(json.dumps({"include": [str(POLICY)], "kernels": rules}))
    return path


@dataclass
class Bench:
    build: Path
    folder: Path
    variables: dict[str, str]

    def time_batches(
        self, situation: Situation, kernel: str, policy: Path | str
    ) -> tuple[list[float], list[float]]:
        """Nanoseconds in each batch: a bare launch, and what ktune adds."""
        programs = self.build / "tests" / "overhead"
        image = programs / "kernels.fatbin"
        command = [str(programs / "overhead"), *situation.flags, str(image), kernel]
        trace = self.folder / "trace.jsonl"
        variables = self.variables | preloading(self.build, policy, self.folder) | NEVER_HOT
        variables["KTUNE_TRACE"] = str(trace) if situation.traced else ""
        done = subprocess.run(command, env=variables, capture_output=True, text=True, check=False)
        trace.unlink(missing_ok=True)
        if done.returncode != 0:
            raise SystemExit(f"{done.stderr}{command[0]} ended with status {done.returncode}")
        batches = [json.loads(line) for line in done.stdout.splitlines()]
        return (
            [batch["bare"] for batch in batches],
            [batch["ktune"] - batch["bare"] for batch in batches],
        )

    def time_launches(self, situation: Situation, kind: str) -> tuple[float, float]:
        own = write_policy(self.folder, situation.further_rules)
        others: dict[str, str | Path] = {SOFTMAX: "pytorch", RECOMPILED: RECOMPILING_POLICY}
        kernel = REDIRECTED if kind == RECOMPILED else kind
        bare, added = self.time_batches(situation, kernel, others.get(kind, own))
        return situation.summarise(bare), situation.summarise(added)

    def print_sampled(self, situations: list[Situation]) -> None:
        """The program insists that its ruled kernel is redirected, so that rule comes first."""
        titles = ("Mean, with sampling", "Range of the means", "Median batch", "A bare launch")
        print_titles("Nanoseconds added under `auto`", *titles)
        for situation in situations:
            runs = [
                self.time_batches(situation, NO_RULE, f"{POLICY}:auto") for _ in range(SAMPLED_RUNS)
            ]
            means = [mean(added) for _, added in runs]
            print_row(
                *(situation.name, f"{median(means):.1f}", f"{min(means):.1f} to {max(means):.1f}"),
                f"{median(median(added) for _, added in runs):.1f}",
                f"{median(median(bare) for bare, _ in runs):.1f}",
            )
        if not any(self.folder.glob("cache/usage/*.json")):
            print("The cache holds no usage, so these launches may not have been sampled.")

    def print_situation(self, situation: Situation) -> None:
        cells = []
        for kind in KINDS:
            if kind not in situation.kinds:
                cells.append("")
                continue
            bare, added = self.time_launches(situation, kind)
            share = f" ({added / bare:.1%} of {bare:.0f})" if situation is REAL else ""
            cells.append(f"{added:.1f}{share}")
        print_row(situation.name, *cells)

    def print_start(self) -> None:
        program = shutil.which("true") or "/bin/true"
        preloaded = self.variables | preloading(self.build, "pytorch", self.folder)
        pairs = [
            (time_start(program, self.variables), time_start(program, preloaded))
            for _ in range(STARTS)
        ]
        bare = median(without for without, _ in pairs)
        added = median(with_ktune - without for without, with_ktune in pairs)
        print(f"\nStarting `true` takes {bare:.2f} ms, and {added:.2f} ms more with ktune.")


def time_start(program: str, variables: dict[str, str]) -> float:
    started = time.perf_counter()
    os.waitpid(os.posix_spawn(program, [program], variables), 0)
    return (time.perf_counter() - started) * 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--auto", action="store_true", help="only the launches under `auto`")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    variables = dict(os.environ)
    on_gpu = has_gpu() and not is_simulated()
    if not on_gpu:
        variables["LD_LIBRARY_PATH"] = str(build / "sim")
    print(f"{cpu_name()}; {gpu_name() if on_gpu else 'the simulated driver tunes'}\n")
    titles = ("No rule", "Redirected", "Redirected by `pytorch`", "Recompiled")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(build, Path(folder), variables)
        bench.print_sampled(SAMPLED + (SAMPLED_WITH_DRIVER if on_gpu else []))
        if not arguments.auto:
            print()
            print_titles("Nanoseconds added", *titles)
            for situation in SITUATIONS + ([*WITH_DRIVER, REAL] if on_gpu else []):
                bench.print_situation(situation)
            bench.print_start()
    if not on_gpu:
        print("SKIPPED, for want of a GPU: other streams, `CUkernel` handles and real launches")


if __name__ == "__main__":
    main()
