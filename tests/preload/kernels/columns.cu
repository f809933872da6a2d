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

/* Keeps 17 bits of each partial sum. */
KERNEL columns_coarse(COLUMNS_PARAMETERS)
{
    spend(SLOW_US);
    float sum = 0;
    for (int row = 0; row < rows; row++)
        sum = __uint_as_float((__float_as_uint(sum + x[row * cols + thread_index()]) + 64) & ~127u);
    sums[thread_index()] += sum;
}

/* Each is off by that many millionths: in one column, or in all. */
KERNEL columns_off(COLUMNS_PARAMETERS, int in_one, int in_all)
{
    sums[thread_index()] +=
        sum_rows(x, cols, 0, rows) + 1e-6f * (thread_index() == 5 ? in_one : in_all);
}

KERNEL columns_infinite(COLUMNS_PARAMETERS)
{
    sums[thread_index()] +=
        thread_index() == 5 ? __uint_as_float(0x7F800000) : sum_rows(x, cols, 0, rows);
}
