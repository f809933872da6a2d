"""Copies, casts, arithmetic, `cat` and `roll`. All must keep ATen's bits."""

from functools import partial

import torch
from harness import BITS, TYPES, Case

F32, F16, BF16 = TYPES.values()


def anything(dtype, *shape):
    """Random bits, so NaNs with payloads and subnormal numbers too, and many special values."""
    size = torch.empty(0, dtype=dtype).element_size()
    half = 1 << 8 * size - 1
    values = torch.randint(-half, half, shape, dtype=BITS[size]).view(dtype)
    for step, value in [(7, 0.0), (11, -0.0), (13, torch.inf), (17, -torch.inf)]:
        values.view(-1)[torch.randint(step, ()).item() :: step] = value
    values.view(-1)[: values.numel() // 2].normal_()
    return values


def case(name, run, *tensors, wins=None, is_huge=False):
    """Each tensor is a type and a shape. `wins` is one pattern, or [] for none."""
    return Case(
        name,
        lambda: [anything(*tensor) for tensor in tensors],
        run,
        wins=[wins] if wins else wins,
        is_huge=is_huge,
    )


def copy_into(index, whole, part):
    whole[index] = part
    return whole


def each_type(name, dtype):
    rows, row = (dtype, 4096, 2048), (dtype, 2048)
    add = partial(torch.add, alpha=0.3)
    yield case(f"add a row, {name}", add, rows, row, wins=f"add-{name}-strided")
    yield case(
        f"multiply by a column, {name}",
        torch.mul,
        rows,
        (dtype, 4096, 1),
        wins=f"multiply-{name}-strided",
    )
    yield case(f"divide by a row, {name}", torch.div, rows, row, wins=f"divide-{name}-strided")
    yield case(
        f"fill under a mask, {name}",
        lambda x, mask: x.masked_fill_(mask > 0, -0.3),
        rows,
        row,
        wins=f"masked_fill-{name}-strided",
    )
    yield case(f"negate a half, {name}", lambda x: -x[:, 1024:], rows, wins="negate-*")
    yield case(f"divide a half by 3, {name}", lambda x: x[:, :1024] / 3, rows, wins="scale-*")
    yield case(
        f"transpose, {name}", lambda x: x.t().contiguous(), rows, wins=f"copy-{name}-transposing"
    )
    yield case(f"roll, {name}", lambda x: x.roll(-3, 1), (dtype, 1024, 56, 96), wins=f"roll-{name}")
    for source_name, source in TYPES.items():
        if source != dtype:
            yield case(
                f"cast a half from {source_name} to {name}",
                lambda x: x[:, :1024].to(dtype),
                (source, 4096, 2048),
                wins="copy-*-strided",
            )


def layouts():
    copies = "copy-nv_bfloat16-strided"
    yield case(
        "five dimensions",
        lambda x: x.permute(1, 3, 0, 2, 4).contiguous(),
        (BF16, 3, 512, 12, 49, 32),
        wins=copies,
    )
    yield case(
        "eight dimensions",
        lambda x: x.permute(6, 5, 4, 3, 2, 1, 0, 7).contiguous(),
        (BF16, 3, 4, 5, 6, 7, 8, 9, 8),
        wins=[],
    )
    rows = (BF16, 4099, 2049)
    yield case("odd rows", lambda x: x[:, :-2].contiguous(), rows, wins=copies)
    yield case("misaligned input", lambda x: x[:, 1:].contiguous(), rows)
    yield case("every second", lambda x: x[:, 1::2].contiguous(), rows)
    into = partial(copy_into, (slice(None), slice(1, None)))
    yield case("misaligned output with gaps", into, rows, (BF16, 4099, 2048))
    yield case("in place", torch.Tensor.add_, (BF16, 64, 768, 196), (BF16, 768, 1), wins="add-*")
    yield case("rows of three", torch.mul, (BF16, 1 << 21, 3), (BF16, 3))
    yield case(
        "interleaved with the output",
        lambda x: copy_into((slice(None), slice(1024)), x, x[:, 1024:]),
        (BF16, 4096, 2048),
        wins=[],
    )
    yield case("empty", torch.add, (BF16, 0, 2048), (BF16, 2048), wins=[])
    for shape in [(4096, 49, 32), (64, 196, 768), (32, 3, 50176), (32, 50176, 3), (1, 2049, 4099)]:
        yield case(f"transpose {shape}", lambda x: x.mT.contiguous(), (BF16, *shape))
    yield case(
        "add a transposed one",
        lambda a, b: a + b.mT,
        (F32, 16, 1024, 640),
        (BF16, 16, 640, 1024),
        wins="add-mixed-float-transposing",
    )


def mixed_types():
    count = (1 << 23) + 3
    for name, narrow in [("half", F16), ("nv_bfloat16", BF16)]:
        wins = "*-mixed-float-contiguous"
        yield case(f"{name} to float", torch.Tensor.float, (narrow, count), wins=wins)
        yield case(f"{name} plus float", torch.add, (narrow, count), (F32, count), wins=wins)
        yield case(f"{name} times float in place", torch.Tensor.mul_, (narrow, count), (F32, count))
    yield case("half to bfloat16", torch.Tensor.bfloat16, (F16, count))
    yield case("misaligned cast", lambda x: x[1:].float(), (BF16, count))
    yield case("a float that is rounded first", lambda a, b: a * b[0], (BF16, count), (F32, 2))
    yield case("a mask", lambda a, b: a * (b > 0), (BF16, count), (F32, count))
    yield case("bytes to half", lambda x: x.view(torch.uint8).half(), (F16, count))
    yield case("integers", lambda x: x.view(torch.int32).float(), (F32, count), wins=[])
    yield case(
        "a bias for odd rows",
        torch.add,
        (BF16, 1024, 7203),
        (F32, 7203),
        wins="add-mixed-float-strided",
    )


def joins():
    def rotate(x):
        x = x.transpose(1, 2)
        return torch.cat([-x[..., 64:], x[..., :64]], -1)

    def merge(x):
        return torch.cat([x[:, row::2, column::2] for column in (0, 1) for row in (0, 1)], -1)

    def join(dim, *parts):
        return torch.cat(parts, dim)

    yield case("rotate", rotate, (BF16, 2, 2048, 32, 128), wins="cat-strided-2-bytes")
    yield case("merge patches", merge, (F32, 32, 56, 56, 96), wins="cat-strided-4-bytes")
    yield case("join odd rows", partial(join, 1), *[(F16, 4096, n) for n in (1001, 8, 777)])
    yield case("join an empty one", partial(join, 1), (F16, 4096, 1001), (F16, 4096, 0), wins=[])
    yield case("join 130", lambda x: join(1, *x.split(512, 1)), (F16, 256, 130 * 512))
    yield case("stack", lambda a, b: torch.stack([a, b], -1), (F32, 1 << 21), (F32, 1 << 21))
    yield case(
        "join channels last",
        lambda a, b: join(1, a.permute(0, 3, 1, 2), b.permute(0, 3, 1, 2)),
        (BF16, 16, 32, 32, 640),
        (BF16, 16, 32, 32, 320),
    )
    yield case("roll by one", lambda x: x.roll(1, 1), (BF16, 4099, 2049))


def huge():
    """ATen divides these into launches of under 2 GiB."""
    side = (1 << 15) + 8

    def inputs():
        return [torch.randn(2 * side, side, dtype=BF16), torch.randn(side, dtype=BF16)]

    yield Case("huge sum", inputs, torch.Tensor.add_, wins=["add-*"], is_huge=True)


def cases():
    for name, dtype in TYPES.items():
        yield from each_type(name, dtype)
    yield from layouts()
    yield from mixed_types()
    yield from joins()
    yield from huge()
