/* Row sums in which gridDim.y blocks share each row. The sums must be zero at the launch. */
#include "piece.cuh"

template <int BLOCK, int WIDTH>
__global__ void __launch_bounds__(BLOCK)
    row_sums_split(float *__restrict__ sums, const float *__restrict__ in, int /* rows */,
                   int columns)
{
    piece_add<BLOCK, WIDTH>(sums, in, columns, blockIdx.x, blockIdx.y, gridDim.y);
}
