"""Runs a sample application, bare or with ktune, and reads what it and the trace say."""

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from orphans import await_orphans

ROOT = Path(__file__).resolve().parent.parent
MOST_RUNS = 8

Event = dict[str, Any]


@dataclass
class Case:
    name: str
    us: float
    checksum: str
    size: int


@dataclass
class Run:
    cases: list[Case]
    decisions: list[Event]


def has_gpu() -> bool:
    try:
        return bool(ctypes.CDLL("libcuda.so.1").cuInit(0) == 0)
    except OSError:
        return False


def is_simulated() -> bool:
    """The simulated driver needs a program's build with the shared runtime."""
    folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
    return any((Path(folder) / "compile-kernels").exists() for folder in folders if folder)


def require(benchmark: str, *packages: str) -> None:
    """Ends the process, with success, unless there is a GPU and Python has the packages."""
    missing = [name for name in packages if not find_spec(name)] if has_gpu() else ["a GPU"]
    if missing:
        print(f"SKIPPED, for want of {' and '.join(missing)}: {benchmark}")
        raise SystemExit(0)


def gpu_name() -> str:
    if is_simulated():
        return "The simulated driver"
    query = ["nvidia-smi", "--query-gpu=name,driver_version", "--format=csv,noheader", "--id=0"]
    return subprocess.run(query, check=True, capture_output=True, text=True).stdout.strip()


def run_lines(command: list[str], variables: dict[str, str] | None = None) -> list[dict[str, str]]:
    """Reads lines of NAME=VALUE words. A program that fails its own check ends the benchmark."""
    environment = os.environ | (variables or {})
    done = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        raise SystemExit(f"{done.stdout}{command[0]} ended with status {done.returncode}")
    return [dict(word.split("=") for word in line.split()) for line in done.stdout.splitlines()]


@contextmanager
def without_policy() -> Iterator[Path]:
    """Enters a new folder, where neither a file nor the environment supplies a policy."""
    os.environ.pop("KTUNE_POLICY", None)
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        yield Path(folder)


def ktune_run(build: Path, cache: str, *flags: str) -> list[str]:
    """The words before a program's own."""
    return [str(build / "ktune"), "run", "-q", "--cache-dir", os.path.abspath(cache), *flags, "--"]


def run_until_warm(
    command: list[str], variables: dict[str, str] | None = None
) -> list[dict[str, str]]:
    """Repeats a run until one after the first starts no process. Orphans must be adopted."""
    runs: list[dict[str, str]] = []
    while len(runs) < MOST_RUNS:
        runs += run_lines(command, variables)
        if not await_orphans().count and len(runs) > 1:
            return runs
    print(f"{' '.join(command)} is not warm after {MOST_RUNS} runs", file=sys.stderr)
    return runs


def run_bare(command: list[str], variables: dict[str, str] | None = None) -> list[Case]:
    return [
        Case(line["case"], float(line["us"]), line["checksum"], int(line.get("bytes", 0)))
        for line in run_lines(command, variables)
    ]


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


def fill_cache(command: list[str], variables: dict[str, str], folder: Path) -> list[Event]:
    trace = folder / "trace.jsonl"
    run_bare(command, variables | {"KTUNE_TRACE": str(trace)})
    return read_decisions(trace)


def run_preloaded(command: list[str], build: Path, policy: Path, folder: Path) -> Run:
    """Tunes, and runs again from the cache. That run gives the times, and writes no trace."""
    variables = preloading(build, policy, folder)
    decisions = fill_cache(command, variables, folder)
    return Run(run_bare(command, variables), decisions)


def run_cold(
    command: list[str], build: Path, rule: dict[str, Any]
) -> tuple[list[dict[str, str]], list[Event]]:
    """Runs under a policy of that one rule, with ktune's cache and CUDA's empty."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        policy, trace = folder / "ktune.yaml", folder / "trace.jsonl"
        policy.write_text(json.dumps({"kernels": [rule]}))
        variables = {"KTUNE_TRACE": str(trace), "CUDA_CACHE_PATH": str(folder / "cuda")}
        lines = run_lines(command, preloading(build, policy, folder) | variables)
        return lines, read_decisions(trace)


def label(decision: Event) -> str:
    if decision["event"] == "declined":
        return f"declined: {decision['reason']}"
    params = (f"{name}={value}" for name, value in decision["params"].items())
    return " ".join([decision["winner"], *params])


def tried(decision: Event) -> list[Event]:
    return [each for each in decision.get("candidates", []) if each["status"] != "skipped"]


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_titles(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_header(*titles: str) -> None:
    print(f"{gpu_name()}\n")
    print_titles(*titles)
