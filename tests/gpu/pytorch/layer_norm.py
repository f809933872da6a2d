"""Forward layer norm, with the statistics that the backward pass reads."""

from functools import partial

import torch
from forward_rows import HUGE_SHAPES, HUGE_TYPE, SHAPES, case_fields, matrix, sample
from harness import TYPES, Case

EPS = 1e-5
KINDS = ["random", "nan", "large mean"]
WITHOUT_VECTORS = ["no weight", "no bias"]
COLUMNS_WITHOUT_VECTORS = (200, 1001, 151936)
MOSTLY_EXACT_MEANS = (65536, 128, 0)
# Rules and columns with which ATen is within a tenth of the winner's time.
CLOSE_TO_ATEN = [
    ("layer_norm-float-apply", 1001),
    ("layer_norm-half", 4100),
    ("layer_norm-nv_bfloat16", 4100),
]


def layer_norm(x, weight, bias):
    results = torch.native_layer_norm(x, [x.shape[1]], weight, bias, EPS)
    return dict(zip(("out", "mean", "rstd"), results, strict=True))


def rms_norm(x, weight, _):
    results = torch._fused_rms_norm(x, [x.shape[1]], weight, EPS)
    return dict(zip(("out", "rstd"), results, strict=True))


def reference(operation, x, weight, bias):
    x = sample(x).double()
    mean = x.mean(-1, keepdim=True) if operation is layer_norm else 0
    rstd = ((x - mean).square().mean(-1, keepdim=True) + EPS).rsqrt()
    out = (x - mean) * rstd * (1 if weight is None else weight.double())
    if operation is rms_norm:
        return {"out": out, "rstd": rstd}
    return {"out": out + (0 if bias is None else bias.double()), "mean": mean, "rstd": rstd}


def inputs(dtype, shape, kind):
    weight, bias = (
        None if kind == absent else torch.randn(shape[1], dtype=dtype) for absent in WITHOUT_VECTORS
    )
    return matrix(dtype, shape, kind), weight, bias


def case(operation, type_name, shape, kind):
    rule = f"{operation.__name__}-{type_name}"
    _, columns, offset = shape
    takes_two_kernels = columns % 4 or offset % 4
    rules = [f"{rule}-statistics", f"{rule}-apply"] if takes_two_kernels else [rule]
    make = partial(inputs, TYPES[type_name], shape)
    return Case(
        **case_fields(rule, shape, kind),
        inputs=partial(make, kind),
        tune_on=partial(make, kind if kind in WITHOUT_VECTORS else "random"),
        run=operation,
        reference=partial(reference, operation),
        relative=("rstd",),
        wins=[each for each in rules if (each, columns) not in CLOSE_TO_ATEN] or None,
    )


def cases_of(operation, shapes, without_vectors):
    for type_name in TYPES:
        for shape in shapes:
            kinds = KINDS + (without_vectors if shape[1] in COLUMNS_WITHOUT_VECTORS else [])
            yield from (case(operation, type_name, shape, kind) for kind in kinds)
    yield from (case(operation, HUGE_TYPE, shape, "random") for shape in HUGE_SHAPES)


def cases():
    yield from cases_of(layer_norm, [MOSTLY_EXACT_MEANS, *SHAPES], WITHOUT_VECTORS)
    yield Case(
        "doubles", partial(inputs, torch.float64, (512, 512, 0), "random"), layer_norm, wins=[]
    )
    yield Case(
        "no rows", partial(inputs, torch.float32, (0, 512, 0), "random"), layer_norm, wins=[]
    )
