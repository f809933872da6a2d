/* Sums that many threads have a share in. The order of the additions depends only on the launch's
 * shape, so a result is the same in every run. */
#ifndef KTUNE_KERNELS_PYTORCH_SUM_SHARES_CUH
#define KTUNE_KERNELS_PYTORCH_SUM_SHARES_CUH

#include "../../pack.cuh"

constexpr int SHARES_BLOCK = 256; /* The most threads in a block. */

template <int COUNT> using sums = pack<float, COUNT>;

template <int COUNT> __device__ __forceinline__ void add_to(sums<COUNT> &own, sums<COUNT> other)
{
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        own.values[i] += other.values[i];
}

/* A long chain of float additions loses digits, which shows only if the result is a float too. */
template <typename result> struct total_for {
    using type = float;
};

template <> struct total_for<float> {
    using type = double;
};

/* One thread's share: the terms first, first + step and so on, below count. It has DEPTH loads in
 * flight. add(sums &, term) must add zero for a term whose bytes are all zero. */
template <typename result, int COUNT, int DEPTH, typename loader, typename adder>
__device__ __forceinline__ sums<COUNT> add_terms(unsigned first, unsigned step, unsigned count,
                                                 loader load, adder add)
{
    typename total_for<result>::type totals[COUNT] = {};
#pragma unroll 1
    for (unsigned next = first; next < count; next += DEPTH * step) {
        decltype(load(0)) terms[DEPTH] = {};
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            if (next + i * step < count)
                terms[i] = load(next + i * step);
        sums<COUNT> batch = {};
#pragma unroll
        for (int i = 0; i < DEPTH; i++)
            add(batch, terms[i]);
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            totals[i] += batch.values[i];
    }
    sums<COUNT> own;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        own.values[i] = (float)totals[i];
    return own;
}

/* Neighbouring elements, which stay in whole registers until they are used. */
template <typename T, int WIDTH> struct loaded {
    static constexpr int BYTES = WIDTH * sizeof(T);
    pack<unsigned, (BYTES + 3) / 4> words;

    static __device__ __forceinline__ loaded from(const void *address)
    {
        if constexpr (BYTES < 4)
            return {{{*(const unsigned short *)address}}};
        else
            return {pack_load<BYTES / 4>((const unsigned *)address)};
    }

    /* For elements that are read only once. The L2 cache then drops these first, and need not write
     * back what earlier kernels have left in it. */
    static __device__ __forceinline__ loaded streamed_from(const void *address)
    {
        if constexpr (BYTES == 16) {
            uint4 four = __ldcs((const uint4 *)address);
            return {{{four.x, four.y, four.z, four.w}}};
        } else if constexpr (BYTES == 8) {
            uint2 two = __ldcs((const uint2 *)address);
            return {{{two.x, two.y}}};
        } else {
            return from(address);
        }
    }

    __device__ __forceinline__ sums<WIDTH> unpack() const
    {
        pack<T, WIDTH> elements;
        memcpy(&elements, &words, BYTES);
        sums<WIDTH> result;
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            result.values[i] = (float)elements.values[i];
        return result;
    }
};

template <typename T, int WIDTH>
__device__ __forceinline__ void store_rounded(T *to, sums<WIDTH> values)
{
    pack<T, WIDTH> rounded;
#pragma unroll
    for (int i = 0; i < WIDTH; i++)
        rounded.values[i] = (T)values.values[i];
    pack_store(to, rounded);
}

/* How a launch shares its sums out. A slot is a few sums, and threads of different ranks have
 * shares in them. Ranks lie along the block's x if ALONG_X, and else along its y. The grid's x goes
 * over the slots, and its y splits the terms further. A cluster spans the grid's y. */
template <bool ALONG_X, int CLUSTER> struct shares {
    /* A GPU without clusters refuses such a launch, but the kernel still compiles for it. */
    static constexpr bool IS_CLUSTER = CLUSTER > 1 && __CUDA_ARCH__ >= 900;

    const unsigned rank = ALONG_X ? threadIdx.x : threadIdx.y;
    const unsigned ranks = ALONG_X ? blockDim.x : blockDim.y;
    const unsigned slots = ALONG_X ? blockDim.y : blockDim.x;
    const unsigned slot_in_block = ALONG_X ? threadIdx.y : threadIdx.x;
    const unsigned slot = blockIdx.x * slots + slot_in_block;
    const unsigned first_term = blockIdx.y * ranks + rank;
    const unsigned term_step = gridDim.y * ranks;

    /* A block's shared memory exists for the others once it has got here. */
    __device__ __forceinline__ shares()
    {
        if constexpr (IS_CLUSTER)
            asm volatile("barrier.cluster.arrive.relaxed;");
    }

    /* Whether combine() leaves its result with this thread. */
    __device__ __forceinline__ bool has_result() const
    {
        return rank == 0 && (CLUSTER == 1 || blockIdx.y == 0);
    }

    /* Adds up the shares of the block, or of its cluster. All threads call it. A cluster may call
     * it only once, and its blocks must have at least CLUSTER ranks. */
    template <int COUNT> __device__ __forceinline__ sums<COUNT> combine(sums<COUNT> own) const
    {
        own = add_ranks(own, ranks);
        if constexpr (IS_CLUSTER) {
            __shared__ sums<COUNT> of_blocks[SHARES_BLOCK];
            asm volatile("barrier.cluster.wait;" ::: "memory");
            if (rank == 0) {
                sums<COUNT> *in_first_block;
                asm("mapa.u64 %0, %1, 0;"
                    : "=l"(in_first_block)
                    : "l"(of_blocks + blockIdx.y * slots + slot_in_block));
                *in_first_block = own;
            }
            asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
            if (blockIdx.y == 0)
                own = add_ranks(of_blocks[rank % CLUSTER * slots + slot_in_block], CLUSTER);
        }
        return own;
    }

    /* This thread's share of sums that `count` blocks left in memory, `pitch` apart. */
    template <typename result, int COUNT>
    __device__ __forceinline__ sums<COUNT> add_partial(const sums<COUNT> *partial, unsigned pitch,
                                                       unsigned count) const
    {
        return add_terms < result, COUNT,
               COUNT < 8 ? 8
                         : 4 > (
                                   rank, ranks, count,
                                   [&](unsigned block) { return partial[block * pitch]; },
                                   [](sums<COUNT> &own, sums<COUNT> term) { add_to(own, term); });
    }

  private:
    /* Pairwise, over the first `count` ranks. */
    template <int COUNT>
    __device__ __forceinline__ sums<COUNT> add_ranks(sums<COUNT> own, unsigned count) const
    {
        __shared__ sums<COUNT> of_threads[SHARES_BLOCK];
        sums<COUNT> *place = of_threads + threadIdx.y * blockDim.x + threadIdx.x;
        while (count > 1) {
            unsigned kept = (count + 1) / 2;
            if (rank >= kept && rank < count)
                *place = own;
            __syncthreads();
            if (rank + kept < count)
                add_to(own, place[ALONG_X ? kept : kept * slots]);
            count = kept;
        }
        return own;
    }
};

#endif
