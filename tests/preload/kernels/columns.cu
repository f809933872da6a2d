/* The application's column sums, and variants that round in other ways or are wrong. */
#include "common.cuh"

#define COLUMNS_PARAMETERS float *sums, const float *x, int rows, int cols

/* Of this thread's column, from one row up to another. */
__device__ inline float sum_rows(const float *x, int cols, int first, int end, int step = 1)
{
    float sum = 0;
    for (int row = first; row != end; row += step)
        sum += x[row * cols + thread_index()];
    return sum;
}

KERNEL columns(COLUMNS_PARAMETERS)
{
    spend(SLOW_US);
    sums[thread_index()] += sum_rows(x, cols, 0, rows);
}

KERNEL columns_backwards(COLUMNS_PARAMETERS)
{
    spend(FAST_US);
    sums[thread_index()] += sum_rows(x, cols, rows - 1, -1, -1);
}

KERNEL columns_scaled(COLUMNS_PARAMETERS)
{
    sums[thread_index()] += sum_rows(x, cols, 0, rows) * 1.001f;
}

KERNEL columns_storing(COLUMNS_PARAMETERS)
{
    sums[thread_index()] = sum_rows(x, cols, 0, rows);
}
