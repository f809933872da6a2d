#!/usr/bin/env python3
"""Runs ten PyTorch models bare and under KTUNE_POLICY=pytorch. Needs a GPU.

Each figure comes from a process of its own, and only one uses the GPU at a time. A model runs with
an empty cache, bare, and warm. One with long runs then runs bare again. The gap between the two
bare runs' losses is the control for the gap between bare and warm. A step's time is the median, and
a start lasts from the first use of the GPU to the end of the first step.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from measure import ROOT, preloading, print_header, print_row, read_decisions, require
from operation_speeds import print_families

LANGUAGE_MODELS = ("llama-prefill", "llama", "gpt2", "bert")
IMAGE_MODELS = ("vit", "swin", "convnext", "resnet", "unet", "unet-inference")
MODELS = LANGUAGE_MODELS + IMAGE_MODELS
FURTHER = {
    "graph": "In a graph, bare / ktune ms",
    "lengths": "Tuning s, varying lengths",
    "compile": "`torch.compile` ms",
    "channels-last": "`channels_last` ms",
}
LENGTHS = 40
SHORT_STEPS = 10
LONG_STEPS = 200

Process = subprocess.Popen[str]
Result = dict[str, Any]


@dataclass
class Run:
    mode: str = "eager"
    steps: int = SHORT_STEPS
    cache: str | None = None  # A bare run has none.
    is_traced: bool = False
    kernels: bool = False


def plan_runs(model: str, arguments: argparse.Namespace) -> dict[str, Run]:
    cache = "all" if arguments.one_cache else model
    steps = LONG_STEPS if model in arguments.long else SHORT_STEPS
    # The first run to use a library is slow to start, which must not be the bare one.
    runs = {
        "first": Run(cache=cache, is_traced=True),
        "bare": Run(steps=steps, kernels=arguments.kernels),
        "warm": Run(steps=steps, cache=cache, kernels=arguments.kernels),
    }
    if model in arguments.long:
        runs["control"] = Run(steps=steps)
    if "graph" in arguments.further:
        runs |= {"bare graph": Run("graph"), "graph": Run("graph", cache=cache)}
    if "lengths" in arguments.further and model in LANGUAGE_MODELS:
        runs["lengths"] = Run("lengths", LENGTHS, f"{model}-lengths", is_traced=True)
    if "compile" in arguments.further:
        runs["compile"] = Run("compile")
    if "channels-last" in arguments.further and model in IMAGE_MODELS:
        runs["channels-last"] = Run("channels-last")
    return runs


class Study:
    """A model's processes. They import while the model before it is measured."""

    def __init__(self, model: str, arguments: argparse.Namespace, folder: Path) -> None:
        self.model, self.folder = model, folder
        self.runs = plan_runs(model, arguments)
        self.processes = {name: self.start(name, arguments) for name in self.runs}

    def trace(self, name: str) -> Path:
        return self.folder / f"{self.model}-{name}.jsonl"

    def start(self, name: str, arguments: argparse.Namespace) -> Process:
        run, variables = self.runs[name], dict(os.environ)
        if run.cache:
            variables |= preloading(arguments.build, arguments.policy, self.folder / run.cache)
        if run.is_traced:
            variables["KTUNE_TRACE"] = str(self.trace(name))
        command = [sys.executable, str(ROOT / "scripts/model_steps.py"), self.model]
        pipe = subprocess.PIPE
        return subprocess.Popen(command, env=variables, stdin=pipe, stdout=pipe, text=True)

    def finish(self, name: str) -> Result:
        """Only a traced run is waited for, since the others leave the GPU idle as they end."""
        process, run = self.processes[name], self.runs[name]
        assert process.stdin and process.stdout
        if process.stdout.readline():
            settings = {"mode": run.mode, "steps": run.steps, "kernels": run.kernels}
            print(json.dumps(settings), file=process.stdin, flush=True)
        if not (line := process.stdout.readline()):
            print(f"{self.model}, {name}: ended with status {process.wait()}", file=sys.stderr)
            return {}
        result: Result = json.loads(line)
        if run.is_traced:
            process.wait()
            result["decisions"] = read_decisions(self.trace(name))
        return result

    def stop(self) -> None:
        for process in self.processes.values():
            process.kill()
            process.wait()


def tuning_s(run: Result) -> str:
    times = [event["tuning_ms"] for event in run["decisions"] if event["event"] == "tuned"]
    return f"{sum(times) / 1e3:.1f} ({len(times)} keys)"


def loss_gap(first: Result, second: Result) -> str:
    pairs = zip(first["losses"], second["losses"], strict=True)
    return f"{max(abs(a - b) / abs(a) for a, b in pairs):.0e}"


def describe_further(name: str, runs: dict[str, Result]) -> str:
    if name not in runs:
        return ""
    if name == "lengths":
        return tuning_s(runs[name])
    bare = f"{runs['bare graph']['ms']:.1f} / " if name == "graph" else ""
    return f"{bare}{runs[name]['ms']:.1f}"


def print_model(model: str, runs: dict[str, Result], further: list[str]) -> None:
    bare, warm = runs["bare"], runs["warm"]
    print_row(
        *(model, f"{bare['ms']:.1f}", f"{warm['ms']:.1f}", f"{bare['ms'] / warm['ms']:.3f}"),
        f"{bare['host_ms']:.1f} / {warm['host_ms']:.1f}",
        *(tuning_s(runs["first"]), f"{runs['first']['start_s'] - bare['start_s']:+.1f}"),
        *(f"{warm['start_s'] - bare['start_s']:+.2f}", loss_gap(bare, warm)),
        loss_gap(bare, runs["control"]) if "control" in runs else "",
        *(describe_further(name, runs) for name in further),
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=ROOT / "build")
    add("--policy", default="pytorch")
    add("--only", nargs="+", choices=MODELS, default=MODELS, metavar="MODEL")
    add("--long", nargs="+", choices=MODELS, default=[], metavar="MODEL", help="take 200 steps")
    add("--further", nargs="+", choices=FURTHER, default=[], help="runs")
    add("--one-cache", action="store_true", help="later models use what earlier ones have tuned")
    add("--kernels", action="store_true", help="also profile a step's operations")
    add("--output", type=Path, help="a JSON file for all results, saved after each model")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    require("whole models", "torch", "torchvision", "transformers")
    further = [name for name in FURTHER if name in arguments.further]
    print_header(
        *("Model", "Bare ms", "ktune ms", "Speed-up", "Host ms, bare / ktune"),
        *("Tuning s", "First start adds s"),
        *("Warm start adds s", "Gap in loss", "Control's gap"),
        *(FURTHER[name] for name in further),
    )
    results: dict[str, dict[str, Result]] = {}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        studies: list[Study] = []
        for index, model in enumerate(arguments.only):
            for each in arguments.only[len(studies) : index + 2]:
                studies.append(Study(each, arguments, Path(folder)))
                stack.callback(studies[-1].stop)
            results[model] = {name: studies[index].finish(name) for name in studies[index].runs}
            if arguments.output:
                arguments.output.write_text(json.dumps(results))
            if all(results[model].values()):
                print_model(model, results[model], further)
    if failed := [model for model, runs in results.items() if not all(runs.values())]:
        raise SystemExit(f"Failed: {' '.join(failed)}")
    speedups = [runs["bare"]["ms"] / runs["warm"]["ms"] for runs in results.values()]
    print(f"\nGeometric mean {geometric_mean(speedups):.3f}, least {min(speedups):.3f}")
    if arguments.kernels:
        print_families(results)


if __name__ == "__main__":
    main()
