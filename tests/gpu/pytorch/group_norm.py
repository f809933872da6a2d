"""Group norm. Its elementwise steps must keep ATen's bits where the sums before them are exact."""

from functools import partial

import torch
from batch_norm import has_all_layouts, normal, shifted, with_infinities, with_nan, with_outlier
from harness import TYPES, Case

EPS = 1e-5
# The images, channels and plane, and the groups.
SHAPES = [((16, 320, 1024), 32), ((16, 640, 256), 32), ((7, 66, 1001), 11), ((2, 64, 65536), 64)]
USUAL = SHAPES[0]


def forward(x, weight, bias, groups):
    found = torch.native_group_norm(x, weight, bias, *x.shape, groups, EPS)
    return dict(zip(("out", "mean", "rstd"), found, strict=True))


def forward_in_double(x, weight, bias, groups):
    rows = x.double().view(len(x), groups, -1)
    variance, mean = torch.var_mean(rows, 2, correction=0, keepdim=True)
    # ATen rounds epsilon to the input's type.
    rstd = (variance + torch.tensor(EPS).to(x.dtype).item()).rsqrt()
    out = ((rows - mean) * rstd).view(x.shape)
    if weight is not None:
        out = out * weight.double()[:, None] + bias.double()[:, None]
    return {"out": out, "mean": mean[..., 0], "rstd": rstd[..., 0]}


def forward_inputs(shape, groups, dtype, change=lambda x: x, affine=True, mean=0.5):
    weights = (normal(shape[1], dtype) if affine else None for _ in range(2))
    return change(normal(shape, dtype, mean)), *weights, groups


def backward(dy, x, mean, rstd, weight):
    found = torch.ops.aten.native_group_norm_backward(
        dy, x, mean, rstd, weight, *x.shape, mean.shape[1], [True, True, True]
    )
    return dict(zip(("dx", "dweight", "dbias"), found, strict=True))


def backward_in_double(*inputs):
    return backward(*(tensor.double() for tensor in inputs))


def backward_inputs(shape, groups, dtype, change=lambda dy: dy):
    x, weight, bias, _ = forward_inputs(shape, groups, dtype)
    _, mean, rstd = (
        value.to(dtype) for value in forward_in_double(x, weight, bias, groups).values()
    )
    return change(normal(shape, dtype, 0, 1e-2)), x, mean, rstd, weight


def whole_backward_inputs(shape, groups, dtype):
    """Sums of small whole numbers are the same in any order."""
    dy, x, *others = backward_inputs(shape, groups, dtype)
    return (dy * 200).round(), x.round(), *others


def forward_cases(name, dtype):
    def case(label, shape, step=None, **options):
        inputs = partial(forward_inputs, *shape, dtype, **options)
        wins = step and ["group_norm-statistics-*", f"group_norm-{step}-*"]
        return Case(f"forward {label} {name}", inputs, forward, forward_in_double, wins, repeats=4)

    yield case(USUAL, USUAL, "affine")
    if has_all_layouts(dtype):
        for shape in SHAPES[1:]:
            yield case(shape, shape)
        yield case("misaligned", USUAL, change=shifted)
    yield case("without weights", USUAL, "plain", affine=False)
    yield case("large mean", USUAL, "affine", mean=100)
    yield case("outlier", USUAL, "affine", change=with_outlier)
    yield case("NaN", USUAL, "affine", change=with_nan)
    yield case("infinite", USUAL, "affine", change=with_infinities)


def backward_cases(name, dtype):
    def case(label, shape, wins=None, **options):
        inputs = partial(backward_inputs, *shape, dtype, **options)
        return Case(
            f"backward {label} {name}", inputs, backward, backward_in_double, wins, repeats=4
        )

    both = ["group_norm-gradient-sums-*", "group_norm-input-gradient-*"]
    yield case(USUAL, USUAL, both)
    if has_all_layouts(dtype):
        for shape in SHAPES[1:]:
            yield case(shape, shape)
        yield case("misaligned", USUAL, change=shifted)
    yield case("NaN", USUAL, both, change=with_nan)
    yield case("infinite", USUAL, both, change=with_infinities)
    inputs = partial(whole_backward_inputs, *USUAL, dtype)
    yield Case(f"backward of whole numbers {name}", inputs, backward, wins=both)


def huge_inputs():
    return torch.empty(2, 1024, (1 << 20) + 8, dtype=torch.bfloat16).normal_(), None, None, 512


def last_group(x, *_):
    found = forward_in_double(x[-1:, -2:], None, None, 1)
    return {"out": found["out"].flatten()[-4096:]}


def end_of_output(*inputs):
    return forward(*inputs)["out"].flatten()[-4096:].clone()


def cases():
    for name, dtype in TYPES.items():
        yield from forward_cases(name, dtype)
        yield from backward_cases(name, dtype)
    yield Case("over 2^31 elements", huge_inputs, end_of_output, last_group, is_huge=True)
