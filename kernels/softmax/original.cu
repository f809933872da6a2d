/* Softmax with a block for each row, which it passes over three times. */
#include "../reduce.cuh"

/* The block is a power of two, and at least a warp. */
__global__ void softmax(float *__restrict__ out, const float *__restrict__ in, int rows,
                        int columns)
{
    if (blockIdx.x >= (unsigned)rows)
        return;
    int threads = blockDim.x;
    in += (long long)blockIdx.x * columns;
    out += (long long)blockIdx.x * columns;

    float largest = reduce_max::identity();
    for (int column = threadIdx.x; column < columns; column += threads)
        largest = fmaxf(largest, in[column]);
    largest = reduce_row<reduce_max>(largest, threads);

    float sum = 0;
    for (int column = threadIdx.x; column < columns; column += threads)
        sum += expf(in[column] - largest);
    float scale = 1 / reduce_row<reduce_sum>(sum, threads);

    for (int column = threadIdx.x; column < columns; column += threads)
        out[column] = expf(in[column] - largest) * scale;
}
