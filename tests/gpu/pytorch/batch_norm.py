"""Batch norm's three kernels, each by itself, so that no error of one is laid to another."""

from functools import partial

import torch
from harness import TYPES, Case

EPS = 1e-5
SHAPES = [(128, 512, 49), (64, 256, 196), (32, 64, 3136), (3, 37, 1001), (5, 3, 100_003)]
USUAL = SHAPES[1]
SHORT_PLANES = [(127, 2408, 49), (251, 4000, 9), (901, 1000, 10), (801, 1000, 25), (1, 8000, 81)]


def has_all_layouts(dtype):
    """Each layout costs a tuning, so one type gets them all."""
    return dtype == torch.bfloat16


def shapes_for(dtype):
    return SHAPES if has_all_layouts(dtype) else SHAPES[1:3]


def normal(shape, dtype, mean=0.5, spread=2.0):
    return (torch.randn(shape) * spread + mean).to(dtype)


def shifted(tensor):
    """The same values, one element past alignment."""
    return torch.cat([tensor.new_zeros(1), tensor.flatten()])[1:].view(tensor.shape)


def sliced(tensor):
    """The same values as some channels of a larger tensor, as the gradient of `cat` gives them."""
    return torch.cat([torch.full_like(tensor[:, :3], torch.nan), tensor], 1)[:, 3:]


def with_nan(tensor):
    tensor[0, 1, 0] = tensor[-1, 4, -1] = torch.nan
    return tensor


def with_outlier(tensor):
    tensor[0, :, 0] = 10_000
    return tensor


def with_infinities(tensor):
    tensor[0, 1, 0], tensor[-1, 4, -1] = torch.inf, -torch.inf
    return tensor


def moments(x):
    variance, mean = torch.var_mean(x.double(), (0, 2), correction=0)
    return {"mean": mean, "rstd": (variance + EPS).rsqrt()}


def statistics(x):
    """Unlike torch.batch_norm, this never goes to cuDNN."""
    _, mean, rstd = torch.native_batch_norm(x, None, None, None, None, True, 0.1, EPS)
    return {"mean": mean, "rstd": rstd}


def inverse_statistics(x):
    """SyncBatchNorm's, which only a GPU has."""
    found = torch.batch_norm_stats(x, EPS) if x.is_cuda else statistics(x).values()
    return dict(zip(("mean", "rstd"), found, strict=True))


def apply(x, weight, bias, mean, variance):
    return torch.native_batch_norm(x, weight, bias, mean, variance, False, 0.1, EPS)[0]


def apply_inputs(shape, dtype, weight_type=torch.float32, change=lambda x: x):
    weight, bias, mean, variance = (normal(shape[1], weight_type) for _ in range(4))
    return change(normal(shape, dtype)), weight, bias, mean, variance.abs()


def backward(dy, x, weight, mean, rstd, training):
    running = (None, None) if training else (mean, rstd**-2 - EPS)
    found = torch.ops.aten.native_batch_norm_backward(
        dy, x, weight, *running, mean, rstd, training, EPS, [True, True, True]
    )
    return dict(zip(("dx", "dweight", "dbias"), found, strict=True))


def backward_in_double(dy, x, weight, mean, rstd, training):
    if not training:
        rstd = ((rstd**-2 - EPS).double() + EPS).rsqrt()
    dy, weight, mean, rstd = dy.double(), *(v.double()[:, None] for v in (weight, mean, rstd))
    scaled = (x.double() - mean) * rstd
    found = {"dweight": (dy * scaled).sum((0, 2)), "dbias": dy.sum((0, 2))}
    if training:
        dy = dy - (found["dbias"][:, None] + scaled * found["dweight"][:, None]) / x[:, 0].numel()
    return found | {"dx": dy * rstd * weight}


def backward_inputs(shape, dtype, change=lambda dy: dy, scale=1.0, training=True):
    x, dy = normal(shape, dtype), change(normal(shape, dtype, 0, scale))
    mean, rstd = (value.float() for value in moments(x).values())
    return dy, x, normal(shape[1], torch.float32), mean, rstd, training


def statistics_cases(name, dtype):
    def case(label, make, run=statistics, **more):
        more = {"wins": ["batch_norm-statistics-*"], "repeats": 4} | more
        return Case(f"statistics {label} {name}", lambda: (make(),), run, moments, **more)

    usual = partial(normal, USUAL, dtype)
    for shape in shapes_for(dtype):
        # The largest of three errors says little.
        yield case(shape, partial(normal, shape, dtype), repeats=32 if shape[1] < 8 else 4)
    if has_all_layouts(dtype):
        yield case("inverse", usual, inverse_statistics)
        yield case("misaligned", lambda: shifted(usual()))
        yield case("sliced", lambda: sliced(usual()), inverse_statistics)
    yield case("large mean", partial(normal, USUAL, dtype, 200, 1))
    yield case("constant", partial(normal, USUAL, dtype, 3.3, 0))
    yield case("outlier", lambda: with_outlier(usual()))
    yield case("NaN", lambda: with_nan(usual()))
    yield case("infinite", lambda: with_infinities(usual()))


def apply_cases(name, dtype):
    def case(label, *arguments, **options):
        inputs = partial(apply_inputs, *arguments, **options)
        return Case(f"apply {label} {name}", inputs, apply, wins=wins)

    wins = ["batch_norm-apply-*"]
    yield case(USUAL, USUAL, dtype)
    yield case("NaN", USUAL, dtype, change=with_nan)
    yield case("infinite", USUAL, dtype, change=with_infinities)
    yield case("narrow weights", USUAL, dtype, dtype)
    wins = None
    if has_all_layouts(dtype):
        for shape in (SHAPES[0], *SHAPES[2:], (999, 64, 3)):
            yield case(shape, shape, dtype)
        yield case("misaligned", USUAL, dtype, change=shifted)


def backward_cases(name, dtype):
    def case(label, shape, repeats=2, **options):
        inputs = partial(backward_inputs, shape, dtype, **options)
        return Case(
            f"backward {label} {name}",
            inputs,
            backward,
            backward_in_double,
            wins=["batch_norm-backward-*"],
            repeats=repeats,
        )

    for shape in shapes_for(dtype):
        yield case(shape, shape, repeats=32 if shape[1] < 8 else 2)
    # Each cluster takes several of these channels, and its last block has fewer elements.
    yield case("many long channels", (67, 301, 3128), repeats=1)
    yield case("many short channels", (23, 1101, 1000), repeats=1)
    # Neighbouring channels share packs of these planes, and the last block has fewer images.
    for shape in SHORT_PLANES if has_all_layouts(dtype) else SHORT_PLANES[:1]:
        yield case(f"short planes {shape}", shape)
    yield case("NaN in short planes", SHORT_PLANES[0], change=with_nan)
    yield case("infinite in short planes", SHORT_PLANES[0], change=with_infinities)
    yield case("NaN in long channels", SHAPES[2], change=with_nan)
    yield case("small gradients", USUAL, scale=1e-3)
    if has_all_layouts(dtype):
        yield case("frozen", USUAL, training=False)
        yield case("misaligned", SHAPES[2], change=shifted)
        yield case("sliced", SHAPES[2], change=sliced)
    yield case("NaN", USUAL, change=with_nan)
    yield case("infinite", USUAL, change=with_infinities)


def huge_inputs():
    return (torch.empty(2, 1024, (1 << 20) + 8, dtype=torch.bfloat16).normal_(),)


def cases():
    for name, dtype in TYPES.items():
        yield from statistics_cases(name, dtype)
        yield from apply_cases(name, dtype)
        yield from backward_cases(name, dtype)
    yield Case("over 2^31 elements", huge_inputs, inverse_statistics, wins=[], is_huge=True)
