"""The shapes and inputs that the families of forward softmax and norms share."""

import torch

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
HUGE_SHAPES = [((1 << 15) + 3, 65536, 0), ((1 << 24) + 5, 128, 0)]
HUGE_TYPE = "nv_bfloat16"
# Elements that are compared. Most means of short 16-bit rows are exact, so it takes many rows to
# meet ATen's largest error.
HUGE_SAMPLE = 1 << 25


def matrix(dtype, shape, kind="random"):
    rows, columns, offset = shape
    x = torch.empty(offset + rows * columns, dtype=dtype)[offset:].view(rows, columns).normal_(0, 3)
    if kind == "some -inf":
        x.masked_fill_(torch.rand_like(x) < 0.3, -torch.inf)
        x[:, columns // 2 :] = -torch.inf
    elif kind == "only -inf":
        x[::2] = -torch.inf
    elif kind == "least":
        x[::2] = torch.finfo(dtype).min
    elif kind == "nan":
        x[::2, -1] = x[::3, 0] = x[::5, columns // 2] = torch.nan
    elif kind == "large mean":
        x.normal_(*((1000, 0.01) if dtype == torch.float32 else (100, 0.5)))
    return x


def sample(tensor):
    """All rows of a matrix or its statistics, unless they are those of a huge shape."""
    for rows, columns, _ in HUGE_SHAPES:
        if len(tensor) == rows:
            return torch.cat([tensor[:: rows * columns // HUGE_SAMPLE], tensor[-8:]])
    return tensor


def case_fields(rule, shape, kind):
    """Those of a `Case` that follow from its shape."""
    rows, columns, offset = shape
    return {
        "name": f"{rule} {rows}x{columns}+{offset} {kind}",
        "repeats": max(128 // rows, 1),
        "sample": sample,
        "is_huge": shape in HUGE_SHAPES,
    }
