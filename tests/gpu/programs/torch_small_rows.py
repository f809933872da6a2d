"""A few small launches for each of the pytorch policy's kernels and ways to hold a row."""

import torch
from torch.nn import functional


def operands(rows, columns, dtype):
    x, weight, bias = (
        torch.randn(count, columns, device="cuda").to(dtype) for count in (rows, 1, 1)
    )
    return x, [columns], weight[0], bias[0]


operands(3501, 77, torch.float16)[0].softmax(-1)
operands(3, 40001, torch.bfloat16)[0].log_softmax(-1)
functional.layer_norm(*operands(3, 20004, torch.bfloat16))
functional.layer_norm(*operands(3, 20001, torch.float32))
functional.rms_norm(*operands(67, 256, torch.float32)[:3])
torch.cuda.synchronize()
