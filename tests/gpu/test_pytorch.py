"""The shipped `pytorch` policy."""

import json
import re
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"


@pytest.mark.parametrize("arguments", ["float32", "float16", "bfloat16", "bfloat16 --huge"])
def test_errors_are_within_twice_atens(python, arguments):
    python.need("torch")
    command = [PROGRAMS / "torch_errors.py", *arguments.split()]
    aten = json.loads(python.bare(*command))
    log = python.folder / "log"
    variables = {"KTUNE_POLICY": "pytorch", "KTUNE_LOG": "debug", "KTUNE_LOG_FILE": str(log)}
    ours = json.loads(python.preloaded(*command, **variables))
    assert not re.findall(r"(?m)^ktune: (?:warning|error):.*", log.read_text())

    worse = [
        (case, name, error, aten[case][name])
        for case in ours
        for name, error in ours[case].items()
        if name != "redirected" and not error <= 2 * aten[case][name]
    ]
    ratios = [
        error / aten[case][name]
        for case in ours
        for name, error in ours[case].items()
        if aten[case][name]
    ]
    untested = [case for case in ours if not ours[case]["redirected"]]
    print(arguments, len(ours), "cases; largest ratio", max(ratios), "; ATen won", untested, worse)
    candidates = [each for tuned in python.events("tuned") for each in tuned["candidates"]]
    assert [each for each in candidates if each["status"] not in ("ok", "skipped")] == []
    assert worse == []
    assert len(untested) < len(ours) / 4


def test_a_thousand_row_counts_make_few_keys(python):
    python.need("torch")
    python.preloaded(PROGRAMS / "torch_row_counts.py", KTUNE_POLICY="pytorch")
    print(len(python.events("tuned")), "tunings")
    assert 2 <= len(python.events("tuned")) <= 8


def test_masks_other_dimensions_and_mixed_types_stay_atens(python):
    python.need("torch")
    program = PROGRAMS / "torch_others.py"
    assert python.preloaded(program, KTUNE_POLICY="pytorch") == python.bare(program)
    assert python.events("tuned") == python.events("declined") == []
