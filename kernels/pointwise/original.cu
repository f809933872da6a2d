/* Additions with one element for each thread, and the kernels that feed and check them. */
#include "../hash.cuh"

template <typename T>
__global__ void vector_add(T *__restrict__ out, const T *__restrict__ a, const T *__restrict__ b,
                           long long count)
{
    long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        out[index] = a[index] + b[index];
}

template <typename T>
__global__ void broadcast_add(T *__restrict__ out, const T *__restrict__ in,
                              const T *__restrict__ row_terms, const T *__restrict__ column_terms,
                              int rows, int columns)
{
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    if (row >= rows || column >= columns)
        return;
    long long index = (long long)row * columns + column;
    out[index] = in[index] + row_terms[row] + column_terms[column];
}

/* Inputs follow from their index, so that billions of outputs can be checked where they lie. They
 * are whole numbers, whose sums are exact. */
template <typename T> __device__ T input_at(long long index, unsigned operand)
{
    return (T)(unsigned)(hash_pair(index, operand) >> 44);
}

template <typename visitor> __device__ void for_each_index(long long count, visitor visit)
{
    long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    for (; index < count; index += (long long)gridDim.x * blockDim.x)
        visit(index);
}

template <typename T> __global__ void fill_input(T *values, long long count, unsigned operand)
{
    for_each_index(count, [&](long long index) { values[index] = input_at<T>(index, operand); });
}

/* `columns` is broadcast_add's, or 0 for vector_add. */
template <typename T> __device__ T expected_at(long long index, int columns)
{
    if (columns == 0)
        return input_at<T>(index, 0) + input_at<T>(index, 1);
    return input_at<T>(index, 0) + input_at<T>(index / columns, 1) +
           input_at<T>(index % columns, 2);
}

/* Adds the number of wrong outputs to totals[0], and their checksum to totals[1]. */
template <typename T>
__global__ void check_output(unsigned long long *totals, const T *out, long long count, int columns)
{
    unsigned long long wrong = 0, checksum = 0;
    for_each_index(count, [&](long long index) {
        wrong += out[index] != expected_at<T>(index, columns);
        checksum += hash_pair(index, __float_as_uint((float)out[index]));
    });
    atomicAdd(&totals[0], wrong);
    atomicAdd(&totals[1], checksum);
}

#define INSTANTIATE(T)                                                                             \
    template __global__ void vector_add(T *, const T *, const T *, long long);                     \
    template __global__ void broadcast_add(T *, const T *, const T *, const T *, int, int);        \
    template __global__ void fill_input(T *, long long, unsigned);                                 \
    template __global__ void check_output(unsigned long long *, const T *, long long, int)

INSTANTIATE(float);
INSTANTIATE(unsigned char);
