/* Every block atomically adds its tile to what the totals already hold. */
#include "tile.cuh"

__global__ void accumulate(float *totals)
{
    tile_add(totals, tile_of_block(blockIdx.x));
}
