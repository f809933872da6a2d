/* A matrix row held in registers, so that it is read once however many passes a kernel makes. */
#ifndef KTUNE_KERNELS_HELD_ROW_CUH
#define KTUNE_KERNELS_HELD_ROW_CUH

#include "pack.cuh"
#include "reduce.cuh"

/* One thread's ITEMS of a row that LANES threads share, as floats whatever the matrix holds. The
 * block is LANES wide, with a row for each threadIdx.y. The row's length must be a multiple of
 * WIDTH, the elements in one access, and at most LANES * ITEMS. */
template <int LANES, int ITEMS, int WIDTH> struct held_row {
    static_assert(ITEMS % WIDTH == 0, "a thread holds whole packs");

    float values[ITEMS];
    long long start;
    int length; /* Zero past the last row, whose threads must still join the reductions. */

    __device__ __forceinline__ held_row(int rows, int columns)
    {
        long long row = (long long)blockIdx.x * blockDim.y + threadIdx.y;
        start = row * columns;
        length = row < rows ? columns : 0;
    }

    /* Packs alternate between the lanes, so that a warp's accesses coalesce. */
    static __device__ __forceinline__ int column(int item)
    {
        return (item / WIDTH * LANES + (int)threadIdx.x) * WIDTH + item % WIDTH;
    }

    /* Items past the row's end get the padding. */
    template <typename T> __device__ __forceinline__ void load(const T *matrix, float padding)
    {
#pragma unroll
        for (int item = 0; item < ITEMS; item += WIDTH) {
            pack<T, WIDTH> packed = pack_filled<WIDTH>((T)padding);
            if (column(item) < length)
                packed = pack_load<WIDTH>(matrix + start + column(item));
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                values[item + part] = (float)packed.values[part];
        }
    }

    template <typename T> __device__ __forceinline__ void store(T *matrix) const
    {
#pragma unroll
        for (int item = 0; item < ITEMS; item += WIDTH) {
            pack<T, WIDTH> packed;
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                packed.values[part] = (T)values[item + part];
            if (column(item) < length)
                pack_store(matrix + start + column(item), packed);
        }
    }

    /* The padding takes part, here and in reduce. */
    template <typename function> __device__ __forceinline__ void transform(function apply)
    {
#pragma unroll
        for (int item = 0; item < ITEMS; item++)
            values[item] = apply(values[item]);
    }

    template <typename operation> __device__ __forceinline__ float reduce() const
    {
        float result = values[0];
#pragma unroll
        for (int item = 1; item < ITEMS; item++)
            result = operation::combine(result, values[item]);
        return reduce_row<operation>(result, LANES);
    }
};

#endif
