"""Prints a digest of every result. Many sizes share a grid, and the small ones come first."""

import hashlib

import torch
from torch.nn import functional

torch.manual_seed(0)
digest = hashlib.sha256()
for rows, columns in [(1, 100), (1, 128), (3, 333), (512, 1000), (512, 1001), (2048, 1024)]:
    for scale in (0.0, 1.0, 0.37):
        x = torch.randn(rows, columns, device="cuda") * scale
        weight = torch.randn(columns, 64, device="cuda")
        results = [
            functional.gelu(x + 1),
            x.softmax(-1),
            x.t().softmax(-1),
            functional.layer_norm(x, (columns,)),
            x.sum(0),
            x.t().contiguous(),
            x.tril(),
            x @ weight,
            functional.avg_pool2d(x[None, None], 3, 1, 1),
            functional.interpolate(x[None, None], scale_factor=1.5, mode="bilinear"),
        ]
        for result in results:
            digest.update(result.cpu().numpy().tobytes())
print(digest.hexdigest())
