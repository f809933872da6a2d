"""Trains under torch.compile's mode that replays graphs, and prints a digest and a step's time."""

import hashlib
import sys
import time

import torch

torch.manual_seed(0)
torch.use_deterministic_algorithms(True)
layers = [torch.nn.Linear(512, 1024), torch.nn.GELU(), torch.nn.Linear(1024, 512)]
model = torch.nn.Sequential(*layers).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
data = torch.randn(256, 512, device="cuda")
# Without a reduction, no sum depends on which of its kernels Inductor has timed as the fastest.
error_of = torch.compile(lambda x: torch.tanh(model(x)) - x, mode="reduce-overhead")


def train(steps):
    started = time.perf_counter()
    for _ in range(steps):
        optimizer.zero_grad()
        error = error_of(data)
        error.backward(error.detach() / len(data))
        optimizer.step()
    torch.cuda.synchronize()
    return (time.perf_counter() - started) / steps * 1e6


train(10)
step_us = train(int(sys.argv[1]))
weights = b"".join(each.detach().cpu().numpy().tobytes() for each in model.parameters())
print(hashlib.sha256(weights).hexdigest(), f"{step_us:.1f}")
