import json
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).resolve().parent / "programs"


def test_the_trace_has_as_many_launches_as_pytorchs_profiler(python):
    python.need("torch", "triton")
    counts = json.loads(python.preloaded(PROGRAMS / "torch_counts.py"))
    print(counts)
    assert set(counts) == {"aten", "cublas", "cudnn", "cufft", "triton", "compiled"}
    for name, count in counts.items():
        assert count["traced"] == count["profiled"] > 0, name


@pytest.mark.parametrize(("framework", "kernel"), [("cupy", "squared_gap"), ("jax", "fusion")])
def test_a_program_runs_unchanged_and_is_traced(python, framework, kernel):
    python.need(framework)
    program = PROGRAMS / f"{framework}_digest.py"
    assert python.preloaded(program) == python.bare(program)
    launches = python.events("launch")
    print(framework, len(launches), "launches")
    assert any(kernel in launch["kernel"] for launch in launches)
