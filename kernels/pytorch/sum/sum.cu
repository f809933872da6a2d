/* Sums and means over some dimensions of a strided tensor. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "dimensions.cuh"
#include "shares.cuh"

constexpr int MOST_SUMMED = 2;
constexpr int MOST_KEPT = 4;

/* Whether all other blocks of these slots have left their sums. ATen has zeroed the semaphores. */
__device__ __forceinline__ bool is_last_block(int *semaphores)
{
    __syncthreads();
    bool is_last = false;
    if (threadIdx.x == 0 && threadIdx.y == 0) {
        __threadfence();
        is_last = atomicAdd(semaphores + blockIdx.x, 1) == gridDim.y - 1;
        if (is_last)
            __threadfence();
    }
    return __syncthreads_or(is_last);
}

/* One load brings WIDTH terms of one sum if ROWS, and else one term each of WIDTH sums. The output
 * is dense. Blocks that split a sum meet in ATen's staging buffer. */
template <typename T, typename result, bool MEAN, bool ROWS, int WIDTH>
__global__ void __launch_bounds__(SHARES_BLOCK, 4)
    sum(result *out, const char *in, dimensions<1> summed, dimensions<2> kept, int terms,
        int outputs, float factor, float *staging, int *semaphores)
{
    constexpr int COUNT = ROWS ? 1 : WIDTH;
    using term = loaded<T, WIDTH>;
    const shares<ROWS, 1> share;
    const unsigned slots = outputs / COUNT;
    const bool has_slot = share.slot < slots;
    const unsigned loads = terms / (WIDTH / COUNT);

    /* Backwards, since the input's end is the likeliest to be still in the L2 cache. */
    const unsigned output = ROWS ? slots - 1 - share.slot : share.slot * COUNT;
    in += kept.input_offset<MOST_KEPT>(output);
    auto load = [&](unsigned i) {
        return term::streamed_from(
            in + summed.input_offset<MOST_SUMMED>((loads - 1 - i) * (WIDTH / COUNT)));
    };
    auto add = [](sums<COUNT> &own, term packed) {
        sums<WIDTH> parts = packed.unpack();
#pragma unroll
        for (int half = WIDTH / 2; half >= COUNT; half /= 2)
#pragma unroll
            for (int i = 0; i < half; i++)
                parts.values[i] += parts.values[i + half];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            own.values[i] += parts.values[i];
    };
    sums<COUNT> own = share.combine(
        add_terms < result, COUNT,
        term::BYTES < 8 ? 16
                        : 8 > (share.first_term, share.term_step, has_slot ? loads : 0, load, add));

    if (gridDim.y > 1) {
        sums<COUNT> *partial = (sums<COUNT> *)staging + share.slot;
        if (has_slot && share.has_result())
            partial[blockIdx.y * slots] = own;
        if (!is_last_block(semaphores))
            return;
        own = share.combine(
            share.template add_partial<result>(partial, slots, has_slot ? gridDim.y : 0));
    }
    if (!has_slot || !share.has_result())
        return;
    if (MEAN)
        for (float &value : own.values)
            value *= factor;
    store_rounded(out + output, own);
}
