/* The inner loop of a block that walks XBLOCK elements, R0_BLOCK at a time. */
#ifndef KTUNE_KERNELS_POINTWISE_PIPELINE_CUH
#define KTUNE_KERNELS_POINTWISE_PIPELINE_CUH

/* Both functions get the step's offset into the XBLOCK. A step's loads are issued before the one
 * ahead of it is finished, so that their latency passes meanwhile. The kernel's launch bounds
 * should ask for one block a multiprocessor, or ptxas delays those loads to save registers. */
template <int XBLOCK, int R0_BLOCK, typename loader, typename finisher>
__device__ __forceinline__ void pipeline_run(loader load, finisher finish)
{
    static_assert(XBLOCK % R0_BLOCK == 0, "a block takes whole steps");

    auto current = load(0);
#pragma unroll
    for (int offset = R0_BLOCK; offset < XBLOCK; offset += R0_BLOCK) {
        auto next = load(offset);
        finish(offset - R0_BLOCK, current);
        current = next;
    }
    finish(XBLOCK - R0_BLOCK, current);
}

#endif
