/* The tile that each block adds to the totals. */
#ifndef KTUNE_KERNELS_ACCUMULATE_TILE_CUH
#define KTUNE_KERNELS_ACCUMULATE_TILE_CUH

constexpr int TILE_SIZE = 16;

struct tile {
    float values[TILE_SIZE];
};

/* Block 0 gets 0 to 15, block 1 twice that, and so on. */
__device__ inline tile tile_of_block(unsigned block)
{
    tile made;
    for (int index = 0; index < TILE_SIZE; index++)
        made.values[index] = (float)((block + 1) * index);
    return made;
}

__device__ inline void tile_add(float *totals, const tile &added)
{
    for (unsigned index = threadIdx.x; index < TILE_SIZE; index += blockDim.x)
        atomicAdd(&totals[index], added.values[index]);
}

#endif
