/* Where the elements of an elementwise operation lie. Dimension 0 is the innermost, operand 0 is
 * the output, and strides count bytes. ATen keeps all indices and offsets below 2^31. */
#ifndef KTUNE_KERNELS_PYTORCH_ELEMENTWISE_LAYOUT_CUH
#define KTUNE_KERNELS_PYTORCH_ELEMENTWISE_LAYOUT_CUH

#include "../../block_order.cuh"

/* It divides by multiplying, with numbers that ATen has prepared. */
struct dimension {
    unsigned size;
    unsigned multiplier;
    unsigned shift;

    /* Returns the index's position in this dimension, and leaves the index for the outer ones. */
    __device__ __forceinline__ unsigned take(unsigned &index) const
    {
        unsigned whole = index;
        index = (__umulhi(whole, multiplier) + whole) >> shift;
        return whole - index * size;
    }
};

struct unprepared_dimension {
    unsigned size;

    __device__ __forceinline__ unsigned take(unsigned &index) const
    {
        unsigned position = index % size;
        index /= size;
        return position;
    }
};

/* With the default arguments, this is ATen's OffsetCalculator. */
template <int OPERANDS, int DIMS, int ROOM = 25, typename Dimension = dimension> struct layout {
    int dims; /* Equal to DIMS. */
    Dimension dimensions[ROOM];
    unsigned strides[ROOM][OPERANDS];

    /* Replaces each index by its element's offset. */
    template <int COUNT>
    __device__ __forceinline__ void locate(int operand, unsigned (&places)[COUNT]) const
    {
        unsigned offsets[COUNT] = {};
#pragma unroll
        for (int dim = 0; dim < DIMS - 1; dim++)
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                offsets[i] += dimensions[dim].take(places[i]) * strides[dim][operand];
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            places[i] = offsets[i] + places[i] * strides[DIMS - 1][operand];
    }

    __device__ __forceinline__ unsigned position_in_row(unsigned index) const
    {
        return DIMS == 1 ? index : dimensions[0].take(index);
    }

    /* Whether each element follows the one before it. */
    __device__ __forceinline__ bool is_dense(int operand, unsigned size) const
    {
        bool dense = true;
#pragma unroll
        for (int dim = 0; dim < DIMS; size *= dimensions[dim++].size)
            dense &= strides[dim][operand] == size;
        return dense;
    }

    /* Whether the operand consists of aligned packs of `width` elements along one dimension. */
    __device__ __forceinline__ bool has_packs(int operand, const char *start, int along,
                                              unsigned size, unsigned width) const
    {
        unsigned bits = reinterpret_cast<unsigned long long>(start);
#pragma unroll
        for (int dim = 0; dim < DIMS; dim++)
            bits |= dim == along ? dimensions[dim].size * size : strides[dim][operand];
        return strides[along][operand] == size && bits % (size * width) == 0;
    }
};

/* A layout that a kernel fills in itself. */
template <int OPERANDS, int DIMS>
using own_layout = layout<OPERANDS, DIMS, DIMS, unprepared_dimension>;

#endif
