"""Runs a sample application, bare or with ktune, and reads what it and the trace say."""

import json
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent

Event = dict[str, Any]


@dataclass
class Case:
    name: str
    us: float
    checksum: str


@dataclass
class Run:
    cases: list[Case]
    decisions: list[Event]


def gpu_name() -> str:
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0"]
    return subprocess.run(query, check=True, capture_output=True, text=True).stdout.strip()


def run_bare(command: list[str], variables: dict[str, str] | None = None) -> list[Case]:
    """An application that fails its own check ends the benchmark."""
    environment = os.environ | (variables or {})
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{command[0]} ended with status {done.returncode}")
    lines = (dict(word.split("=") for word in line.split()) for line in done.stdout.splitlines())
    return [Case(line["case"], float(line["us"]), line["checksum"]) for line in lines]


def preloading(build: Path, policy: Path | str, folder: Path) -> dict[str, str]:
    """The variables for a run whose cache is in that folder."""
    return {
        "LD_PRELOAD": str(build.resolve() / "libktune.so"),
        "KTUNE_POLICY": str(policy),
        "KTUNE_CACHE_DIR": str(folder / "cache"),
    }


def read_decisions(trace: Path) -> list[Event]:
    events = map(json.loads, trace.read_text().splitlines())
    return [event for event in events if event["event"] != "launch"]


def run_preloaded(command: list[str], build: Path, policy: Path, folder: Path) -> Run:
    """Tunes, and runs again from the cache. That run gives the times, and writes no trace."""
    trace = folder / "trace.jsonl"
    variables = preloading(build, policy, folder)
    run_bare(command, variables | {"KTUNE_TRACE": str(trace)})
    return Run(run_bare(command, variables), read_decisions(trace))


def label(decision: Event) -> str:
    if decision["event"] == "declined":
        return f"declined: {decision['reason']}"
    params = (f"{name}={value}" for name, value in decision["params"].items())
    return " ".join([decision["winner"], *params])


def tried(decision: Event) -> list[Event]:
    return [each for each in decision.get("candidates", []) if each["status"] != "skipped"]


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_titles(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_header(*titles: str) -> None:
    print(f"{gpu_name()}\n")
    print_titles(*titles)
