"""Prints, as JSON, how far PyTorch's row operations are from float64, on easy and hard inputs."""

import json
import os
import sys

import torch

TYPE = getattr(torch, sys.argv[1])
EPS = 1e-5
# Rows, columns, and by how many elements the input's start is off.
SHAPES = [
    (16384, 200, 0),
    (4096, 1001, 0),
    (1024, 4100, 0),
    (512, 7168, 3),
    (96, 50257, 0),
    (32, 600000, 0),
    (1, 151936, 0),
]
HUGE = [((1 << 15) + 3, 65536), ((1 << 24) + 5, 128)]
# Elements that are compared. Most means of short 16-bit rows are exact, so it takes many rows to
# meet ATen's largest error.
HUGE_SAMPLE = 1 << 25
# A long trace lags behind the launches, and the debug log does not.
log = open(os.environ["KTUNE_LOG_FILE"], "a+") if "KTUNE_LOG_FILE" in os.environ else None


def was_redirected():
    """Since the last call."""
    launches = [line for line in (log.readlines() if log else []) if "debug: launch " in line]
    return any(not line.endswith(": original\n") for line in launches)


def run(operation, x, weight, bias):
    shape = [x.shape[1]]
    if operation == "layer_norm":
        results = torch.native_layer_norm(x, shape, weight, bias, EPS)
        return dict(zip(("out", "mean", "rstd"), results, strict=True))
    if operation == "rms_norm":
        return dict(zip(("out", "rstd"), torch._fused_rms_norm(x, shape, weight, EPS), strict=True))
    return {"out": getattr(x, operation)(-1)}


def reference(operation, x, weight, bias):
    x = x.double()
    if "softmax" in operation:
        return {"out": getattr(x, operation)(-1)}
    mean = x.mean(-1, keepdim=True) * (operation == "layer_norm")
    rstd = ((x - mean).square().mean(-1, keepdim=True) + EPS).rsqrt()
    out = (x - mean) * rstd * (1 if weight is None else weight.double())
    if bias is not None and operation == "layer_norm":
        out += bias.double()
    return {"out": out, "mean": mean, "rstd": rstd}


def fill(x, kind):
    x.normal_(0, 3)
    if kind == "some -inf":
        x.masked_fill_(torch.rand_like(x) < 0.3, -torch.inf)
        x[:, x.shape[1] // 2 :] = -torch.inf
    elif kind == "only -inf":
        x[::2] = -torch.inf
    elif kind == "least":
        x[::2] = torch.finfo(TYPE).min
    elif kind == "nan":
        x[::2, -1] = x[::3, 0] = x[::5, x.shape[1] // 2] = torch.nan
    elif kind == "large mean":
        x.normal_(*((1000, 0.01) if TYPE == torch.float32 else (100, 0.5)))


def compare(errors, name, actual, expected, relative):
    """Where float64 gives no finite number, the result must be the same."""
    actual = actual.double()
    finite = expected.isfinite()
    same = (actual == expected) | (actual.isnan() & expected.isnan())
    gap = (actual - expected).abs()
    found = {
        f"{name} wrong in kind": (~torch.where(finite, actual.isfinite(), same)).sum().item(),
        f"{name} absolute": gap.where(finite, 0).nan_to_num(0, 0).max().item(),
    }
    if relative:
        normal = finite & (expected.abs() >= torch.finfo(TYPE).tiny)
        found[f"{name} relative"] = (gap / expected.abs()).where(normal, 0).max().item()
    for key, error in found.items():
        errors[key] = max(errors.get(key, 0), error)


def measure(errors, operation, x, weight, bias, rows=slice(None)):
    was_redirected()
    actual = run(operation, x, weight, bias)
    errors["redirected"] = was_redirected()
    expected = reference(operation, x[rows], weight, bias)
    for name, value in actual.items():
        relative = operation == "softmax" or name == "rstd"
        compare(errors, name, value[rows], expected[name], relative)


def cases(operation, x):
    weight, bias = (torch.randn(x.shape[1], dtype=TYPE, device="cuda") for _ in range(2))
    kinds = ["some -inf", "only -inf", "least"] if "softmax" in operation else []
    for kind in ["random", "nan", "large mean", *kinds]:
        yield kind, weight, bias
    if "norm" in operation and x.shape[1] in (200, 1001, 151936):
        yield "no weight", None, bias
        yield "no bias", weight, None


def ordinary(results, operation):
    for rows, columns, offset in SHAPES:
        x = torch.empty(offset + rows * columns, dtype=TYPE, device="cuda")[offset:].view(rows, -1)
        for kind, weight, bias in cases(operation, x):
            if kind == "random" or kind.startswith("no "):
                run(operation, x.normal_(0, 3), weight, bias)
            errors = results.setdefault(f"{operation} {rows}x{columns}+{offset} {kind}", {})
            # The largest of a few errors says little, so a launch of few rows is repeated.
            for _ in range(max(128 // rows, 1)):
                fill(x, kind)
                measure(errors, operation, x, weight, bias)


def huge(results, operation):
    for rows, columns in HUGE:
        x = torch.randn(rows, columns, dtype=TYPE, device="cuda")
        weight, bias = x[0].clone(), x[1].clone()
        run(operation, x, weight, bias)
        stride = rows * columns // HUGE_SAMPLE
        sample = torch.cat([torch.arange(0, rows, stride), torch.arange(rows - 8, rows)])
        errors = results.setdefault(f"{operation} {rows}x{columns}", {})
        measure(errors, operation, x, weight, bias, sample)
        del x
        torch.cuda.empty_cache()


torch.manual_seed(0)
results = {}
for operation in ("softmax", "log_softmax", "layer_norm", "rms_norm"):
    (huge if "--huge" in sys.argv else ordinary)(results, operation)
print(json.dumps(results))
