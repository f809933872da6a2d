/* A norm's weights and biases, fetched into shared memory while the row itself arrives. */
#ifndef KTUNE_KERNELS_PYTORCH_LAYER_NORM_STAGING_CUH
#define KTUNE_KERNELS_PYTORCH_LAYER_NORM_STAGING_CUH

#include "../../async_copy.cuh"
#include "../../row.cuh"

/* Those of a cluster's row do not fit in the L1 cache, so a thread would wait for each of their
 * packs in turn. There is room for half of them. With 32-bit elements that costs more than it
 * gains. */
template <typename held, bool WANTED> struct staging {
    using T = typename held::element;
    static constexpr int BLOCK = held::threads::BLOCK;
    static constexpr int MOST_PACKS = (40 << 10) / (2 * sizeof(uint4) * BLOCK);
    static constexpr int PACKS = !WANTED || !held::IS_WHOLE_IN_CLUSTER || sizeof(T) > 2 ? 0
                                 : held::PACKS_HELD / 2 < MOST_PACKS ? held::PACKS_HELD / 2
                                                                     : MOST_PACKS;

    enum vector {
        WEIGHT,
        BIAS
    };

    static __device__ __forceinline__ void start(const held &elements, const T *weight,
                                                 const T *bias)
    {
        if constexpr (PACKS > 0)
            elements.each_spot([&](spot at) {
                if (at.pack < PACKS) {
                    async_copy_start(&room(WEIGHT, at), weight + at.column);
                    async_copy_start(&room(BIAS, at), bias + at.column);
                }
            });
    }

    /* A thread reads only what it has fetched, so no barrier follows. */
    static __device__ __forceinline__ void finish()
    {
        if constexpr (PACKS > 0)
            async_copy_wait();
    }

    template <int COUNT>
    static __device__ __forceinline__ floats<COUNT> read(vector which, const T *whole, spot at)
    {
        if constexpr (PACKS > 0 && COUNT == held::WIDTH)
            if (at.pack < PACKS)
                return row_pack<T>{room(which, at)}.unpack();
        return held::template shared_by_rows<COUNT>(whole + at.column);
    }

  private:
    static __device__ __forceinline__ uint4 &room(vector which, spot at)
    {
        __shared__ uint4 packs[2][PACKS > 0 ? PACKS : 1][BLOCK];
        return packs[which][at.pack][threadIdx.x];
    }
};

#endif
