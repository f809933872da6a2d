"""Runs programs under `ktune run` without a policy, and watches what it does beside them."""

import json
import os
import re
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Only a failing test waits this long.
PATIENCE_S = 60

# A tuner has left its parent, but still has the environment that it got from it.
MARK = "STARTED_IN_TEST_FOLDER"

Words = Sequence[str | Path]


def comes_true(condition: Callable[[], object], patience_s: float = PATIENCE_S) -> bool:
    deadline = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.03)
    return True


def ktune_processes(folder: Path) -> list[int]:
    """Those of the runs in that folder, or below it."""
    mark = os.fsencode(f"\0{MARK}={folder}/")
    found = []
    for process in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            place = Path("/proc", process)
            is_ktune = (place / "cmdline").read_bytes().startswith(b"ktune\0internal-")
            if is_ktune and mark in b"\0" + (place / "environ").read_bytes():
                found.append(int(process))
    return found


def end_ktune_processes(folder: Path) -> None:
    for process in ktune_processes(folder):
        with suppress(ProcessLookupError):
            os.kill(process, signal.SIGKILL)


def hashes_in(text: str) -> list[str]:
    return re.findall(r"hash=(\w+)\s", text)


@dataclass
class Run:
    """A program that repeats its work, and prints a hash each time, while `go` is in its folder."""

    folder: Path
    process: subprocess.Popen[bytes]

    def output(self) -> str:
        return (self.folder / "output").read_text()

    def has_ended(self) -> bool:
        return self.process.poll() is not None

    def wait_for(self, condition: Callable[[], object]) -> None:
        assert comes_true(lambda: self.has_ended() or condition()), self.output()[-4000:]
        assert not self.has_ended(), self.output()[-4000:]

    def finish(self) -> list[str]:
        (self.folder / "go").unlink()
        assert self.process.wait(PATIENCE_S) == 0, self.output()[-4000:]
        return hashes_in(self.output())


@dataclass
class Background:
    build: Path
    folder: Path

    @property
    def ktune_run(self) -> Words:
        return [self.build / "ktune", "run", "--"]

    @property
    def loop(self) -> Path:
        """The simulated driver needs the build with the shared runtime."""
        folders = os.environ.get("LD_LIBRARY_PATH", "").split(":")
        is_simulated = self.build / "sim" in [Path(folder).resolve() for folder in folders]
        return self.build / "tests" / "loop" / ("loop-sim" if is_simulated else "loop")

    def environment(self, variables: dict[str, str]) -> dict[str, str]:
        """A greater share of the GPU makes for a shorter test."""
        inherited = {name: value for name, value in os.environ.items() if name != "KTUNE_POLICY"}
        cache = str(self.folder / "cache")
        return inherited | {"KTUNE_CACHE_DIR": cache, "KTUNE_GPU_SHARE": "50"} | variables

    @contextmanager
    def start(self, name: str, command: Words, **variables: str) -> Iterator[Run]:
        folder = self.folder / name
        folder.mkdir()
        (folder / "go").touch()
        with (folder / "output").open("ab") as output:
            process = subprocess.Popen(
                command,
                cwd=folder,
                env=self.environment(variables | {MARK: f"{folder}/"}),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        try:
            yield Run(folder, process)
        finally:
            # Ranks outlive a killed mpirun, but not this file.
            (folder / "go").unlink(missing_ok=True)
            process.kill()
            process.wait()

    def hash_of(self, name: str, command: Words, **variables: str) -> str:
        """For a command that does not repeat."""
        with self.start(name, command, **variables) as run:
            [only] = run.finish()
        return only

    def report(self, cache: Path | None = None) -> dict[str, Any]:
        variables = self.environment({"KTUNE_CACHE_DIR": str(cache)} if cache else {})
        command: Words = [self.build / "ktune", "report", "--json"]
        return dict(json.loads(subprocess.check_output(command, cwd=self.folder, env=variables)))

    def has_winner(self, symbol: str) -> bool:
        return any(self.folder.glob("cache/decisions/*/*.json")) and any(
            each["symbol"] == symbol and each.get("winner", "original") != "original"
            for each in self.report()["decisions"]
        )

    def expect_no_process(self) -> None:
        assert comes_true(lambda: not ktune_processes(self.folder)), ktune_processes(self.folder)
