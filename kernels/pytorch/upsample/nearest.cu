/* Nearest-neighbour upsampling of contiguous planes to twice their height and width. A thread takes
 * PACKS packs of WIDTH small elements, and WIDTH divides the small planes' width. */
#include "../../block_order.cuh"
#include "../channels/divider.cuh"
#include "../channels/elements.cuh"

constexpr int BLOCK = 256;

template <int WIDTH, int PACKS> __device__ __forceinline__ unsigned small_offset(int pack)
{
    return ((block_from_end() * PACKS + pack) * BLOCK + threadIdx.x) * WIDTH;
}

/* Of the upper left of the four large elements that belong to a small one. */
__device__ __forceinline__ unsigned long long large_offset(unsigned small, const divider &by_width)
{
    return 4ull * small - 2 * by_width.divide(small).remainder;
}

template <typename T, int WIDTH, int PACKS>
__global__ void __launch_bounds__(BLOCK)
    upsample_forward(T *large, const T *small, unsigned count, unsigned width)
{
    pack<T, WIDTH> loaded[PACKS];
#pragma unroll
    for (int number = 0; number < PACKS; number++)
        loaded[number] =
            pack_load<WIDTH>(small + min(small_offset<WIDTH, PACKS>(number), count - WIDTH));
    divider by_width(width);
#pragma unroll
    for (int number = 0; number < PACKS; number++) {
        unsigned offset = small_offset<WIDTH, PACKS>(number);
        if (offset >= count)
            return;
        pack<T, 2 * WIDTH> doubled;
#pragma unroll
        for (int part = 0; part < 2 * WIDTH; part++)
            doubled.values[part] = loaded[number].values[part / 2];
        T *upper = large + large_offset(offset, by_width);
        pack_store(upper, doubled);
        pack_store(upper + 2 * width, doubled);
    }
}

template <typename T, int WIDTH, int PACKS>
__global__ void __launch_bounds__(BLOCK)
    upsample_backward(T *small, const T *large, unsigned count, unsigned width)
{
    divider by_width(width);
    elements<T, 2 * WIDTH> upper[PACKS], lower[PACKS];
#pragma unroll
    for (int number = 0; number < PACKS; number++) {
        unsigned offset = min(small_offset<WIDTH, PACKS>(number), count - WIDTH);
        const T *from = large + large_offset(offset, by_width);
        upper[number] = elements_at<2 * WIDTH>(from);
        lower[number] = elements_at<2 * WIDTH>(from + 2 * width);
    }
#pragma unroll
    for (int number = 0; number < PACKS; number++) {
        pack<T, WIDTH> sums;
        /* In ATen's order. Its start at zero makes a sum of negative zeros positive. */
#pragma unroll
        for (int part = 0; part < WIDTH; part++)
            sums.values[part] =
                rounded<T>(0.f + upper[number][2 * part] + upper[number][2 * part + 1] +
                           lower[number][2 * part] + lower[number][2 * part + 1]);
        if (unsigned offset = small_offset<WIDTH, PACKS>(number); offset < count)
            pack_store(small + offset, sums);
    }
}
