"""What `ktune run` without a policy costs whole programs: `bench_programs.py --auto`."""

import argparse
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from statistics import median

from measure import print_row, print_titles, verdict
from orphans import PATIENCE_S, adopt_orphans, await_orphans
from program_results import Result, cell, judge, middle, ratio, save
from program_runs import OutOfTime, Program, Run, Runner, Setup

FIRST_SHARE = 0.05
FIRST_S = 0.1
WARM_SHARE = 0.01
SPEED_OF_INIT = 0.95

# With the default KTUNE_HOT_S, a kernel that takes less in a run never becomes hot.
LEAST_RUN_MS = 10
LAUNCH_MS = 0.005  # This much of each launch does not count.

AIMS = {
    "first_is_met": f"A first run takes at most {FIRST_SHARE:.0%} or {FIRST_S} s longer",
    "settled": "The runs come to one that starts no process",
    "warm_is_met": f"A warm run takes at most {WARM_SHARE:.0%} longer beyond noise",
    "warm_is_alone": "No timed warm run starts a process",
    "init_is_met": f"A warm run has {SPEED_OF_INIT:.0%} of the speed under `ktune init`'s policy",
}


def has_failed(runner: Runner) -> bool:
    return any(run.problem for run in runner.runs)


def is_becoming_hot(kernel: Result, before: Result) -> bool:
    has_grown = kernel["undecided_ms"] > before.get("undecided_ms", 0)
    run_ms = kernel["run_ms"] + kernel["saved_ms"] - kernel["launches"] * LAUNCH_MS
    return bool(has_grown and run_ms >= LEAST_RUN_MS)


class Study:
    """A program's runs. Those under `ktune init`'s policy have a folder and a cache apart."""

    def __init__(self, program: Program, setup: Setup, folder: Path, with_init: bool) -> None:
        self.auto = Runner(program, setup, folder)
        self.init = Runner(program, setup, folder / "init") if with_init else None
        self.first_pairs: list[tuple[Run, Run]] = []
        self.warm_pairs: list[tuple[Run, Run]] = []
        self.init_runs: list[Run] = []
        self.runs_on_cache = 1  # The last of the first runs leaves its cache.
        self.settled: bool | None = None
        self.settled_decisions = 0
        self.is_complete = False

    def runs(self) -> list[Run]:
        return self.auto.runs + (self.init.runs if self.init else [])

    def run(self, runner: Runner, kind: str) -> Run:
        """A tuner that finishes alone is waited for, or it would disturb the next run."""
        try:
            run = runner.run(kind)
        finally:
            orphans = await_orphans(min(PATIENCE_S, runner.setup.deadline - time.monotonic()))
        if orphans.were_killed and orphans.waited_s < PATIENCE_S:
            raise OutOfTime
        run.orphans = orphans
        if orphans.were_killed:
            run.problem = run.problem or "left a process"
        return run

    def run_cold(self, kind: str) -> Run:
        for name in ("cache", "cuda"):
            shutil.rmtree(self.auto.folder / name, ignore_errors=True)
        return self.run(self.auto, kind)

    def time_first(self, pairs: int) -> None:
        while len(self.first_pairs) < pairs and not has_failed(self.auto):
            bare = self.run_cold("bare")
            if not bare.problem:
                self.first_pairs.append((bare, self.run_cold("first")))

    def settle(self, max_runs: int) -> None:
        """A run without a process shows nothing while a kernel is on its way to becoming hot."""
        while self.runs_on_cache < max_runs and not has_failed(self.auto):
            before = self.auto.read_usage()
            self.settled = not self.run(self.auto, "further").orphans.count
            self.runs_on_cache += 1
            if self.settled and not any(
                is_becoming_hot(kernel, before.get(symbol, {}))
                for symbol, kernel in self.auto.read_usage().items()
            ):
                break
        self.settled_decisions = len(self.auto.read_decisions())
        if self.init and self.settled and not has_failed(self.auto):
            self.init.reference = self.auto.reference
            if not self.run(self.init, "init").problem:
                self.run(self.init, "first")

    def time_warm(self, pairs: int) -> None:
        while self.settled and len(self.warm_pairs) < pairs and not has_failed(self.auto):
            self.warm_pairs.append((self.run(self.auto, "bare"), self.run(self.auto, "warm")))
            if self.init and not has_failed(self.init):
                self.init_runs.append(self.run(self.init, "warm"))
        self.is_complete = True


def settle_apart(study: Study, max_runs: int) -> Study:
    """Each job is a process, so that it adopts only its own program's orphans."""
    adopt_orphans()
    with suppress(OutOfTime):
        study.settle(max_runs)
    return study


def describe_first(pairs: list[tuple[Run, Run]]) -> Result:
    if not pairs:
        return {}
    bare_s = median(bare.wall_s for bare, _ in pairs)
    added_s = median(first.wall_s - bare.wall_s for bare, first in pairs)
    return {
        "bare_s": bare_s,
        "first_added_s": added_s,
        "first_added": added_s / bare_s,
        "first_is_met": added_s <= max(FIRST_SHARE * bare_s, FIRST_S),
    }


def describe_warm(pairs: list[tuple[Run, Run]], init_runs: list[Run]) -> Result:
    if not pairs:
        return {}
    bare_s = [bare.wall_s for bare, _ in pairs]
    warm_s = median(warm.wall_s for _, warm in pairs)
    added = median(warm.wall_s - bare.wall_s for bare, warm in pairs) / median(bare_s)
    noise = (max(bare_s) - min(bare_s)) / median(bare_s)
    starts = sum(warm.orphans.count > 0 for _, warm in pairs)
    init_s = middle([run.wall_s for run in init_runs])
    speed = ratio(init_s, warm_s)
    return {
        "warm_pairs": len(pairs),
        "warm_s": warm_s,
        "warm_added": added,
        "noise": noise,
        "warm_is_met": added <= WARM_SHARE + noise,
        "warm_starts": starts,
        "warm_is_alone": not starts,
        "init_s": init_s,
        "speed_of_init": speed,
        "init_is_met": None if speed is None else speed >= SPEED_OF_INIT,
    }


def describe(study: Study) -> Result:
    runs = study.runs()
    decisions = study.auto.read_decisions()
    return (
        asdict(study.auto.program)
        | describe_first(study.first_pairs)
        | describe_warm(study.warm_pairs, study.init_runs)
        | {
            "runs_on_cache": study.runs_on_cache,
            "settled": study.settled,
            "late_decisions": len(decisions) - study.settled_decisions if study.warm_pairs else 0,
            "winners": sum(each.get("winner", "original") != "original" for each in decisions),
            "check": judge(study.auto.program, runs),
            "failed": any(run.problem for run in runs),
            "complete": study.is_complete,
            "decisions": decisions,
            "runs": [asdict(run) for run in runs],
        }
    )


def judged(result: Result, name: str, style: str, aim: str) -> str:
    return cell(result.get(name), style) + (" MISSED" if result.get(aim) is False else "")


def describe_starts(result: Result) -> str:
    if "warm_starts" not in result:
        return ""
    late = f", {result['late_decisions']} new decisions" if result["warm_starts"] else ""
    return f"{result['warm_starts']} of {result['warm_pairs']}{late}"


def print_program(result: Result) -> None:
    runs = result["runs_on_cache"]
    print_row(
        result["name"],
        *(cell(result.get("bare_s"), ".3f"), cell(result.get("first_added_s"), "+.3f")),
        judged(result, "first_added", "+.1%", "first_is_met"),
        {True: runs, False: f"over {runs}", None: ""}[result["settled"]],
        *(result["winners"], cell(result.get("warm_s"), ".3f")),
        judged(result, "warm_added", "+.1%", "warm_is_met"),
        *(cell(result.get("noise"), ".1%"), describe_starts(result)),
        judged(result, "speed_of_init", ".0%", "init_is_met"),
        result["check"] + ("" if result["complete"] else "; cut short"),
    )


def print_aims(results: list[Result]) -> None:
    print()
    for aim, text in AIMS.items():
        known = [each for each in results if each.get(aim) is not None and not each["failed"]]
        missed = [each["name"] for each in known if not each[aim]]
        if known:
            count = f"{len(known) - len(missed)} of {len(known)}"
            print(f"{text}: {count}, {verdict(not missed)}", *missed)


def measure(studies: list[Study], arguments: argparse.Namespace, done: dict[str, Result]) -> None:
    """Only the runs that warm the caches up share the GPU."""

    def record(study: Study) -> None:
        done[study.auto.program.name] = describe(study)
        save(arguments, {"programs": list(done.values())})

    for study in studies:
        study.time_first(arguments.first_pairs or arguments.pairs)
        record(study)
    with ProcessPoolExecutor(len(studies), get_context("fork")) as pool:
        studies = list(pool.map(settle_apart, studies, repeat(arguments.max_runs)))
    for study in studies:
        # The deadline may have ended the settling, which must not pass for its limit.
        if time.monotonic() >= study.auto.setup.deadline:
            raise OutOfTime
        study.time_warm(arguments.pairs)
        record(study)
        print_program(done[study.auto.program.name])


def measure_costs(
    programs: list[Program], setup: Setup, arguments: argparse.Namespace, work: Path
) -> list[Result]:
    adopt_orphans()
    print_titles(
        *("Program", "Bare s", "First adds s", "First adds", "Runs until warm", "Winners"),
        *("Warm s", "Warm adds", "Noise", "Warm runs with a process", "Speed of `init`", "Check"),
    )
    done: dict[str, Result] = {}
    with suppress(OutOfTime):
        for start in range(0, len(programs), arguments.jobs):
            batch = programs[start : start + arguments.jobs]
            studies = [Study(each, setup, work / each.name, arguments.with_init) for each in batch]
            measure(studies, arguments, done)
    results = list(done.values())
    for result in results:
        if not result["complete"]:
            print_program(result)
    print_aims(results)
    return results
