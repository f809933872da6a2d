"""Replays a graph in which twelve branches wait for a thirteenth. Prints how many gave up."""

import cupy

WAITERS = 12
SOURCE = """
template <int NUMBER> __global__ void await_flag(volatile int *flag, int *given_up)
{
    for (long long start = clock64(); !*flag;)
        if (clock64() - start > 2000000000LL) {
            atomicAdd(given_up, 1);
            return;
        }
}
__global__ void set_flag(volatile int *flag, int *) { *flag = 1; }
"""

names = [*(f"await_flag<{number}>" for number in range(WAITERS)), "set_flag"]
module = cupy.RawModule(code=SOURCE, name_expressions=names)
kernels = [module.get_function(name) for name in names]
flag, given_up = cupy.zeros(1, cupy.int32), cupy.zeros(1, cupy.int32)
cupy.cuda.Device().synchronize()
with cupy.cuda.Stream(non_blocking=True) as origin:
    branches = [cupy.cuda.Stream(non_blocking=True) for _ in kernels]
    origin.begin_capture()
    fork = origin.record()
    for branch, kernel in zip(branches, kernels, strict=True):
        branch.wait_event(fork)
        kernel((1,), (1,), (flag, given_up), stream=branch)
        origin.wait_event(branch.record())
    graph = origin.end_capture()
    for _ in range(2000):
        flag.fill(0)
        graph.launch(origin)
        origin.synchronize()
        if given_up.item():
            break
print(given_up.item())
