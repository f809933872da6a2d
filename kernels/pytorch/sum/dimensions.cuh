/* ATen's description of the dimensions that a reduction sums over, or of those that it keeps. */
#ifndef KTUNE_KERNELS_PYTORCH_SUM_DIMENSIONS_CUH
#define KTUNE_KERNELS_PYTORCH_SUM_DIMENSIONS_CUH

/* The innermost comes first. Strides are in bytes, and the input's is the last of each dimension's.
 * No offset reaches 2^31. */
template <int OPERANDS> struct dimensions {
    int count;
    struct {
        unsigned size, multiplier, shift;
    } dividers[25];
    unsigned strides[25][OPERANDS];

    /* There must be at most MOST dimensions. Beyond the last one the index is zero. */
    template <int MOST> __device__ __forceinline__ unsigned input_offset(unsigned index) const
    {
        unsigned offset = 0;
#pragma unroll
        for (int i = 0; i < MOST - 1; i++) {
            unsigned outer =
                (__umulhi(index, dividers[i].multiplier) + index) >> dividers[i].shift % 32;
            offset += (index - outer * dividers[i].size) * strides[i][OPERANDS - 1];
            index = outer;
        }
        return offset + index * strides[MOST - 1][OPERANDS - 1];
    }
};

#endif
