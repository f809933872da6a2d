"""Runs a whole program in a folder of its own, times it, and judges what it printed."""

import json
import math
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from orphans import Orphans

OUTPUT_KEPT = 2000


@dataclass
class Program:
    """An entry of the list. The patterns are regular expressions, sought in all that it prints."""

    name: str
    group: str
    arguments: list[str] = field(default_factory=list)
    passes: str | None = None  # Must occur.
    fails: str | None = None  # Must not occur.
    same: str | None = None  # Its groups are numbers, which must be those of the first bare run.
    same_file: str | None = None  # Where `same` is sought instead.
    tolerance: float = 0  # For `same`, and relative.
    floor: float = 0  # For `same`, and absolute.
    identical: str | None = None  # A hash of the results. It is compared, but is no check.
    note: str = ""


@dataclass
class Run:
    kind: str  # bare, init, first, further or warm
    wall_s: float
    problem: str | None
    times: dict[str, Any] | None  # As kernel_time.c writes them.
    identical: bool | None
    output: str
    orphans: Orphans = field(default_factory=Orphans)  # Only --auto looks for them.


@dataclass
class Setup:
    programs: Path
    ktune: Path
    policy: Path | None
    cupti: dict[str, str]  # The variables that turn the measurement of kernel time on.
    timeout_s: float
    deadline: float  # On the monotonic clock.


class OutOfTime(Exception):
    pass


def find_cupti() -> Path | None:
    toolkits = [Path(os.environ.get("CUDA_HOME", "/usr/local/cuda"))]
    if nvcc := shutil.which("nvcc"):
        toolkits.append(Path(nvcc).resolve().parent.parent)
    folders = [toolkit / part for toolkit in toolkits for part in ("lib64", "extras/CUPTI/lib64")]
    folders += [folder for root in sys.path for folder in Path(root).glob("nvidia/*/lib")]
    return next((path for each in folders for path in sorted(each.glob("libcupti.so*"))), None)


def are_close(program: Program, one: str, other: str) -> bool:
    with suppress(ValueError):
        return one == other or math.isclose(
            float(one), float(other), rel_tol=program.tolerance, abs_tol=program.floor
        )
    return False


def end_group(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError):
        os.killpg(process.pid, signal.SIGKILL)


class Runner:
    """The first run is the one that the others' results are compared with."""

    def __init__(self, program: Program, setup: Setup, folder: Path) -> None:
        self.program = program
        self.setup = setup
        self.folder = folder
        self.policy = setup.policy or folder / "ktune.yaml"
        self.runs: list[Run] = []
        self.reference: tuple[list[str], list[str]] | None = None
        folder.mkdir(parents=True)
        (folder / "data").symlink_to(setup.programs / "data")

    def environment(self) -> dict[str, str]:
        variables = {name: value for name, value in os.environ.items() if name != "KTUNE_POLICY"}
        if self.policy.exists():
            variables["KTUNE_POLICY"] = str(self.policy)
        return variables | {
            "KTUNE_CACHE_DIR": str(self.folder / "cache"),
            "CUDA_CACHE_PATH": str(self.folder / "cuda"),
            "KERNEL_TIME_FOLDER": str(self.folder),
        }

    def command(self, kind: str) -> list[str]:
        # A quiet `ktune run` becomes the program, so the process number stays the same.
        ktune = str(self.setup.ktune)
        words = {"bare": [], "init": [ktune, "init", "--"]}.get(kind, [ktune, "run", "-q", "--"])
        return [
            *words,
            str(self.setup.programs / "bin" / self.program.name),
            *self.program.arguments,
        ]

    def execute(self, kind: str, log: Path, variables: dict[str, str]) -> tuple[int, int, float]:
        """Gives the process number, the status and the seconds."""
        limit_s = min(self.setup.timeout_s, self.setup.deadline - time.monotonic())
        if limit_s <= 0:
            raise OutOfTime
        with log.open("wb") as output:
            start = time.monotonic()
            process = subprocess.Popen(
                self.command(kind),
                cwd=self.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )
        # A wait with a timeout polls, and would add up to 50 ms.
        timer = threading.Timer(limit_s, end_group, [process])
        timer.start()
        try:
            status = process.wait()
        finally:
            end = time.monotonic()
            timer.cancel()
            if process.returncode is None:
                end_group(process)
        if status == -signal.SIGKILL and end >= self.setup.deadline:
            raise OutOfTime
        return process.pid, status, end - start

    def take_values(self, output: str) -> list[str]:
        if self.program.same_file:
            path = self.folder / self.program.same_file
            output = path.read_text(errors="replace") if path.exists() else ""
            path.unlink(missing_ok=True)
        matches = re.finditer(self.program.same, output) if self.program.same else []
        return [value for match in matches for value in match.groups()]

    def find_problem(self, output: str, values: list[str], expected: list[str]) -> str | None:
        program = self.program
        if program.fails and re.search(program.fails, output):
            return f"printed {program.fails}"
        if program.passes and not re.search(program.passes, output):
            return f"did not print {program.passes}"
        if program.same and (not values or len(values) != len(expected)):
            return f"gave {len(values)} results"
        for value, other in zip(values, expected, strict=True):
            if not are_close(program, value, other):
                return f"gave {value} for {other}"
        return None

    def run(self, kind: str, with_cupti: bool = False) -> Run:
        log = self.folder / f"{len(self.runs)}-{kind}.log"
        variables = self.environment() | (self.setup.cupti if with_cupti else {})
        process, status, wall_s = self.execute(kind, log, variables)
        output = log.read_text(errors="replace")
        values = self.take_values(output)
        hashes = re.findall(self.program.identical, output) if self.program.identical else []
        self.reference = self.reference or (values, hashes)
        problem = self.find_problem(output, values, self.reference[0])
        has_no_rule = kind == "init" and status == 1 and "no kernel can get a rule" in output
        if kind == "init" and not self.policy.exists():
            # Without a policy, `ktune run` would use `auto`.
            self.policy.write_text("kernels: []\n")
        if status and not has_no_rule:
            problem = "timed out" if wall_s >= self.setup.timeout_s else f"ended with {status}"
        written = self.folder / f"{process}.json"
        times = json.loads(written.read_text()) if status == 0 and written.exists() else None
        identical = hashes == self.reference[1] if hashes else None
        self.runs.append(Run(kind, wall_s, problem, times, identical, output[-OUTPUT_KEPT:]))
        return self.runs[-1]

    def read_decisions(self) -> list[dict[str, Any]]:
        command = [str(self.setup.ktune), "report", "--json"]
        done = subprocess.run(
            command, cwd=self.folder, env=self.environment(), capture_output=True, check=False
        )
        return list(json.loads(done.stdout)["decisions"]) if done.returncode == 0 else []

    def read_usage(self) -> dict[str, dict[str, Any]]:
        """What automatic rules remember of each kernel, by its symbol."""
        files = self.folder.glob("cache/usage/*.json")
        kernels = [each for file in files for each in json.loads(file.read_text())["kernels"]]
        return {kernel["symbol"]: kernel for kernel in kernels}
