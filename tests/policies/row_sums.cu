// The source that full.yaml names. A block adds one row to its sum; BLOCK and ITEMS are params.
extern "C" __global__ void row_sums_persistent(float *sums, const float *x, int rows, int cols,
                                               volatile int *done, int notify)
{
    const float *row = x + (size_t)blockIdx.x * cols;
    float sum = 0;
    for (int item = 0; item < ITEMS; item++) {
        int column = item * BLOCK + threadIdx.x;
        sum += column < cols ? row[column] : 0;
    }
    atomicAdd(&sums[blockIdx.x], sum);
    if (notify && blockIdx.x == rows - 1 && threadIdx.x == 0)
        *done = 1;
}
