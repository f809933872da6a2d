/* A variant with a `constant_bias` of its own, which the application never fills. */
#include "common.cuh"

__constant__ float constant_bias;

KERNEL add_constant(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n, constant_bias);
}
