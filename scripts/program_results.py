"""What both modes of bench_programs.py do with their results."""

import argparse
import json
from pathlib import Path
from statistics import median
from typing import Any

from program_runs import Program, Run

Result = dict[str, Any]


def middle(values: list[float]) -> float | None:
    return median(values) if values else None


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above is not None and below else None


def cell(value: float | None, style: str = ".2f") -> str:
    return "" if value is None else format(value, style)


def judge(program: Program, runs: list[Run]) -> str:
    for run in runs:
        if run.problem:
            return f"FAILED: {run.kind} {run.problem}"
    if any(run.identical is False for run in runs):
        return "passed, other bits"
    return "passed" if program.passes or program.fails or program.same else "has none"


def save(arguments: argparse.Namespace, parts: Result) -> None:
    partial = Path(f"{arguments.output}.part")
    partial.write_text(json.dumps({"settings": vars(arguments)} | parts, default=str) + "\n")
    partial.replace(arguments.output)
