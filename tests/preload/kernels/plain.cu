/* Stand-ins for `increment` that leave no mark, so that they can be recompiled. */
#include "common.cuh"

__device__ inline void increment_unmarked(float *x, int n)
{
    int i = thread_index();
    if (i < n)
        x[i] += 1;
}

KERNEL increment_plainly(float *x, int n, int *)
{
    increment_unmarked(x, n);
}

KERNEL increment_when_told(float *x, int n, const volatile int *stay)
{
    while (*stay)
        __nanosleep(1000);
    increment_unmarked(x, n);
}

KERNEL ncclDevKernel_Increment(float *x, int n, int *)
{
    increment_unmarked(x, n);
}
