"""Prints a digest of some of CuPy's results."""

import hashlib

import cupy

squared_gap = cupy.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "squared_gap")
x = cupy.sin(cupy.arange(256 * 256, dtype=cupy.float32)).reshape(256, 256)
result = squared_gap(x @ x, x.T).sum(axis=1)
print(hashlib.sha256(result.get().tobytes()).hexdigest())
