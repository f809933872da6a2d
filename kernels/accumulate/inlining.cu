/* The accumulation, with INLINING deciding whether the tile comes back from a real call. */
#include "tile.cuh"

__device__ INLINING tile fetch_tile(unsigned block)
{
    return tile_of_block(block);
}

__global__ void accumulate_fetched(float *totals)
{
    tile_add(totals, fetch_tile(blockIdx.x));
}
