/* Row sums with a plain store, LANES threads to a row and a row for each threadIdx.y. */
#include "piece.cuh"

template <int LANES, int WIDTH>
__global__ void row_sums_store(float *__restrict__ sums, const float *__restrict__ in, int rows,
                               int columns)
{
    long long row = (long long)blockIdx.x * blockDim.y + threadIdx.y;
    /* Threads past the last row must still join the reduction. */
    float sum = piece_sum<LANES, WIDTH>(in + row * columns, row < rows ? columns : 0, 0, 1);
    if (threadIdx.x == 0 && row < rows)
        sums[row] = sum;
}
