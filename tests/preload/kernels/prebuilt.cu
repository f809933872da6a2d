/* Built by nvcc into each format that `source` takes. */
#include "common.cuh"

KERNEL increment_prebuilt(float *x, int n, int *seen)
{
    spend(FAST_US);
    increment_and_mark(x, n, seen, -(int)blockDim.x);
}
