#!/usr/bin/env python3
"""Times PyTorch's softmax and norms: eager, compiled, and eager under ktune with a cold cache."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from measure import ROOT, gpu_name, label, preloading, print_row, print_titles, read_decisions

SHAPES = [
    *((524288, 128), (65536, 1024), (32768, 2048), (16384, 4096)),
    *((4096, 16384), (2048, 32768), (1024, 50257), (512, 131072)),
]
BETWEEN = [(335544, 200), (43690, 1536), (9362, 7168), (441, 151936)]
OPERATIONS = ["softmax", "log_softmax", "layer_norm", "rms_norm"]

Case = dict[str, Any]


def list_cases(operations: list[str], types: list[str], compiled: bool) -> list[Case]:
    return [
        {
            "operation": operation,
            "type": name,
            "shape": shape,
            "between": shape in BETWEEN,
            "compile": compiled and "softmax" in operation and shape in SHAPES,
            "two_kernels": "norm" in operation and shape[1] % 4 != 0,
        }
        for operation in operations
        for name in types
        for shape in sorted(SHAPES + BETWEEN, key=lambda shape: shape[1])
    ]


def time_cases(cases: list[Case], variables: dict[str, str]) -> list[Case]:
    done = subprocess.run(
        [sys.executable, ROOT / "scripts/torch_timing.py"],
        input=json.dumps(cases),
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return list(json.loads(done.stdout))


def measure(cases: list[Case], build: Path) -> dict[str, Any]:
    bare = time_cases(cases, {})
    with tempfile.TemporaryDirectory() as folder:
        trace = Path(folder) / "trace.jsonl"
        variables = preloading(build, "pytorch", Path(folder)) | {"KTUNE_TRACE": str(trace)}
        tuned = time_cases([case | {"compile": False} for case in cases], variables)
        decisions = read_decisions(trace)
    for case, before, after in zip(cases, bare, tuned, strict=True):
        case.update(eager=before, ktune=after)
    return {"gpu": gpu_name(), "cases": cases, "decisions": decisions}


def shares(case: Case) -> dict[str, float]:
    """Speeds as shares of the copy's."""
    eager = case["eager"]
    times = {
        "eager": eager["us"],
        "compiled": eager.get("compiled_us"),
        "ktune": case["ktune"]["us"],
    }
    return {name: eager["copy_us"] / us for name, us in times.items() if us}


def print_summary(cases: list[Case]) -> None:
    print_titles("Operation", "Eager", "Compiled", "ktune", "ktune's worst", "Most behind compiled")
    for operation in dict.fromkeys(case["operation"] for case in cases):
        own = [case for case in cases if case["operation"] == operation]
        table = [shares(case) for case in own if not case["between"] and not case["two_kernels"]]
        means = {name: f"{geometric_mean(row[name] for row in table):.1%}" for name in table[0]}
        lags = [row["compiled"] / row["ktune"] - 1 for row in table if "compiled" in row]
        print_row(
            operation,
            *(means.get(name, "") for name in ("eager", "compiled", "ktune")),
            f"{min(row['ktune'] for row in table):.1%}",
            f"{max(lags):.1%}" if lags else "",
        )
    firsts = sorted(case["ktune"]["first_s"] for case in cases)
    print(f"\nFirst sight: median {firsts[len(firsts) // 2]:.1f} s, longest {firsts[-1]:.1f} s.\n")


def cell(case: Case) -> str:
    eager = case["eager"]
    times = [eager["us"], eager.get("compiled_us"), case["ktune"]["us"]]
    return " / ".join(f"{us:.0f}" for us in times if us)


def print_times(cases: list[Case]) -> None:
    operations = list(dict.fromkeys(case["operation"] for case in cases))
    print_titles("Type", "Rows × columns", "Copy", *operations)
    for name, shape in dict.fromkeys((case["type"], tuple(case["shape"])) for case in cases):
        row = [case for case in cases if (case["type"], tuple(case["shape"])) == (name, shape)]
        copy = f"{row[0]['eager']['copy_us']:.0f}"
        print_row(name, f"{shape[0]} × {shape[1]}", copy, *map(cell, row))
    print()
    print_titles("Two kernels", "Statistics, eager / ktune", "Apply, eager / ktune")
    for case in cases:
        if case["two_kernels"]:
            pairs = zip(case["eager"]["kernel_us"], case["ktune"]["kernel_us"], strict=True)
            title = f"{case['operation']}, {case['type']}"
            print_row(title, *(f"{before:.0f} / {after:.0f}" for before, after in pairs))


def plot(results: dict[str, Any], path: Path) -> None:
    from matplotlib import pyplot

    styles = {
        "eager": ("eager", "#8a8a8a"),
        "compiled": ("torch.compile", "#e69f00"),
        "ktune": ("eager under ktune", "#0072b2"),
    }
    figure, grid = pyplot.subplots(2, 2, figsize=(9, 5.4), sharex=True, sharey=True)
    panels = [
        (operation, name) for operation in ("softmax", "layer_norm") for name in ("f32", "bf16")
    ]
    for axes, panel in zip(grid.flat, panels, strict=True):
        own = [case for case in results["cases"] if (case["operation"], case["type"]) == panel]
        for name, (title, colour) in styles.items():
            points = [(c["shape"][1], 100 * shares(c)[name]) for c in own if name in shares(c)]
            if points:
                axes.plot(*zip(*points, strict=True), "o-", label=title, color=colour, markersize=4)
        axes.set_title(", ".join(panel), fontsize=10)
        axes.set_xscale("log", base=2)
        axes.set_xticks([128, 1024, 8192, 65536], ["128", "1024", "8192", "65536"])
        axes.set_ylim(0, 110)
        axes.grid(alpha=0.3)
    grid.flat[0].legend(loc="lower left", fontsize=9)
    figure.supxlabel(f"Row length ({results['gpu'].split(',')[0]})", fontsize=10)
    figure.supylabel("Speed, in % of a plain copy's", fontsize=10)
    figure.tight_layout()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("operations", nargs="*", default=OPERATIONS)
    parser.add_argument("--types", nargs="+", default=["f32", "bf16"])
    parser.add_argument("--no-compiled", action="store_true", help="leave torch.compile out")
    parser.add_argument("--winners", action="store_true", help="list the decisions too")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--save", type=Path, help="a file for the results, as JSON")
    parser.add_argument("--load", type=Path, help="show such a file, and measure nothing")
    parser.add_argument("--plot", type=Path, help="a file for the plot; needs matplotlib")
    arguments = parser.parse_args()
    if arguments.load:
        results = json.loads(arguments.load.read_text())
    else:
        cases = list_cases(arguments.operations, arguments.types, not arguments.no_compiled)
        results = measure(cases, arguments.build)
    if arguments.save:
        arguments.save.write_text(json.dumps(results))
    print(f"{results['gpu']}\n")
    print_summary(results["cases"])
    print_times(results["cases"])
    for decision in results["decisions"] if arguments.winners else []:
        print(decision["rule"], decision["key"], label(decision))
    if arguments.plot:
        plot(results, arguments.plot)


if __name__ == "__main__":
    main()
