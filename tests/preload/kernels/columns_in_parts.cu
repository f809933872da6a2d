/* Column sums in several launches, for NVRTC. Each row of blocks takes a part of the rows. */
#include "common.cuh"

__device__ inline float sum_part(const float *x, int rows, int cols, int part, int parts)
{
    float sum = 0;
    for (int row = part; row < rows; row += parts)
        sum += x[row * cols + thread_index()];
    return sum;
}

template <int N> __global__ void split(float *partial, const float *x, int rows, int cols)
{
    partial[blockIdx.y * cols + thread_index()] = sum_part(x, rows, cols, blockIdx.y, N);
}

/* Needs zeros. */
KERNEL split_adding(float *partial, const float *x, int rows, int cols)
{
    partial[blockIdx.y * cols + thread_index()] += sum_part(x, rows, cols, blockIdx.y, gridDim.y);
}

KERNEL finish(float *sums, const float *partial, int parts, int cols)
{
    spend(parts == 4 ? FAST_US : SLOW_US / 2);
    sums[thread_index()] += sum_part(partial, parts, cols, 0, 1);
}

/* Reads a number that no launch has written. If that is NaN, it does no harm. */
KERNEL finish_with_unset(float *sums, const float *partial, int parts, int cols)
{
    sums[thread_index()] += sum_part(partial, parts, cols, 0, 1) + fmaxf(partial[parts * cols], 0);
}

KERNEL add_part(float *sums, const float *x, int rows, int cols, int part)
{
    sums[thread_index()] += sum_part(x, rows, cols, part, 2);
}
