/* A variant for a programmatic dependent launch. Its mark is 2 if it has started early. The name is
 * that of a kernel with a twin, so that the simulation runs what nvcc makes of this. */
#include "common.cuh"

#ifdef WITH_HOST_HEADER
#include <stdio.h>
#endif

KERNEL increment_prebuilt(float *x, int n, int *seen)
{
    bool early = *(volatile float *)x < 0;
    wait_for_predecessor();
    int i = thread_index();
#ifdef NON_COHERENT
    if (i < n)
        x[i] = __ldg(x + i) + 1;
#else
    if (i < n)
        x[i] += 1;
#endif
    if (i == 0)
        *seen = 1 + early;
}
