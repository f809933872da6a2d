"""Runs Python programs with ktune preloaded, on a real GPU."""

import ctypes
import importlib.util
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("background")

from background import Background, end_ktune_processes  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--build", type=Path, default=Path("build"), help="a finished build")
    parser.addoption("--kills", type=int, default=20, help="runs that are ended during tuning")
    parser.addoption("--seed", type=int, default=1, help="for how and when they are ended")


def has_gpu():
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


class Python:
    """Its working directory has the trace and the cache."""

    def __init__(self, build, folder):
        self.library = build.resolve() / "libktune.so"
        self.folder = folder
        self.trace = folder / "trace.jsonl"

    def need(self, *modules):
        for module in modules:
            if not importlib.util.find_spec(module):
                pytest.skip(f"{module} is not installed")

    def bare(self, *command, **variables):
        done = subprocess.run(
            [sys.executable, *command],
            cwd=self.folder,
            env=os.environ | variables,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        assert "ktune:" not in done.stderr
        return done.stdout

    def preloaded(self, *command, **variables):
        self.trace.unlink(missing_ok=True)
        return self.bare(
            *command,
            LD_PRELOAD=str(self.library),
            KTUNE_TRACE=str(self.trace),
            KTUNE_CACHE_DIR=str(self.folder / "cache"),
            **variables,
        )

    def events(self, name):
        events = map(json.loads, self.trace.read_text().splitlines())
        return [event for event in events if event["event"] == name]


@pytest.fixture
def python(request, tmp_path):
    if not has_gpu():
        pytest.skip("there is no GPU")
    runner = Python(request.config.getoption("--build"), tmp_path)
    if b"libasan" in runner.library.read_bytes():
        pytest.skip("the frameworks do not run under AddressSanitizer")
    return runner


@pytest.fixture
def background(python):
    yield Background(python.library.parent, python.folder)
    end_ktune_processes(python.folder)
