/* A float in a narrower type, with the bits that ATen gives it. */
#ifndef KTUNE_KERNELS_PYTORCH_ROUNDED_CUH
#define KTUNE_KERNELS_PYTORCH_ROUNDED_CUH

#include <cuda_bf16.h>
#include <cuda_fp16.h>

template <typename T> __device__ __forceinline__ T rounded(float value)
{
    return T(value);
}

#if __CUDA_ARCH__ < 800
/* Where the GPU has no instruction for it, ATen rounds with code that makes another NaN. */
template <> __device__ __forceinline__ nv_bfloat16 rounded<nv_bfloat16>(float value)
{
    return value == value ? nv_bfloat16(value) : __ushort_as_bfloat16(0x7fc0);
}
#endif

#endif
