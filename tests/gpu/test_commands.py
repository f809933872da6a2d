import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"


@pytest.fixture
def call(python):
    """Runs a command in the test's folder, and gives its standard output."""

    def run(*words):
        cache = {"KTUNE_CACHE_DIR": str(python.folder / "cache")}
        done = subprocess.run(
            words, cwd=python.folder, env=os.environ | cache, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        print(done.stderr, end="")
        return done.stdout

    return run


@pytest.fixture
def ktune(python):
    return python.library.with_name("ktune")


def checksums(output):
    return re.findall(r"check=ok checksum=(\w+)", output)


def test_two_commands_find_a_better_block_for_the_matrix_product(python, call, ktune):
    app = ktune.parent / "kernels" / "matmul"
    bare = call(app)
    call(ktune, "init", "--", app)
    tuned = call(ktune, "run", "--trace", python.trace, "--", app)
    [decision] = python.events("tuned")
    print(f"bare:  {bare}tuned: {tuned}{decision['params']} in {decision['tuning_ms']} ms")
    assert decision["winner"] != "original"
    assert checksums(tuned) == checksums(bare) != []


def test_a_pytorch_script_keeps_its_bits_under_the_policy_from_init(python, call, ktune):
    python.need("torch")
    script = [sys.executable, PROGRAMS / "torch_digest.py"]
    bare = call(*script)
    assert call(ktune, "init", "--", *script) == bare
    policy = (python.folder / "ktune.yaml").read_text()
    print(policy)
    assert "\ninclude: [pytorch]\n" in policy
    call(ktune, "check")
    assert call(ktune, "run", "--deterministic", "--", *script) == bare


def test_the_timeline_has_each_launch_of_the_profile(python, call, ktune):
    app = [ktune.parent / "kernels" / "matmul", "--small"]
    call(ktune, "profile", "--json", "-o", "list.json", "-t", "timeline.json", "--", *app)
    profile = json.loads((python.folder / "list.json").read_text())
    events = json.loads((python.folder / "timeline.json").read_text())["traceEvents"]
    assert profile["untimed"] == profile["uncalibrated"] == 0
    assert sum(event["ph"] == "X" for event in events) == profile["launches"] > 0


def test_under_nsight_compute_a_warning_says_why_no_winner_ran(python, call, ktune, capsys):
    if not shutil.which("ncu"):
        pytest.skip("Nsight Compute is not installed")
    policy = PROGRAMS.parents[2] / "kernels/matmul/ktune.yaml"
    run = [ktune, "run", "--policy", policy, "--", ktune.parent / "kernels/matmul", "--small"]
    warm = checksums(call(*run))
    capsys.readouterr()
    profiler = "ncu --launch-count 2 --metrics gpu__time_duration.sum --clock-control none"
    assert checksums(call(*profiler.split(), *run)) == warm != []
    assert re.search("no winner ran: .*libcuda-injection", capsys.readouterr().out)
