"""What `ktune init` and `ktune run` gain on whole programs: bench_programs.py without `--auto`."""

import argparse
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from statistics import geometric_mean, median

from measure import print_row, print_titles
from program_results import Result, cell, judge, middle, ratio, save
from program_runs import OutOfTime, Program, Run, Runner, Setup

HOT_SHARE = 0.95


def kernel_ms(runs: list[Run], kind: str) -> float | None:
    """A sum from which CUPTI lost launches does not count."""
    times = [run.times for run in runs if run.kind == kind and run.times]
    return middle([each["ns"] / 1e6 for each in times if not each["lost"]])


def wall_times(runs: list[Run], kind: str) -> list[float]:
    """Those without CUPTI, if there are any."""
    chosen = [run for run in runs if run.kind == kind]
    return [run.wall_s for run in [run for run in chosen if not run.times] or chosen]


def simplify(name: str) -> str:
    """Without what a rule's `match` ignores: spaces, and the suffixes of numbers."""
    return re.sub(r"\s|(?<=\d)[ul]+\b", "", name)


def is_named(policy: str, symbol: str, name: str) -> bool:
    """Reads rules as `ktune init` writes them. One that is commented out does not count."""
    patterns = re.findall(r"""(?m)^\s*(?:- )?match: ["']?(.*?)["']?$""", policy)
    signature = simplify(name.removeprefix("void "))
    return any(
        pattern == symbol or re.search(rf"(^|::){re.escape(simplify(pattern))}\(", signature)
        for pattern in patterns
    )


def demangle(symbol: str) -> str:
    with suppress(FileNotFoundError):
        return subprocess.check_output(["c++filt", symbol], text=True).strip()
    return symbol


def list_hot_kernels(bare: Run, policy: str, decisions: list[Result]) -> list[Result]:
    hot: list[Result] = []
    if not bare.times or not bare.times["ns"]:
        return hot
    for symbol, total in sorted(bare.times["kernels"].items(), key=lambda item: -item[1]["ns"]):
        if sum(each["share"] for each in hot) >= HOT_SHARE:
            break
        name = demangle(symbol)
        own = [each for each in decisions if each.get("symbol") == symbol]
        hot.append(
            {
                "kernel": name,
                "symbol": symbol,
                "launches": total["launches"],
                "share": total["ns"] / bare.times["ns"],
                "has_rule": bool(own) or is_named(policy, symbol, name),
                "is_tuned": any("winner" in each for each in own),
            }
        )
    return hot


def describe(runner: Runner) -> Result:
    runs = runner.runs
    policy = runner.policy.read_text() if runner.policy.exists() else ""
    decisions = runner.read_decisions()
    bare = wall_times(runs, "bare")
    return asdict(runner.program) | {
        "bare_kernel_ms": kernel_ms(runs, "bare"),
        "warm_kernel_ms": kernel_ms(runs, "warm"),
        "speed_up": ratio(kernel_ms(runs, "bare"), kernel_ms(runs, "warm")),
        "bare_s": median(bare),
        "first_s": middle(wall_times(runs, "first")),
        "warm_s": middle(wall_times(runs, "warm")),
        "noise": ratio(max(bare) - min(bare), median(bare)) if len(bare) > 1 else None,
        "check": judge(runner.program, runs),
        "failed": any(run.problem for run in runs),
        "hot_kernels": list_hot_kernels(runs[0], policy, decisions),
        "policy": policy,
        "decisions": decisions,
        "runs": [asdict(run) for run in runs],
    }


def list_tuning_s(result: Result) -> list[float]:
    """For each kernel, over all its keys."""
    seconds: dict[str, float] = {}
    for decision in result["decisions"]:
        if "winner" in decision:
            symbol = decision["symbol"]
            seconds[symbol] = seconds.get(symbol, 0) + decision.get("tuning_ms", 0) / 1000
    return list(seconds.values())


def summarize(group: str, results: list[Result]) -> Result:
    gains = [each["speed_up"] for each in results if each["speed_up"] and not each["failed"]]
    hot = [kernel for each in results for kernel in each["hot_kernels"]]
    return {
        "group": group,
        "programs": len(results),
        "measured": len(gains),
        "failed": sum(each["failed"] for each in results),
        "geometric_mean": geometric_mean(gains) if gains else None,
        "median": middle(gains),
        "hot": len(hot),
        "with_rule": sum(kernel["has_rule"] for kernel in hot),
        "tuned": sum(kernel["is_tuned"] for kernel in hot),
        "median_tuning_s": middle([each for result in results for each in list_tuning_s(result)]),
    }


def summarize_groups(results: list[Result]) -> list[Result]:
    groups = dict.fromkeys(each["group"] for each in results)
    parts = {group: [each for each in results if each["group"] == group] for group in groups}
    return [summarize(group, part) for group, part in (parts | {"all": results}).items()]


def print_program(result: Result) -> None:
    hot = result["hot_kernels"]
    has_losses = any(run["times"] and run["times"]["lost"] for run in result["runs"])
    print_row(
        result["name"],
        *(cell(result[name]) for name in ("bare_kernel_ms", "warm_kernel_ms", "speed_up")),
        *(cell(result[name]) for name in ("bare_s", "first_s", "warm_s")),
        cell(result["noise"], ".0%"),
        result["check"] + ("; CUPTI lost launches" if has_losses else ""),
        f"{sum(kernel['has_rule'] for kernel in hot)} of {len(hot)}" if hot else "",
        cell(sum(list_tuning_s(result)), ".1f"),
    )


def print_decisions(results: list[Result]) -> None:
    print()
    print_titles("Program", "Kernel", "Winner", "Gain", "Tuning s")
    for result in results:
        for decision in result["decisions"]:
            params = (f"{name}={value}" for name, value in decision.get("params", {}).items())
            winner = decision.get("winner") or f"declined: {decision.get('declined')}"
            print_row(
                result["name"],
                f"`{decision['kernel'][:40]}`",
                " ".join([winner, *params]),
                cell(decision.get("speedup")),
                cell(ratio(decision.get("tuning_ms"), 1000), ".1f"),
            )


def print_groups(results: list[Result]) -> None:
    print()
    print_titles(
        *("Group", "Measured", "Failed", "Geometric mean", "Median"),
        *("Hot kernels", "With a rule", "Tuned", "Median tuning s"),
    )
    for group in summarize_groups(results):
        print_row(
            group["group"],
            f"{group['measured']} of {group['programs']}",
            group["failed"],
            *(cell(group[name]) for name in ("geometric_mean", "median")),
            *(group[name] for name in ("hot", "with_rule", "tuned")),
            cell(group["median_tuning_s"]),
        )


def tune(runner: Runner) -> None:
    if not runner.setup.policy:
        runner.run("init")
    runner.run("first")


def time_in_turn(runner: Runner, arguments: argparse.Namespace) -> None:
    """The first bare run is the partner of the first warm one."""
    runner.run("warm", with_cupti=True)
    for with_cupti in [True] * (arguments.pairs - 1) + [False] * arguments.wall_pairs:
        if any(run.problem == "timed out" for run in runner.runs):
            return
        runner.run("bare", with_cupti)
        runner.run("warm", with_cupti)


def measure(runners: list[Runner], arguments: argparse.Namespace, results: list[Result]) -> None:
    """Only `init` and the first runs share the GPU."""
    for runner in runners:
        runner.run("bare", with_cupti=True)
        bare = runner.runs[0]
        if runner.setup.cupti and not bare.problem and not bare.times:
            print(f"CUPTI gave no times for {runner.program.name}: {bare.output[:300]}")
    working = [runner for runner in runners if not runner.runs[0].problem]
    with ThreadPoolExecutor(arguments.jobs) as pool:
        list(pool.map(tune, working))
    for runner in runners:
        if runner in working:
            time_in_turn(runner, arguments)
        results.append(describe(runner))
        print_program(results[-1])
        save(arguments, {"groups": summarize_groups(results), "programs": results})


def measure_gains(
    programs: list[Program], setup: Setup, arguments: argparse.Namespace, work: Path
) -> list[Result]:
    print_titles(
        *("Program", "Bare kernel ms", "Warm kernel ms", "Speed-up", "Bare s", "First s"),
        *("Warm s", "Noise", "Check", "Hot kernels with a rule", "Tuning s"),
    )
    results: list[Result] = []
    with suppress(OutOfTime):
        for start in range(0, len(programs), arguments.jobs):
            batch = programs[start : start + arguments.jobs]
            measure([Runner(each, setup, work / each.name) for each in batch], arguments, results)
    print_decisions(results)
    print_groups(results)
    return results
