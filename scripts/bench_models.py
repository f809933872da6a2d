#!/usr/bin/env python3
"""Runs ten PyTorch models bare and under KTUNE_POLICY=pytorch. Needs a GPU.

Each run is a process of its own, and only one uses the GPU at a time. A model runs with an empty
cache, and then in pairs of a bare and a warm run. The host's speed wanders, so those two take turns
of a few steps. A step's time is the median over all pairs. A start lasts from the first use of the
GPU to the end of the first step, and what a warm one adds is the median over the pairs.

A long model has two controls for the gap between its bare and warm losses: a second bare run, and
one whose weights start one representable value further from zero, as if rounded otherwise.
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
from statistics import geometric_mean, median
from typing import Any

from measure import ROOT, preloading, print_header, print_row, read_decisions, require
from operation_speeds import print_families

LANGUAGE_MODELS = ("llama-prefill", "llama", "gpt2", "bert")
IMAGE_MODELS = ("vit", "swin", "convnext", "resnet", "unet", "unet-inference")
MODELS = LANGUAGE_MODELS + IMAGE_MODELS
FURTHER = {
    "graph": "In a graph, bare / ktune ms",
    "lengths": "Tuning s, varying lengths",
    "channels-last": "`channels_last` ms",
}
CONTROLS = {"control": "Control's gap", "nudged": "Nudged gap"}
LENGTHS = 40
SHORT_STEPS = 24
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
    partner: str | None = None  # The run that takes turns with this one.


def plan_runs(model: str, arguments: argparse.Namespace) -> dict[str, Run]:
    cache = "all" if arguments.one_cache else model
    # The first run to use a library is slow to start, which must not be the bare one.
    runs = {"first": Run(cache=cache, is_traced=True)}
    for pair in range(arguments.pairs):
        kernels = arguments.kernels and not pair
        runs[f"bare {pair}"] = Run(kernels=kernels, partner=f"warm {pair}")
        runs[f"warm {pair}"] = Run(cache=cache, kernels=kernels)
    if model in arguments.long:
        runs["bare 0"].steps = runs["warm 0"].steps = LONG_STEPS
        runs |= {"control": Run(steps=LONG_STEPS), "nudged": Run("nudged", LONG_STEPS)}
    if "graph" in arguments.further:
        # A model may launch other kernels while it is captured, and those need their tuning too.
        runs["first graph"] = Run("graph", cache=cache)
        runs |= {"bare graph": Run("graph"), "graph": Run("graph", cache=cache)}
    if "lengths" in arguments.further and model in LANGUAGE_MODELS:
        runs["lengths"] = Run("lengths", LENGTHS, f"{model}-lengths", is_traced=True)
    if "channels-last" in arguments.further and model in IMAGE_MODELS:
        runs["channels-last"] = Run("channels-last")
    return runs


class Study:
    """A model's processes. They import while the model before it is tuned."""

    def __init__(
        self, model: str, runs: dict[str, Run], arguments: argparse.Namespace, folder: Path
    ) -> None:
        self.model, self.runs, self.folder = model, runs, folder
        self.processes = {name: self.start(name, arguments) for name in runs}
        self.busy = set(runs)
        self.results: dict[str, Result] = {}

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

    def resume(self, name: str) -> None:
        if name not in self.results:
            run = self.runs[name]
            settings = {"mode": run.mode, "steps": run.steps, "kernels": run.kernels}
            print(json.dumps(settings), file=self.processes[name].stdin, flush=True)
            self.busy.add(name)

    def await_ready(self) -> None:
        """Until every process waits for its turn, or has ended."""
        while self.busy:
            name = self.busy.pop()
            process = self.processes[name]
            assert process.stdout
            if not (line := process.stdout.readline()):
                print(f"{self.model}, {name}: ended with status {process.wait()}", file=sys.stderr)
                self.results[name] = {}
            elif line != "ready\n":
                self.keep(name, json.loads(line))

    def keep(self, name: str, result: Result) -> None:
        """A process that is still giving its memory back would delay the next one's start."""
        if not self.runs[name].is_traced:
            self.processes[name].kill()
        self.processes[name].wait()
        if self.runs[name].is_traced:
            result["decisions"] = read_decisions(self.trace(name))
        self.results[name] = result

    def finish(self, name: str) -> None:
        self.await_ready()
        while names := [
            each for each in (name, self.runs[name].partner) if each and each not in self.results
        ]:
            for each in names:
                self.resume(each)
                self.await_ready()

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


def runs_of(kind: str, runs: dict[str, Result]) -> list[Result]:
    return [runs[name] for name in sorted(runs) if name.removeprefix(f"{kind} ").isdigit()]


def step_ms(kind: str, runs: dict[str, Result]) -> float:
    return float(median(ms for run in runs_of(kind, runs) for ms in run["steps_ms"]))


def speedup(runs: dict[str, Result]) -> float:
    return step_ms("bare", runs) / step_ms("warm", runs)


def print_model(model: str, runs: dict[str, Result], further: list[str]) -> None:
    bare, warm = runs_of("bare", runs), runs_of("warm", runs)
    pairs = list(zip(bare, warm, strict=True))
    print_row(
        *(model, f"{step_ms('bare', runs):.1f}", f"{step_ms('warm', runs):.1f}"),
        f"{speedup(runs):.3f}",
        ", ".join(f"{one['ms'] / other['ms']:.2f}" for one, other in pairs),
        " / ".join(f"{median(run['host_ms'] for run in some):.1f}" for some in (bare, warm)),
        *(tuning_s(runs["first"]), f"{runs['first']['start_s'] - bare[0]['start_s']:+.1f}"),
        f"{median(other['start_s'] - one['start_s'] for one, other in pairs):+.2f}",
        loss_gap(*pairs[0]),
        *(loss_gap(bare[0], runs[name]) if name in runs else "" for name in CONTROLS),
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
    add("--pairs", type=int, default=3, help="of a bare and a warm run")
    add("--compile", action="store_true", help="only time the models under `torch.compile`, bare")
    add("--one-cache", action="store_true", help="later models use what earlier ones have tuned")
    add("--kernels", action="store_true", help="also profile a step's operations")
    add("--output", type=Path, help="a JSON file for all results, saved after each model")
    return parser.parse_args()


def measure_compiled(arguments: argparse.Namespace, folder: Path, stack: ExitStack) -> None:
    """Compiling takes minutes, so all models do that at once. They are then timed one by one."""
    print_header("Model", "`torch.compile` ms")
    runs = {"compile": Run("compile")}
    studies = [Study(model, runs, arguments, folder) for model in arguments.only]
    for study in studies:
        stack.callback(study.stop)
    for study in studies:
        study.await_ready()
        study.resume("compile")
    for study in studies:
        study.await_ready()
    for study in studies:
        study.finish("compile")
        result = study.results["compile"]
        print_row(study.model, f"{result['ms']:.1f}" if result else "failed")
    raise SystemExit(0 if all(study.results["compile"] for study in studies) else 1)


def measure(arguments: argparse.Namespace, folder: Path, stack: ExitStack) -> None:
    further = [name for name in FURTHER if name in arguments.further]
    print_header(
        *("Model", "Bare ms", "ktune ms", "Speed-up", "In each pair", "Host ms, bare / ktune"),
        *("Tuning s", "First start adds s", "Warm start adds s", "Gap in loss"),
        *CONTROLS.values(),
        *(FURTHER[name] for name in further),
    )
    results: dict[str, dict[str, Result]] = {}
    studies: list[Study] = []
    for index, model in enumerate(arguments.only):
        for each in arguments.only[len(studies) : index + 2]:
            studies.append(Study(each, plan_runs(each, arguments), arguments, folder))
            stack.callback(studies[-1].stop)
        for name in studies[index].runs:
            studies[index].finish(name)
            studies[-1].await_ready()
        results[model] = studies[index].results
        if arguments.output:
            arguments.output.write_text(json.dumps(results))
        if all(results[model].values()):
            print_model(model, results[model], further)
    if failed := [model for model, runs in results.items() if not all(runs.values())]:
        raise SystemExit(f"Failed: {' '.join(failed)}")
    speedups = list(map(speedup, results.values()))
    print(f"\nGeometric mean {geometric_mean(speedups):.3f}, least {min(speedups):.3f}")
    if arguments.kernels:
        print_families([(runs["bare 0"], runs["warm 0"]) for runs in results.values()])


def main() -> None:
    arguments = parse_arguments()
    require("whole models", "torch", "torchvision", "transformers")
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        (measure_compiled if arguments.compile else measure)(arguments, Path(folder), stack)


if __name__ == "__main__":
    main()
