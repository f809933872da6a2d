"""Runs the cases of one family of PyTorch's operations, and prints what it finds as JSON.

usage: harness.py FAMILY [--cpu] [--only PATTERN]

FAMILY.py in this folder has a function `cases()` that yields `Case`s. test_pytorch.py runs this
bare and under ktune, and compares the two. `--cpu` only tries the cases' own code, and leaves out
the huge ones.
"""

import argparse
import importlib
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatch

import torch

TYPES = {"float": torch.float32, "half": torch.float16, "nv_bfloat16": torch.bfloat16}
BITS = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
DIGEST_PIECE = 1 << 26


@dataclass
class Case:
    name: str
    # Gives the arguments of `run`. Tensors are on the GPU by default, and seeded.
    inputs: Callable
    # Gives a tensor, or a dict of them. It may change its inputs.
    run: Callable
    # Takes the inputs as they are, and gives the results in float64; see `in_double`. Without it,
    # the results must have the bits of ATen's.
    reference: Callable | None = None
    # Patterns for rules, each of which must redirect a launch. [] says that none may redirect any.
    # None is for a case in which ATen's kernel may be as fast.
    wins: list[str] | None = None
    # Ordinary inputs of the same key, for the launch that tunes, if `inputs` are hard ones.
    tune_on: Callable | None = None
    # Results whose relative error counts too.
    relative: tuple[str, ...] = ()
    # Runs with new inputs, since the largest of a few errors says little.
    repeats: int = 1
    # Picks from each result the part that `reference` gives, where the whole would be too large.
    sample: Callable = lambda result: result
    is_huge: bool = False


def in_double(run):
    """A reference that is the operation itself, on float64 copies of the inputs."""

    def widen(value):
        return value.double() if torch.is_tensor(value) and value.is_floating_point() else value

    return lambda *inputs: run(*map(widen, inputs))


def named(results):
    results = results if isinstance(results, dict) else {"out": results}
    return {name: result.detach() for name, result in results.items()}


def digest(tensor):
    """A sum in which each element's bits and its place count."""
    bits = tensor.contiguous().flatten().view(BITS[tensor.element_size()])
    total = 0
    for start in range(0, len(bits), DIGEST_PIECE):
        piece = bits[start : start + DIGEST_PIECE].long()
        places = torch.arange(start + 1, start + 1 + len(piece)) * 0x2545F4914F6CDD1D
        total += (piece * (places ^ places >> 29 | 1)).sum().item()
    return total


def add_errors(errors, name, actual, expected, is_relative):
    """Where float64 gives no number that the type can hold, the result must be of the same kind."""
    if not actual.numel():
        return
    limits = torch.finfo(actual.dtype) if actual.is_floating_point() else None
    rounded = expected.to(actual.dtype).double()
    actual, finite = actual.double(), rounded.isfinite()
    same = (actual == rounded) | (actual.isnan() & rounded.isnan())
    gap = (actual - expected).abs().where(finite, 0).nan_to_num(0, 0)
    found = {
        "wrong in kind": (~torch.where(finite, actual.isfinite(), same)).sum().item(),
        "largest": gap.max().item(),
    }
    if is_relative:
        normal = finite & (expected.abs() >= limits.tiny)
        found["relative"] = (gap / expected.abs()).where(normal, 0).max().item()
    for measure, error in found.items():
        errors[f"{name} {measure}"] = max(errors.get(f"{name} {measure}", 0), error)
    squares = errors.get(f"{name} rms", 0) ** 2 + gap.square().mean().item()
    errors[f"{name} rms"] = squares**0.5


def mark_trace():
    """test_pytorch.py finds a case's launches in the trace between two of these."""
    if torch.cuda.is_available():
        torch.cuda._sleep(1)


def measure(case):
    def inputs(seed, make=case.inputs):
        torch.manual_seed(seed)
        return make()

    case.run(*inputs(0, case.tune_on or case.inputs))
    found = {"errors": {}, "wins": case.wins, "is_exact": not case.reference}
    for seed in range(case.repeats):
        actual = named(case.run(*inputs(seed)))
        expected = named(case.reference(*inputs(seed)) if case.reference else {})
        for name in expected:
            result = case.sample(actual[name])
            add_errors(found["errors"], name, result, expected[name], name in case.relative)
    found["digests"] = {name: digest(result) for name, result in actual.items()}
    del actual, expected
    arguments = inputs(seed)
    mark_trace()
    again = case.run(*arguments)
    mark_trace()
    digests = {name: digest(result) for name, result in named(again).items()}
    return found | {"is_reproducible": digests == found["digests"]}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("family")
    parser.add_argument("--cpu", action="store_true")
    parser.add_argument("--only", default="*")
    arguments = parser.parse_args()
    torch.set_default_device("cpu" if arguments.cpu else "cuda")
    results = {}
    for case in importlib.import_module(arguments.family).cases():
        if fnmatch(case.name, arguments.only) and not (arguments.cpu and case.is_huge):
            assert case.name not in results, case.name
            results[case.name] = measure(case)
            if case.is_huge:
                torch.cuda.empty_cache()
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
