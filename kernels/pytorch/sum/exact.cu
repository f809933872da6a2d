/* The reference for sums and means: a block for each result, in double. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "dimensions.cuh"

template <int OPERANDS> __device__ size_t offset_of(const dimensions<OPERANDS> &all, unsigned index)
{
    size_t offset = 0;
    for (int i = 0; i < all.count; i++) {
        offset += index % all.dividers[i].size * all.strides[i][OPERANDS - 1];
        index /= all.dividers[i].size;
    }
    return offset;
}

template <typename T, typename result, bool MEAN>
__global__ void exact_sum(result *out, const char *in, dimensions<1> summed, dimensions<2> kept,
                          int terms, float factor)
{
    __shared__ double totals[1024];
    const char *first = in + offset_of(kept, blockIdx.x);
    double total = 0;
    for (unsigned term = threadIdx.x; term < terms; term += blockDim.x)
        total += (float)*(const T *)(first + offset_of(summed, term));
    totals[threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.x > 0)
        return;
    for (unsigned thread = 1; thread < blockDim.x; thread++)
        total += totals[thread];
    out[blockIdx.x] = (result)(float)(MEAN ? total * factor : total);
}
