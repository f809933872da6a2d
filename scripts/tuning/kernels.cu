/* The kernels that the tuning benchmarks launch. */
#include "kernels/hash.cuh"

/* Uniform from -1 to 1. */
__global__ void fill_random(float *values, long long count)
{
    long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    if (index < count)
        values[index] = (int)(hash_pair(index, 1) >> 40) * 0x1p-23f - 1;
}

__global__ void add(float *x, const float *y, int n)
{
    int index = blockIdx.x * blockDim.x + threadIdx.x;
    if (index < n)
        x[index] += y[index];
}

/* Repeats a short input, or sums up a long one. Any grid will do. */
__global__ void fold(float *out, const float *in, long long out_count, long long in_count)
{
    long long index = (long long)blockIdx.x * blockDim.x + threadIdx.x;
    for (; index < out_count; index += (long long)gridDim.x * blockDim.x) {
        float sum = 0;
        for (long long term = index % in_count; term < in_count; term += out_count)
            sum += in[term];
        out[index] = sum;
    }
}

/* Steps of a quadratic map, which stays bounded. With few, memory sets the pace. */
template <int ITEMS>
__device__ void iterate_items(float *out, const float *in, int count, int steps)
{
    int first = blockIdx.x * blockDim.x * ITEMS + threadIdx.x;
    float offsets[ITEMS], values[ITEMS];
    for (int item = 0; item < ITEMS; item++) {
        int index = first + item * blockDim.x;
        values[item] = offsets[item] = fmaf(index < count ? in[index] : 0, 0.5f, -1.25f);
    }
#pragma unroll 8
    for (int step = 0; step < steps; step++)
        for (int item = 0; item < ITEMS; item++)
            values[item] = fmaf(values[item], values[item], offsets[item]);
    for (int item = 0; item < ITEMS; item++) {
        int index = first + item * blockDim.x;
        if (index < count)
            out[index] = values[item];
    }
}

/* COPY gives the same code another name, and the last argument gives the same work another key. */
template <int ITEMS, int COPY>
__global__ void __launch_bounds__(1024)
    iterate(float *out, const float *in, int count, int steps, int)
{
    iterate_items<ITEMS>(out, in, count, steps);
}

__global__ void other_work(float *out, const float *in, int count, int steps)
{
    iterate_items<4>(out, in, count, steps);
}

#define INSTANTIATE(ITEMS, COPY)                                                                   \
    template __global__ void iterate<ITEMS, COPY>(float *, const float *, int, int, int)
#define FOUR_COPIES(FIRST)                                                                         \
    INSTANTIATE(1, FIRST);                                                                         \
    INSTANTIATE(1, FIRST + 1);                                                                     \
    INSTANTIATE(1, FIRST + 2);                                                                     \
    INSTANTIATE(1, FIRST + 3)

INSTANTIATE(1, 0);
INSTANTIATE(2, 0);
INSTANTIATE(4, 0);
INSTANTIATE(8, 0);
INSTANTIATE(16, 0);
FOUR_COPIES(1);
FOUR_COPIES(5);
FOUR_COPIES(9);
FOUR_COPIES(13);
