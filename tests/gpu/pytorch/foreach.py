"""The optimisers' `_foreach_` operations, which must keep ATen's bits."""

from functools import partial

import torch
from batch_norm import normal, shifted
from harness import TYPES, Case

# The first launch ends within a tensor. Some tensors end within a chunk, and some within a pack.
SIZES = [3 << 20, 1, 70_001, 0, 4104, 19 << 20, 12, (5 << 20) + 3]
SCALARS = [0.37 + 0.11 * place for place in range(len(SIZES))]
# ATen's kernels for these rules can be the faster ones.
FAST_IN_FLOAT = ("div_scalars", "square_root")

# Each rule's operations, on three lists. They change the first, or give a new one.
OPERATIONS = [
    ("add_scalar", "", lambda a, b, c: torch._foreach_add_(a, 0.013)),
    ("mul_scalar", "", lambda a, b, c: torch._foreach_mul_(a, 0.9)),
    ("div_scalars", "", lambda a, b, c: torch._foreach_div_(a, SCALARS)),
    ("add_list", "", lambda a, b, c: torch._foreach_add_(a, b, alpha=-0.3)),
    ("add_list", "to itself", lambda a, b, c: torch._foreach_add_(a, a)),
    ("div_list", "", lambda a, b, c: torch._foreach_div_(a, b)),
    ("square_root", "", lambda a, b, c: torch._foreach_sqrt(a)),
    ("lerp", "near", lambda a, b, c: torch._foreach_lerp_(a, b, 0.1)),
    ("lerp", "far", lambda a, b, c: torch._foreach_lerp_(a, b, 0.7)),
    ("lerp", "half way", lambda a, b, c: torch._foreach_lerp_(a, b, 0.5)),
    ("addcmul", "", lambda a, b, c: torch._foreach_addcmul_(a, b, c, 0.3)),
    ("addcmul", "square", lambda a, b, c: torch._foreach_addcmul_(a, b, b, 0.001)),
    ("addcdiv", "", lambda a, b, c: torch._foreach_addcdiv_(a, b, c, -0.3)),
    ("addcdiv", "by one", lambda a, b, c: torch._foreach_addcdiv_(a, b, c)),
    ("addcdiv", "scalars", lambda a, b, c: torch._foreach_addcdiv_(a, b, c, SCALARS)),
]


def special(tensor):
    limits = torch.finfo(tensor.dtype)
    values = [0.0, -0.0, torch.inf, -torch.inf, torch.nan, limits.max, limits.tiny / 4, 1.5]
    return torch.tensor(values, dtype=tensor.dtype)[torch.randint(len(values), tensor.shape)]


def lists(dtype, change=lambda tensor: tensor, sizes=SIZES):
    return [[change(normal(size, dtype)) for size in sizes] for _ in range(3)]


def run(operation, *operands):
    results = operation(*operands) or operands[0]
    return {str(place): result for place, result in enumerate(results)}


def huge():
    return [torch.empty((1 << 31) + 70_001, dtype=torch.bfloat16).normal_()], [], []


def cases():
    for name, dtype in TYPES.items():
        usual = partial(lists, dtype)
        for rule, label, operation in OPERATIONS:
            may_lose = dtype == torch.float32 and rule in FAST_IN_FLOAT
            wins = None if may_lose else [f"foreach-{rule}-*"]
            case = partial(Case, run=partial(run, operation), wins=wins, tune_on=usual)
            yield case(f"{rule} {label} {name}", usual)
            yield case(f"{rule} {label} special {name}", partial(usual, special))
            yield case(f"{rule} {label} misaligned {name}", partial(usual, shifted))
    scale = partial(run, OPERATIONS[1][2])
    by_one = partial(run, torch._foreach_addcmul_)
    yield Case("addcmul by one", partial(lists, torch.half), by_one, wins=[])
    decay = partial(run, lambda a, b, c: torch._foreach_mul_(a, 0.999))
    yield Case("a factor that changes nothing", partial(lists, torch.bfloat16), decay, wins=[])
    yield Case("tiny tensors", partial(lists, torch.half, sizes=[3] * 300), scale, wins=[])
    yield Case("over 2^31 elements", huge, scale, wins=["foreach-*"], is_huge=True)
