"""`ktune run` without a policy. Each program goes on until a winner has been swapped in."""

import json
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import pytest
from background import Background, Words

PROGRAMS = Path(__file__).resolve().parent / "programs"
RANKS = 4


def test_pytorch_trains_to_the_same_bits(python, background: Background) -> None:
    python.need("torch")
    image = background.loop.with_name("advance.fatbin")
    training: Words = [sys.executable, PROGRAMS / "torch_training.py", image]
    bare = background.hash_of("bare", training)

    tuned = [*background.ktune_run, *training]
    with background.start("first", [*tuned, "go"], KTUNE_LOG="info") as run:
        run.wait_for(lambda: "is in use" in run.output() and background.has_winner("advance"))
        hashes = run.finish()
    print(*re.findall(r"(?m)^ktune:.*", run.output()), f"{len(hashes)} rounds", sep="\n")
    assert set(hashes) == {bare}
    assert background.hash_of("warm", tuned, KTUNE_LINGER_S="0") == bare
    background.expect_no_process()
    assert not re.findall(r"(?m)^ktune: (?:warning|error):.*", run.output())


@pytest.mark.parametrize("queues", [1, 4, 8])
def test_samples_leave_a_queue_for_kernels_that_others_wait_for(
    python, background: Background, queues: int
) -> None:
    python.need("cupy")
    command: Words = [*background.ktune_run, sys.executable, PROGRAMS / "cupy_waiters.py"]
    with background.start("waiters", command, CUDA_DEVICE_MAX_CONNECTIONS=str(queues)) as run:
        assert run.finish() == ["0"]
    assert run.output().count("CUDA_DEVICE_MAX_CONNECTIONS is below 8") == (queues < 8)


def find_mpirun() -> list[str]:
    """The flags keep the job on this machine."""
    program = shutil.which("mpirun.openmpi") or shutil.which("mpirun") or ""
    version = program and subprocess.check_output([program, "--version"], text=True)
    release = re.search(r"\((?:Open MPI|OpenRTE)\) (\d+)", version)
    if not release:
        pytest.skip("Open MPI is not installed")
    local = "--mca plm isolated --mca oob_tcp_if_include lo" if int(release[1]) < 5 else ""
    return [program, *f"--allow-run-as-root --oversubscribe --bind-to none {local}".split()]


def read_events(trace: Path, name: str) -> list[dict[str, Any]]:
    """The last line may be under way."""
    lines = trace.read_text().split("\n")[:-1] if trace.exists() else []
    return [event for event in map(json.loads, lines) if event["event"] == name]


def redirected_processes(trace: Path) -> set[int]:
    return {each["pid"] for each in read_events(trace, "launch") if each["variant"] != "original"}


def test_one_of_four_ranks_tunes_and_all_use_its_winner(background: Background) -> None:
    job = [*find_mpirun(), "-n", str(RANKS), "--tag-output", *background.ktune_run]
    loop: Words = [background.loop, "-s", "2048", "-n", "50"]
    bare = background.hash_of("bare", loop)

    trace = background.folder / "trace.jsonl"
    with background.start("job", [*job, *loop, "-w", "go"], KTUNE_TRACE=str(trace)) as run:
        run.wait_for(
            lambda: background.has_winner("advance") and len(redirected_processes(trace)) == RANKS
        )
        hashes = run.finish()
    assert set(hashes) == {bare}
    assert len(set(re.findall(r",(\d+)\] ?<stdout>: ?hash=", run.output()))) == RANKS

    tuners = defaultdict(set)
    for event in read_events(trace, "tuned"):
        tuners[event["rule"], event["key"]].add(event["pid"])
    print(f"{len(hashes)} rounds; tuned by {dict(tuners)}")
    assert {len(processes) for processes in tuners.values()} == {1}
    background.expect_no_process()
    assert not re.findall("ktune:.*", run.output())
