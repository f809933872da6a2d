"""Frameworks that replay graphs, under `auto`."""

import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
PROGRAMS = HERE / "programs"
TRAINING = HERE.parents[1] / "scripts" / "graphs" / "training.py"
STEPS = "3000"


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_training_keeps_its_bits(python, background, framework):
    python.need(framework)
    command = [TRAINING, framework, "--steps", STEPS]
    variables = {"KTUNE_POLICY": "auto", "KTUNE_LINGER_S": "0"}
    digest = python.bare(*command)
    untraced = {"LD_PRELOAD": str(python.library), "KTUNE_CACHE_DIR": str(python.folder / "cache")}
    assert python.bare(*command, **variables, **untraced) == digest
    assert python.preloaded(*command, **variables, KTUNE_HOT_S="0") == digest
    assert sum("replayed" in launch for launch in python.events("launch")) >= int(STEPS)


def test_timed_replays_leave_a_queue_for_a_branch_that_others_wait_for(python, background):
    python.need("cupy")
    program = PROGRAMS / "cupy_graph_waiters.py"
    assert python.preloaded(program, KTUNE_POLICY="auto").split() == ["0"]
    assert any("replayed" in launch for launch in python.events("launch"))


def test_a_profile_leaves_a_queue_for_a_branch_that_others_wait_for(python):
    python.need("cupy")
    ktune = python.library.with_name("ktune")
    command = [ktune, "profile", "--all", sys.executable, PROGRAMS / "cupy_graph_waiters.py"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=True)
    assert done.stdout.split()[0] == "0"
    assert "await_flag<11>" in done.stdout
