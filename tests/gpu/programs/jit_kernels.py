"""Launches kernels that the named framework compiles at run time, and prints each result's hash."""

import hashlib
import math
import sys

import numpy as np

SIDE = 512
RANDOM = np.random.default_rng(1)

# A launch that is tuned runs the original, so the later rounds are the winners'.
ROUNDS = 3


def matrix():
    return RANDOM.random((SIDE, SIDE), np.float32) + np.float32(0.5)


def cupy_results():
    import cupy

    product = cupy.RawKernel(
        """extern "C" __global__ void product(float *c, const float *a, const float *b, int n)
        {
            int i = blockIdx.x * blockDim.x + threadIdx.x, j = blockIdx.y;
            c[i * n + j] = 0;
            for (int k = 0; k < n; k++)
                c[i * n + j] += a[i * n + k] * b[k * n + j];
        }""",
        "product",
        options=("--fmad=false",),
    )
    row_sum = cupy.ElementwiseKernel(
        "raw float32 a, int32 n",
        "float32 y",
        "y = 0; for (int k = 0; k < n; k++) y += a[i * n + k]",
        "row_sum",
    )
    for _ in range(ROUNDS):
        a, b, c = (cupy.asarray(matrix()) for _ in range(3))
        product((SIDE // 32, SIDE), (32,), (c, a, b, np.int32(SIDE)))
        yield c.get()
        yield row_sum(a, SIDE, size=SIDE).get()
        yield (a.T / b).get()
        yield cupy.tanh(a.astype(np.float16)).get()


def numba_results():
    # numba-cuda 0.30 does not load without this alias, which NumPy 2.5 lacks.
    vars(np).setdefault("row_stack", np.vstack)
    from numba import cuda

    @cuda.jit(cache=True)
    def product(c, a, b):
        i, j = cuda.grid(2)
        c[i, j] = 0
        for k in range(a.shape[1]):
            c[i, j] += a[i, k] * b[k, j]

    @cuda.jit(cache=True, lto=False)
    def wave(y, x):
        for i in range(cuda.grid(1), x.size, cuda.gridsize(1)):
            y[i] = math.sin(x[i]) / x[-1 - i]

    for _ in range(ROUNDS):
        a, b, c = (cuda.to_device(matrix()) for _ in range(3))
        product[(SIDE // 32, SIDE), 32](c, a, b)
        yield c.copy_to_host()
        wave[64, 32](c.ravel(), a.ravel())
        yield c.copy_to_host()


def triton_results():
    import torch
    import triton
    import triton.language as tl

    @triton.jit
    def row_dots(y, a, b, n, BLOCK: tl.constexpr):
        rows = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        total = tl.zeros([BLOCK], tl.float32)
        for k in range(n):
            total += tl.load(a + rows * n + k) * tl.load(b + k)
        tl.store(y + rows, total)

    @triton.jit
    def softmax(y, x, BLOCK: tl.constexpr):
        places = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        values = tl.load(x + places)
        powers = tl.exp(values - tl.max(values, 0))
        tl.store(y + places, powers / tl.sum(powers, 0))

    for _ in range(ROUNDS):
        a, b, c = (torch.from_numpy(matrix()).cuda() for _ in range(3))
        row_dots[(SIDE // 128,)](c, a, b, SIDE, BLOCK=128)
        yield c.cpu().numpy()
        softmax[(SIDE,)](c, a, BLOCK=SIDE)
        yield c.cpu().numpy()


def inductor_results():
    import torch

    gate = torch.compile(lambda a, b: torch.sigmoid(a) * b + torch.erf(b))
    for _ in range(ROUNDS):
        yield gate(*(torch.from_numpy(matrix()).cuda() for _ in range(2))).cpu().numpy()


for result in globals()[f"{sys.argv[1]}_results"]():
    print(hashlib.sha256(result.tobytes()).hexdigest()[:16])
