/* Row sums with a block for each row and a plain store. */
#include "../reduce.cuh"

/* The block is a power of two, and at least a warp. */
__global__ void row_sums(float *__restrict__ sums, const float *__restrict__ in, int rows,
                         int columns)
{
    if (blockIdx.x >= (unsigned)rows)
        return;
    int threads = blockDim.x;
    const float *row = in + (long long)blockIdx.x * columns;

    float sum = 0;
#pragma unroll 8
    for (int column = threadIdx.x; column < columns; column += threads)
        sum += row[column];
    sum = reduce_row<reduce_sum>(sum, threads);
    if (threadIdx.x == 0)
        sums[blockIdx.x] = sum;
}
