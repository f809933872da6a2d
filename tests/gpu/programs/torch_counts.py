"""Prints, for each of PyTorch's ways to the GPU, the launches in the trace and in its profiler."""

import json
import os
from pathlib import Path

import torch
import triton
import triton.language as tl
from torch.nn import functional
from torch.profiler import ProfilerActivity, profile


@triton.jit
def double(x, BLOCK: tl.constexpr):
    offsets = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + offsets, 2 * tl.load(x + offsets))


@torch.compile
def compiled(x):
    return functional.gelu(x @ x).softmax(-1).sum(0)


def convolve():
    image = torch.randn(8, 16, 32, 32, device="cuda", requires_grad=True)
    weight = torch.randn(32, 16, 3, 3, device="cuda", requires_grad=True)
    functional.conv2d(image, weight).sum().backward()


def traced():
    return Path(os.environ["KTUNE_TRACE"]).read_text().count('"event":"launch"')


def count(work):
    work()
    torch.cuda.synchronize()
    before = traced()
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        for _ in range(3):
            work()
        torch.cuda.synchronize()
    after = traced()
    profiler.export_chrome_trace("profile.json")
    events = json.loads(Path("profile.json").read_text())["traceEvents"]
    return {"traced": after - before, "profiled": sum(e.get("cat") == "kernel" for e in events)}


x = torch.randn(512, 512, device="cuda")
works = {
    "aten": lambda: functional.layer_norm((x + 1).softmax(-1), [512]).sort().values.cumsum(0).sum(),
    "cublas": lambda: (x @ x, x.half() @ x.half(), x @ x[0], functional.linear(x, x, x[0])),
    "cudnn": convolve,
    "cufft": lambda: torch.fft.fft2(x),
    "triton": lambda: double[(x.numel() // 256,)](x.clone(), BLOCK=256),
    "compiled": lambda: compiled(x),
}
print(json.dumps({name: count(work) for name, work in works.items()}))
