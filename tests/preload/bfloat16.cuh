/* A stand-in for PyTorch's bf16 type, whose name is part of the names of ATen's kernels. */
#ifndef KTUNE_TESTS_BFLOAT16_CUH
#define KTUNE_TESTS_BFLOAT16_CUH

#include <cuda_bf16.h>

namespace c10
{
struct BFloat16 : nv_bfloat16 {
    BFloat16() = default;
    __host__ __device__ BFloat16(float value) : nv_bfloat16(value)
    {
    }
};
} // namespace c10

#endif
