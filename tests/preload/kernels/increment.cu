/* Part of the application's module, and also a module by itself. */
#include "common.cuh"

KERNEL increment(float *x, int n, int *seen)
{
    wait_for_predecessor();
    favour_block();
    increment_and_mark(x, n, seen, blockDim.x);
}
