"""Max pooling and nearest-neighbour upsampling, which must keep ATen's bits."""

from functools import partial

import torch
from batch_norm import normal, shifted
from harness import TYPES, Case
from torch.nn import functional

LARGE = (32, 64, 112, 112)
ODD = (5, 33, 37, 51)
RESNET = {"kernel_size": 3, "stride": 2, "padding": 1}
WINDOWS = [
    {"kernel_size": 2},
    {"kernel_size": 3, "stride": 2, "ceil_mode": True},
    {"kernel_size": (5, 1), "stride": (1, 3), "padding": (2, 0)},
]
# A row has an even number of these windows, and as many strides.
EVEN = (16, 33, 37, 52)
PAIRED_WINDOWS = [
    {"kernel_size": 2},
    {"kernel_size": 5, "stride": 1, "padding": 2},
    {"kernel_size": 3, "stride": 2, "ceil_mode": True},
]


def special(tensor):
    """Many ties, zeros of both signs, infinities and NaNs."""
    values = torch.tensor([0.0, -0.0, 1, torch.inf, torch.nan] + [-torch.inf] * 9)
    return values.to(tensor.dtype)[torch.randint(len(values), tensor.shape)]


def with_gradient(operation, change, x):
    x.requires_grad_()
    out, *indices = operation(x)
    (dx,) = torch.autograd.grad(out, x, change(normal(out.shape, out.dtype)))
    return {"out": out, "dx": dx} | ({"indices": indices[0]} if indices else {})


def case(label, operation, shape, dtype, wins=None, change=lambda tensor: tensor):
    def run(x):
        torch.manual_seed(1)
        return with_gradient(operation, change, x)

    return Case(f"{label} {shape} {dtype}", lambda: (change(normal(shape, dtype)),), run, wins=wins)


def pool(**window):
    return partial(functional.max_pool2d, return_indices=True, **window)


def upsample(**options):
    return lambda x: [functional.interpolate(x, **options)]


def cases():
    pools = ["max_pool-forward-*", "max_pool-backward-*"]
    upsamples = ["upsample-forward-*", "upsample-backward-*"]
    twice = upsample(scale_factor=2)
    for dtype in TYPES.values():
        yield case("pool", pool(**RESNET), LARGE, dtype, pools)
        yield case("pool special", pool(**RESNET), LARGE, dtype, pools, special)
        yield case("pool misaligned", pool(**RESNET), ODD, dtype, change=shifted)
        yield case("upsample", twice, (16, 640, 32, 32), dtype, upsamples)
        yield case("upsample special", twice, (16, 640, 32, 32), dtype, upsamples, special)
        yield case("upsample odd", twice, ODD, dtype)
        yield case("upsample misaligned", twice, (4, 64, 32, 32), dtype, change=shifted)
    for window in WINDOWS:
        yield case(f"pool {window}", pool(**window), ODD, torch.bfloat16, change=special)
    for window in PAIRED_WINDOWS:
        yield case(f"pool pairs {window}", pool(**window), EVEN, torch.half, pools[:1], special)
    yield case("pool dilated", pool(kernel_size=3, dilation=2), ODD, torch.float32, [])
    yield case("pool empty", pool(**RESNET), (0, 64, 112, 112), torch.float32, [])
    yield case("upsample thrice", upsample(scale_factor=3), ODD, torch.float32, [])
    yield case("upsample nearly twice", upsample(scale_factor=2.01), ODD, torch.float32, [])
