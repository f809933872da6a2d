/* The sum of one of a row's interleaved pieces. */
#ifndef KTUNE_KERNELS_ROW_SUMS_PIECE_CUH
#define KTUNE_KERNELS_ROW_SUMS_PIECE_CUH

#include "../pack.cuh"
#include "../reduce.cuh"

/* The block is LANES wide, and all of it must call. WIDTH must divide the columns. */
template <int LANES, int WIDTH>
__device__ __forceinline__ float piece_sum(const float *row, int columns, int piece, int pieces)
{
    int stride = pieces * LANES * WIDTH;
    float sum = 0;
#pragma unroll 4
    for (int column = (piece * LANES + (int)threadIdx.x) * WIDTH; column < columns;
         column += stride) {
        pack<float, WIDTH> packed = pack_load<WIDTH>(row + column);
#pragma unroll
        for (int part = 0; part < WIDTH; part++)
            sum += packed.values[part];
    }
    return reduce_row<reduce_sum>(sum, LANES);
}

template <int LANES, int WIDTH>
__device__ __forceinline__ void piece_add(float *sums, const float *in, int columns, int row,
                                          int piece, int pieces)
{
    float sum = piece_sum<LANES, WIDTH>(in + (long long)row * columns, columns, piece, pieces);
    if (threadIdx.x == 0)
        atomicAdd(&sums[row], sum);
}

#endif
