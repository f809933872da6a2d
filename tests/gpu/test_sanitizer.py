"""The shipped variants and the tuner's own kernels, under compute-sanitizer."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
KERNELS = HERE.parents[1] / "kernels"
# How many keys of each kernel it takes to meet all its variants.
POLICIES = {
    "pytorch/ktune": 1,
    "pointwise/ktune": 2,
    "matmul/tiled": 1,
    "softmax/ktune": 3,
    "row_sums/ktune": 1,
    "accumulate/ktune": 1,
}
FLAWS = {
    "memcheck": "totals[1 << 28] = 1;",
    "racecheck": "__shared__ volatile int word; word = threadIdx.x; totals[word % 16] = word;",
}


def findings(folder):
    text = "".join(path.read_text() for path in folder.glob("*.log"))
    assert "COMPUTE-SANITIZER" in text
    return re.findall(r"(?m)^=+ (?:Invalid|Error|Warning|Race|Program hit|Misaligned).*", text)


def sanitizer(tool, folder):
    program = shutil.which("compute-sanitizer")
    if not program:
        pytest.skip("compute-sanitizer is not installed")
    options = f"--tool {tool} --target-processes all --report-api-errors no"
    return [program, *options.split(), "--log-file", str(folder / "%p.log")]


def tune(python, tool, policy, command):
    """The library starts the ktune beside it. Here that is the real one, under the sanitizer."""
    folder = python.folder
    library = shutil.copy(python.library, folder)
    words = [*sanitizer(tool, folder), str(python.library.with_name("ktune"))]
    lock = folder / "lock"
    (folder / "ktune").write_text(f'#!/bin/sh\nexec flock -s {lock} {" ".join(words)} "$@"\n')
    (folder / "ktune").chmod(0o755)
    variables = {
        "LD_PRELOAD": library,
        "KTUNE_POLICY": str(policy),
        "KTUNE_CACHE_DIR": str(folder / "cache"),
        "KTUNE_TRACE": str(python.trace),
    }
    subprocess.run(command, env=os.environ | variables, check=True, timeout=300)
    # The logs are whole once the tuner, which waits for another key, has ended too.
    subprocess.run(["flock", lock, "true"], check=True, timeout=60)
    assert [each for each in python.events("declined") if "max_keys" not in each["reason"]] == []
    candidates = [each for tuned in python.events("tuned") for each in tuned["candidates"]]
    return [each for each in candidates if "`when`" not in each.get("detail", "")]


def with_more_time(policy, folder):
    """Trials are many times slower under the sanitizer."""
    path = shutil.copytree(KERNELS, folder / "kernels") / f"{policy}.yaml"
    settings = f"    budget_ms: 200000\n    max_keys: {POLICIES[policy]}\n"
    for file in path.parent.rglob("*.yaml"):
        text = re.sub(r"(?m)^    (budget_ms|max_keys):.*\n", "", file.read_text())
        file.write_text(re.sub(r"(?m)^(?=    variants:)", settings, text))
    return path


def application(python, family):
    if family == "pytorch":
        python.need("torch")
        return [sys.executable, HERE / "programs/torch_small_rows.py"]
    return [python.library.parent / "kernels" / family, "--small"]


@pytest.mark.parametrize("tool", FLAWS)
@pytest.mark.parametrize("policy", POLICIES)
def test_trials_are_clean(python, tool, policy):
    command = application(python, policy.split("/")[0])
    tried = tune(python, tool, with_more_time(policy, python.folder), command)
    print(policy, tool, len(tried), "candidates of", {each["variant"] for each in tried})
    assert tried
    assert [each for each in tried if each["status"] != "ok"] == []
    assert findings(python.folder) == []


@pytest.mark.parametrize("tool", FLAWS)
def test_the_sanitizer_sees_trials(python, tool):
    source = python.folder / "flawed.cu"
    source.write_text(f"__global__ void accumulate(float *totals) {{ {FLAWS[tool]} }}")
    policy = python.folder / "flawed.yaml"
    rule = "{match: accumulate, args: 'float totals[16]', variants: {source: flawed.cu, block: 64}}"
    policy.write_text(f"kernels: [{rule}]")
    tune(python, tool, policy, application(python, "accumulate"))
    assert findings(python.folder) != []
