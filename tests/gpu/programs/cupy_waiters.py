"""Kernels on many streams wait for one that is launched after them. They give up after a second."""

import cupy

WAITERS = 12
SOURCE = """
template <int N> __global__ void wait(volatile int *flag, int *late)
{
    for (long long start = clock64(); !*flag;)
        if (clock64() - start > 2000000000) {
            atomicAdd(late, 1);
            return;
        }
}

template <int N> __global__ void release(volatile int *flag, int *late)
{
    *flag = 1;
}
"""

names = [f"wait<{i}>" for i in range(WAITERS)] + ["release<0>"]
module = cupy.RawModule(code=SOURCE, name_expressions=names)
kernels = [module.get_function(name) for name in names]
# This loads them, which would wait for running kernels.
assert all(kernel.num_regs for kernel in kernels)
streams = [cupy.cuda.Stream(non_blocking=True) for _ in names]
flag, late = cupy.zeros(1, cupy.int32), cupy.zeros(1, cupy.int32)
cupy.cuda.Device().synchronize()
for kernel, stream in zip(kernels, streams, strict=True):
    with stream:
        kernel((1,), (1,), (flag, late))
cupy.cuda.Device().synchronize()
print(f"hash={late.get()[0]}")
