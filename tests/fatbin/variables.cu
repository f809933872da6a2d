/* Variables of every linkage and memory space, beside things that are none. */
#include <cuda/std/utility>

namespace
{
__constant__ int unnamed_constant = 3;
}
namespace outer
{
static __device__ int scoped_static;
__constant__ int scoped_constant = 2;
} // namespace outer
static __constant__ int plain_static = 1;
namespace cuda
{
__constant__ int beside_toolkit = 5;
}
__constant__ int __underscored = 4;
__managed__ int managed;
template <typename T> __constant__ T templated = 1;

__global__ void use_all(int *__restrict__ x)
{
    __shared__ int tile[32];
    static int calls;
    tile[threadIdx.x] = x[threadIdx.x] + calls++ + outer::scoped_static++;
    __syncthreads();
    *x = unnamed_constant + outer::scoped_constant + plain_static + managed + templated<int> +
         __underscored + cuda::beside_toolkit + tile[x[1]] + (int)sinf((float)x[2]);
}
