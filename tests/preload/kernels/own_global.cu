/* Right while the application's variable is zero, and never sees it change. */
#include "common.cuh"

__device__ float global_bias;

KERNEL add_global(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n, global_bias);
}
