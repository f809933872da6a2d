"""How near the operations that ktune replaces in whole models come to a copy of their bytes."""

import json
import re
from collections import defaultdict
from dataclasses import dataclass
from math import prod
from typing import Any

from measure import print_row, print_titles

Result = dict[str, Any]

ELEMENT_BYTES = {"bool": 1, "c10::BFloat16": 2, "c10::Half": 2, "float": 4, "long int": 8}
INDEX_BYTES = 8

# How often an operation's kernels must read or write as many bytes as its first operand has.
PASSES = {
    "sum": ("Sums and means", 1),
    "mean": ("Sums and means", 1),
    "native_batch_norm": ("Batch norm", 3),
    "native_batch_norm_backward": ("Batch norm, backward", 3),
    "native_layer_norm": ("Layer norm", 2),
    "native_layer_norm_backward": ("Layer norm, backward", 5),
    "native_group_norm": ("Group norm", 3),
    "native_group_norm_backward": ("Group norm, backward", 5),
    "_softmax": ("Softmax", 2),
    "_log_softmax": ("Softmax", 2),
    "_softmax_backward_data": ("Softmax, backward", 3),
    "_log_softmax_backward_data": ("Softmax, backward", 3),
    "roll": ("`roll`", 2),
    "upsample_nearest2d": ("Upsampling", 5),
    "upsample_nearest2d_backward": ("Upsampling", 1.25),
}


@dataclass
class Tensor:
    sizes: list[int]
    strides: list[int]
    element_bytes: int

    @property
    def bytes(self) -> int:
        """Without gaps, and with a broadcast element counted once."""
        pairs = zip(self.sizes, self.strides, strict=True)
        return prod(size for size, stride in pairs if stride) * self.element_bytes


def tensors_of(operands: Result) -> list[Tensor]:
    fields = (operands[field] for field in ("Input Dims", "Input Strides", "Input type"))
    return [
        Tensor(sizes, strides, ELEMENT_BYTES[kind])
        for sizes, strides, kind in zip(*fields, strict=True)
        if sizes and kind in ELEMENT_BYTES
    ]


def pooling_bytes(name: str, operands: Result) -> float:
    tensors = tensors_of(operands)
    if name.endswith("backward"):
        return sum(tensor.bytes for tensor in tensors)
    shrinks_by: int = prod(json.loads(operands["Concrete Inputs"][2]))
    return tensors[0].bytes * (1 + (1 + INDEX_BYTES / tensors[0].element_bytes) / shrinks_by)


def optimiser_passes(name: str, operands: Result) -> int:
    """Over the parameters. Adam gives `addcmul` the gradients twice."""
    lists: int = operands["Input type"].count("TensorList")
    return lists if "addcmul" in name else lists + 1


def family_and_bytes(operation: Result, parameter_bytes: int) -> tuple[str, float] | None:
    """The profiler gives no results, and the types in a list of tensors only by a kernel's name."""
    name, operands = operation["name"].removeprefix("aten::"), operation["operands"]
    if name == "cat" and (size := re.search(r"OpaqueType<(\d+)", operation["kernels"][0][0])):
        return "`cat`", 2 * int(size[1]) * sum(map(prod, operands["Input Dims"][0]))
    if name.startswith("_foreach_"):
        return "Optimisers", optimiser_passes(name, operands) * parameter_bytes
    if not (tensors := tensors_of(operands)):
        return None
    if name in PASSES:
        family, passes = PASSES[name]
        return family, passes * tensors[0].bytes
    if name.startswith("max_pool"):
        return "Pooling", pooling_bytes(name, operands)
    moved = sum(tensor.bytes for tensor in tensors)
    if name == "copy_":
        return "Copies and casts", moved
    element_bytes = max(tensor.element_bytes for tensor in tensors)
    return "Arithmetic", moved + max(prod(tensor.sizes) for tensor in tensors) * element_bytes


def names(operation: Result) -> list[str]:
    return [name for name, _ in operation["kernels"]]


def time_us(operation: Result) -> float:
    return float(sum(us for _, us in operation["kernels"]))


def print_families(pairs: list[tuple[Result, Result]]) -> None:
    """Takes bare and warm runs. An operation counts as replaced if their kernels differ."""
    rows: dict[str, list[tuple[float, float, float]]] = defaultdict(list)
    for bare_run, warm_run in pairs:
        copy, parameter_bytes = bare_run["copy"], bare_run["parameter_bytes"]
        for bare, warm in zip(bare_run["operations"], warm_run["operations"], strict=True):
            if names(bare) != names(warm) and (found := family_and_bytes(bare, parameter_bytes)):
                copy_us = copy["least_us"] + found[1] / copy["bytes_per_us"]
                rows[found[0]].append((copy_us, time_us(bare), time_us(warm)))
    print()
    print_titles("Family", "Operations", "Bare", "ktune", "ktune's time under 85%")
    for family, times in sorted(rows.items()):
        copy_us, bare_us, warm_us = map(sum, zip(*times, strict=True))
        slow_us = sum(warm for copy, _, warm in times if copy < 0.85 * warm)
        shares = (copy_us / bare_us, copy_us / warm_us, slow_us / warm_us)
        print_row(family, len(times), *(f"{share:.0%}" for share in shares))
