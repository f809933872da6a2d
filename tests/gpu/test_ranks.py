"""Several ranks under torchrun, on one GPU and one cache."""

from collections import Counter
from pathlib import Path

import pytest

PROGRAM = Path(__file__).resolve().parent / "programs" / "torch_ranks.py"
RANKS = 4
KEYS = 2
TORCHRUN = [
    *("-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"),
    f"--nproc-per-node={RANKS}",
]
VARIABLES = {"KTUNE_POLICY": "pytorch", "GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "2"}


def tuners_in(folder):
    """Those that this test has started, since they keep the application's directory."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "comm").read_text() == "ktune\n" and folder.samefile(process / "cwd"):
                found.append(process.name)
        except OSError:
            continue
    return found


def test_one_rank_tunes_each_key_after_a_job_whose_tuning_rank_was_killed(python):
    python.need("torch")
    with pytest.raises(AssertionError, match="SIGKILL"):
        python.preloaded(*TORCHRUN, PROGRAM, "--kill", **VARIABLES)
    assert python.events("launch")
    # On a busy machine one tuning may end before the kill comes.
    kept = len(list(python.folder.glob("cache/decisions/*/*.json")))
    assert kept < KEYS

    python.preloaded(*TORCHRUN, PROGRAM, **VARIABLES)
    tuned = python.events("tuned")
    decisions = tuned + python.events("cached")
    assert len({(each["rule"], each["key"]) for each in tuned}) == len(tuned) == KEYS - kept
    assert python.events("declined") == []
    assert len({each["pid"] for each in decisions}) == RANKS
    winners = Counter(
        (each["rule"], each["key"], each["winner"], str(each["params"])) for each in decisions
    )
    assert list(winners.values()) == [RANKS] * KEYS
    redirected = {each["pid"] for each in python.events("launch") if each["variant"] != "original"}
    assert len(redirected) == RANKS
    assert tuners_in(python.folder) == []
