/* Variants for NVRTC. */
#include "common.cuh"

#ifndef MARK
#define MARK 1
#endif

KERNEL increment(float *x, int n, int *seen)
{
    spend(MARK == 2 ? SLOW_US : FAST_US);
    increment_and_mark(x, n, seen, MARK);
}

template <typename T, int ITEMS> __global__ void increment_template(T *x, int n, int *seen)
{
    spend(ITEMS == 4 ? FAST_US : SLOW_US);
    increment_and_mark(x, n, seen, ITEMS);
}

KERNEL add(ADD_PARAMETERS)
{
    spend(FAST_US);
    add_with_bias(z, x, y, n);
}

KERNEL add_passed_bias(ADD_PARAMETERS, const float *bias)
{
    add_with_bias(z, x, y, n, *bias);
}

/* Keeps more values alive than a small register limit allows. None of them is ever negative. */
KERNEL add_spilling(ADD_PARAMETERS)
{
    constexpr int count = 48;
    float held[count];
#pragma unroll
    for (int k = 0; k < count; k++)
        held[k] = x[k];
#pragma unroll 1
    for (int round = 0; round < n / 256; round++) {
#pragma unroll
        for (int k = 0; k < count; k++)
            held[k] += held[(k + 1) % count];
    }
    add_with_bias(z, x, y, n, held[0] < 0);
}
