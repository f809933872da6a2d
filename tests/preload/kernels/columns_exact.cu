/* References for the column sums, for NVRTC. */
#include "common.cuh"

KERNEL exact(float *sums, const float *x, int rows, int cols)
{
    double sum = sums[thread_index()];
    for (int row = 0; row < rows; row++)
        sum += x[row * cols + thread_index()];
    sums[thread_index()] = (float)sum;
}

KERNEL trapping(float *sums, const float *x, int rows, int cols)
{
    __trap();
}
