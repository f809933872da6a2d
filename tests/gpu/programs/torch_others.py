"""Prints a digest of operations that the pytorch policy must leave to ATen."""

import hashlib

import torch

torch.manual_seed(0)
x = torch.randn(512, 512, device="cuda")
long_rows = torch.randn(8, 20000, device="cuda")
results = [
    x.softmax(0),
    x.double().softmax(-1),
    x.half().softmax(-1, dtype=torch.float32),
    long_rows.half().log_softmax(-1, dtype=torch.float32),
    torch._masked_softmax(x, x > 1, 1, 2),
    torch.nn.functional.layer_norm(x.double(), [512]),
    torch.nn.functional.group_norm(x.view(8, 64, 512), 4),
]
print(hashlib.sha256(b"".join(result.cpu().numpy().tobytes() for result in results)).hexdigest())
