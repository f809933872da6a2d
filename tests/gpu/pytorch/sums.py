"""Sums and means."""

import torch
from harness import TYPES, Case, in_double

BF16 = torch.bfloat16
ROWS, COLUMNS = ["sum-rows-*"], ["sum-columns-*"]


def case(name, make, run, wins=None, **more):
    return Case(name, lambda: (make(),), run, in_double(run), wins, **more)


def normal(*shape, dtype=BF16):
    return lambda: torch.randn(shape, dtype=dtype)


def over(*dimensions):
    return lambda x: x.sum(dimensions)


def with_special_values(x):
    x[0, 0] = x[-1, 1] = torch.nan
    x[1, 2] = x[2, 3] = torch.inf
    x[3, 3] = x[-1, -1] = -torch.inf
    return x


def centered(x):
    return (x - x.double().mean(0)).to(x.dtype)


def of_every_type(name, dtype):
    tall = normal(25088, 384, dtype=dtype)
    yield case(f"{name} columns", tall, over(0), COLUMNS, repeats=4)
    yield case(f"{name} columns, positive", lambda: tall().abs() / 64, over(0), COLUMNS, repeats=4)
    yield case(
        f"{name} columns, special values",
        lambda: with_special_values(tall()),
        over(0),
        COLUMNS,
    )
    yield case(f"{name} columns, fewer rows", normal(24001, 392, dtype=dtype), over(0), COLUMNS)
    yield case(f"{name} channels", normal(16, 320, 64, 64, dtype=dtype), over(0, 2, 3), ROWS)


def cases():
    for name, dtype in TYPES.items():
        yield from of_every_type(name, dtype)
    yield case("narrow columns", normal(401408, 96), over(0), COLUMNS, repeats=4)
    # No other case has this key, so its tuning needs the reference.
    wide = normal(2048, 1000, dtype=torch.float32)
    yield case("columns that cancel", lambda: centered(wide()) + 1e-5, over(0), COLUMNS)
    yield case("three columns", normal(1000003, 3, dtype=torch.float32), over(0), repeats=16)
    yield case("odd columns", normal(8192, 7203, dtype=torch.float32), over(0))
    yield case("misaligned columns", lambda: normal(25088, 400)()[:, 1:385], over(0))
    yield case("columns of a slice", lambda: normal(128, 197, 384)()[:, 1:], over(0, 1), COLUMNS)
    yield case("columns in a batch", normal(5, 4099, 384), over(1))
    yield case("few terms", normal(32, 4, 2048, 128), over(1))
    yield case("broadcast", lambda: normal(1, 384)().expand(25088, 384), over(0))
    yield case("overlapping", lambda: normal(1 << 18)().unfold(0, 384, 8), over(0))
    yield case("permuted", lambda: normal(8, 6, 512, 384)().transpose(0, 1), over(2))
    yield case("small planes", normal(128, 768, 7, 7), over(0, 2, 3), ROWS)
    yield case("few channels", normal(16, 4, 64, 64), over(0, 2, 3), ROWS, repeats=16)
    yield case("everything", normal(1 << 22, dtype=torch.float32), torch.sum, repeats=32)
    yield case("row means", normal(8192, 4096, dtype=torch.float32), lambda x: x.mean(1))
    yield case("short row means", normal(128, 2048, 49), lambda x: x.mean(2), ["mean-rows-*"])
    yield case("column means", normal(25088, 384), lambda x: x.mean(0), ["mean-columns-*"])
    yield Case(
        "widened",
        lambda: (normal(25088, 384)(),),
        lambda x: x.sum(0, dtype=torch.float32),
        in_double(over(0)),
        ["sum-columns-nv_bfloat16-float"],
        repeats=4,
    )
    yield Case("empty", lambda: (normal(0, 384)(),), over(0), wins=[])
    yield Case("without NaN", lambda: (normal(25088, 384)(),), lambda x: x.nansum(0), wins=[])
    for name, shape, dimension in [
        ("sums that ATen carries on", (1 << 20, 2056), 0),
        ("sums that ATen deals out", (1 << 20, 2056), 1),
    ]:
        yield Case(
            name,
            lambda shape=shape: (normal(*shape)(),),
            over(dimension),
            lambda x, kept=1 - dimension: x.narrow(kept, -64, 64).double().sum(1 - kept),
            sample=lambda result: result[-64:],
            is_huge=True,
        )
