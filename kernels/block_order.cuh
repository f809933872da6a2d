/* The order in which blocks take their work. */
#ifndef KTUNE_KERNELS_BLOCK_ORDER_CUH
#define KTUNE_KERNELS_BLOCK_ORDER_CUH

/* The kernel before has left the end of its output in the L2 cache, and the next will want the
 * start of its input there. So blocks take their work from the end. */
__device__ __forceinline__ unsigned block_from_end()
{
    return gridDim.x - 1 - blockIdx.x;
}

#endif
