/* Split row sums in a single launch, which zeroes the sums itself before any block adds to them. */
#include "piece.cuh"

#include <cooperative_groups.h>

/* As in the split variant, the grid is the rows by their pieces. The bounds keep the registers low
 * enough for PER_SM blocks on each multiprocessor at once. */
template <int BLOCK, int PER_SM, int WIDTH>
__global__ void __launch_bounds__(BLOCK, PER_SM)
    row_sums_cooperative(float *__restrict__ sums, const float *__restrict__ in, int /* rows */,
                         int columns)
{
    if (blockIdx.y == 0 && threadIdx.x == 0)
        sums[blockIdx.x] = 0;
    cooperative_groups::this_grid().sync();
    piece_add<BLOCK, WIDTH>(sums, in, columns, blockIdx.x, blockIdx.y, gridDim.y);
}
