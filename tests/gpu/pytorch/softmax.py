"""Forward softmax, and what the policy leaves to ATen."""

from functools import partial

import torch
from forward_rows import HUGE_SHAPES, HUGE_TYPE, SHAPES, case_fields, matrix, sample
from harness import TYPES, Case

KINDS = ["random", "nan", "large mean", "some -inf", "only -inf", "least"]
# Rules and columns with which ATen is within a tenth of the winner's time.
CLOSE_TO_ATEN = [("log_softmax-float", 200)]
LEFT_TO_ATEN = {
    "another dimension": (torch.float32, 512, lambda x, _: x.softmax(0)),
    "doubles": (torch.float64, 512, lambda x, _: x.softmax(-1)),
    "widening": (torch.float16, 512, lambda x, _: x.softmax(-1, dtype=torch.float32)),
    "widening, long": (torch.float16, 20000, lambda x, _: x.log_softmax(-1, dtype=torch.float32)),
    "a mask": (torch.float32, 512, lambda x, mask: torch._masked_softmax(x, mask, 1, 2)),
    "no rows": (torch.float32, 512, lambda x, _: x[:0].softmax(-1)),
}


def case(operation, type_name, shape, kind):
    def run(x):
        return getattr(x, operation)(-1)

    rule = f"{operation}-{type_name}"
    return Case(
        **case_fields(rule, shape, kind),
        inputs=lambda: [matrix(TYPES[type_name], shape, kind)],
        tune_on=lambda: [matrix(TYPES[type_name], shape)],
        run=run,
        reference=lambda x: run(sample(x).double()),
        relative=("out",) if operation == "softmax" else (),
        wins=None if (rule, shape[1]) in CLOSE_TO_ATEN else [rule],
    )


def matrix_and_mask(dtype, columns):
    x = matrix(dtype, (512, columns, 0))
    return x, x > 1


def cases_of(operation):
    for type_name in TYPES:
        for shape in SHAPES:
            yield from (case(operation, type_name, shape, kind) for kind in KINDS)
    yield from (case(operation, HUGE_TYPE, shape, "random") for shape in HUGE_SHAPES)


def cases():
    yield from cases_of("softmax")
    for name, (dtype, columns, run) in LEFT_TO_ATEN.items():
        yield Case(name, partial(matrix_and_mask, dtype, columns), run, wins=[])
