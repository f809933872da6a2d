"""Takes the softmax and the layer norm of a thousand different numbers of rows."""

import torch

x = torch.randn(20000, 768, device="cuda")
for rows in range(20, 20001, 20):
    x[:rows].softmax(-1)
    torch.nn.functional.layer_norm(x[:rows], [768])
torch.cuda.synchronize()
