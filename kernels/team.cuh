/* The threads that share a matrix row: part of a warp, a block, or a cluster of blocks. */
#ifndef KTUNE_KERNELS_TEAM_CUH
#define KTUNE_KERNELS_TEAM_CUH

#include "block_order.cuh"
#include "reduce.cuh"

/* The block is LANES by ROWS, and has several rows only if each is within a warp. A cluster of more
 * than one block needs sm_90, and rows of whole warps. LANES and ROWS are powers of two, and the
 * block is whole warps. */
template <int LANES, int ROWS, int CLUSTER> struct team {
    static_assert(LANES <= WARP_LANES || ROWS == 1, "the warps of one row meet in a block");
    static_assert(LANES >= WARP_LANES || CLUSTER == 1, "a cluster's blocks meet by whole warps");

    static constexpr int SIZE = LANES * CLUSTER;
    static constexpr int BLOCK = LANES * ROWS;

    static __device__ __forceinline__ int rank()
    {
        return blockIdx.x % CLUSTER * LANES + threadIdx.x;
    }

    static __device__ __forceinline__ long long row()
    {
        return (long long)(block_from_end() / CLUSTER) * ROWS + threadIdx.y;
    }

    /* Comes first in a kernel that combines. A block's shared memory exists once it has got here.
     */
    static __device__ __forceinline__ void assemble()
    {
        if constexpr (CLUSTER > 1)
            asm volatile("barrier.cluster.arrive.relaxed.aligned;");
    }

    /* Gives every thread the whole row's summary. All threads call it, once. A cluster may assemble
     * and combine again when it has used that. A summary is a plain struct whose across(lanes)
     * joins those of that many neighbours in a warp, and whose none() is that of no elements. */
    template <typename summary> static __device__ __forceinline__ summary combine(summary own)
    {
        own = own.across(LANES < WARP_LANES ? LANES : WARP_LANES);
        if constexpr (LANES > WARP_LANES) {
            constexpr int WARPS = LANES / WARP_LANES;
            __shared__ summary of_warps[WARPS];
            if (threadIdx.x % WARP_LANES == 0)
                of_warps[threadIdx.x / WARP_LANES] = own;
            __syncthreads();
            own = of_warps[threadIdx.x % WARPS].across(WARPS);
        }
        if constexpr (CLUSTER > 1) {
            /* Each block writes to the others, so none reads from one that has already ended. */
            __shared__ summary of_rows[ROWS][CLUSTER];
            summary *of_blocks = of_rows[ROWS > 1 ? threadIdx.y : 0];
            asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
            if (threadIdx.x < CLUSTER) {
                summary *there;
                asm("mapa.u64 %0, %1, %2;"
                    : "=l"(there)
                    : "l"(of_blocks + blockIdx.x % CLUSTER), "r"(threadIdx.x));
                *there = own;
            }
            __syncwarp();
            asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" ::
                             : "memory");
            constexpr int PADDED = CLUSTER > 8 ? 16 : CLUSTER > 4 ? 8 : CLUSTER > 2 ? 4 : 2;
            unsigned block = threadIdx.x % PADDED;
            own = (block < CLUSTER ? of_blocks[block] : summary::none()).across(PADDED);
        }
        return own;
    }
};

#endif
