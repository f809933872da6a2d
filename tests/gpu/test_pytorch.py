"""The shipped `pytorch` policy."""

import json
import re
from fnmatch import fnmatch
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"
HARNESS = PROGRAMS.with_name("pytorch") / "harness.py"
FAMILIES = sorted(
    path.stem for path in HARNESS.parent.glob("*.py") if "\ndef cases(" in path.read_text()
)


def redirecting_rules(launches):
    """For each case. The harness puts a launch of `spin_kernel` before and after it."""
    marks = [index for index, launch in enumerate(launches) if "spin_kernel" in launch["kernel"]]
    for start, end in zip(marks[::2], marks[1::2], strict=True):
        yield {each["rule"] for each in launches[start:end] if each["variant"] != "original"}


def keep(path, results):
    """The test's folder then shows the figures behind a failure."""
    path.write_text(results)
    return json.loads(results)


def faults(aten, ours, rules):
    if ours["is_exact"] and ours["digests"] != aten["digests"]:
        yield "other bits than ATen's"
    if not ours["is_reproducible"] and (rules or aten["is_reproducible"]):
        yield "other bits in a second run"
    for measure, error in ours["errors"].items():
        if not error <= 2 * aten["errors"][measure]:
            yield f"{measure} is {error:.3g}, and ATen's {aten['errors'][measure]:.3g}"
    if ours["wins"] == [] and rules:
        yield f"redirected by {rules}"
    for pattern in ours["wins"] or []:
        if not any(fnmatch(rule, pattern) for rule in rules):
            yield f"not redirected by {pattern}"


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_wins_and_is_as_exact_as_aten(python, family):
    python.need("torch")
    aten = keep(python.folder / "aten.json", python.bare(HARNESS, family))
    log = python.folder / "log"
    # An audit runs the original for some launches, which would pass for a rule that does not win.
    variables = {"KTUNE_POLICY": "pytorch", "KTUNE_LOG_FILE": str(log), "KTUNE_AUDIT": "none"}
    ours = keep(python.folder / "ktune.json", python.preloaded(HARNESS, family, **variables))
    rules = dict(zip(ours, redirecting_rules(python.events("launch")), strict=True))
    found = [
        f"{case}: {fault}" for case in ours for fault in faults(aten[case], ours[case], rules[case])
    ]
    found += re.findall(
        r"(?m)^ktune: (?:warning|error):.*", log.read_text() if log.exists() else ""
    )
    found += [
        f"{tuned['rule']}, {tuned['key']}: {candidate}"
        for tuned in python.events("tuned")
        for candidate in tuned["candidates"]
        if candidate["status"] not in ("ok", "skipped")
    ]
    print(family, len(ours), "cases; left to ATen:", [case for case in ours if not rules[case]])
    assert not found, "\n".join(found)


def test_a_thousand_row_counts_make_few_keys(python):
    python.need("torch")
    python.preloaded(PROGRAMS / "torch_row_counts.py", KTUNE_POLICY="pytorch")
    print(len(python.events("tuned")), "tunings")
    assert 2 <= len(python.events("tuned")) <= 8


def test_a_graph_keeps_a_winner_with_scratch_memory(python):
    python.need("torch")
    python.preloaded(PROGRAMS / "torch_graph.py", KTUNE_POLICY="pytorch", KTUNE_AUDIT="none")
    launches = [each for each in python.events("launch") if "GammaBeta" in each["kernel"]]
    assert {each["variant"] for each in launches[1:] if "captured" not in each} == {"parts"}
    assert any("replayed" in each for each in launches)
