/* The textbook product of row-major matrices, c = a b, with one thread for each output. */

__global__ void matmul(float *__restrict__ c, const float *__restrict__ a,
                       const float *__restrict__ b, int rows, int columns, int depth)
{
    int row = blockIdx.x * blockDim.x + threadIdx.x;
    int column = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || column >= columns)
        return;

    float sum = 0;
    for (int k = 0; k < depth; k++)
        sum = fmaf(a[(long long)row * depth + k], b[(long long)k * columns + column], sum);
    c[(long long)row * columns + column] = sum;
}
