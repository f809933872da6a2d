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

/* A data race. The simulation runs a block's threads in order, so it shows only where the reader
 * gets a lower thread than the writer: under `block=512x1 merge=2x1`, but in no interim plan. */
KERNEL increment_with_race(float *x, int n, int *)
{
    int i = thread_index();
    if (i < n)
        x[i] += i == 512 + 10 ? x[128 + 5] : 1;
}

KERNEL ncclDevKernel_Increment(float *x, int n, int *)
{
    increment_unmarked(x, n);
}
