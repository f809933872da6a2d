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

/* A data race that shows in the simulation only where a block does more than 1,024 elements. */
KERNEL increment_with_race(float *x, int n, int *)
{
    int i = thread_index();
    if (i < n)
        x[i] += i > 0 && i % 1024 == 0 ? x[i - 1] : 1;
}

KERNEL ncclDevKernel_Increment(float *x, int n, int *)
{
    increment_unmarked(x, n);
}
