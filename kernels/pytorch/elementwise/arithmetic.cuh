/* What happens to the elements of an elementwise operation, with ATen's roundings. Elements are
 * kept as bits, so that a copy changes none, not even a NaN's. */
#ifndef KTUNE_KERNELS_PYTORCH_ELEMENTWISE_ARITHMETIC_CUH
#define KTUNE_KERNELS_PYTORCH_ELEMENTWISE_ARITHMETIC_CUH

#include "../../pack.cuh"
#include "../rounded.cuh"

/* ATen's numbers for types. U8 and BOOL are only ever inputs. */
constexpr int U8 = 0, F16 = 5, F32 = 6, BOOL = 11, BF16 = 15;

template <int TYPE>
constexpr unsigned size_of = TYPE == F32                   ? 4
                             : TYPE == F16 || TYPE == BF16 ? 2
                                                           : 1;

template <int TYPE> __device__ __forceinline__ float to_float(unsigned bits)
{
    if constexpr (TYPE == F32)
        return __uint_as_float(bits);
    else if constexpr (TYPE == F16)
        return __half2float(__ushort_as_half(bits));
    else if constexpr (TYPE == BF16)
        return __uint_as_float(bits << 16);
    else
        return TYPE == BOOL ? bits != 0 : bits;
}

template <int TYPE> __device__ __forceinline__ unsigned from_float(float value)
{
    if constexpr (TYPE == F32)
        return __float_as_uint(value);
    else if constexpr (TYPE == F16)
        return __half_as_ushort(__float2half(value));
    else
        return __bfloat16_as_ushort(rounded<nv_bfloat16>(value));
}

template <int TO, int FROM> __device__ __forceinline__ unsigned convert(unsigned bits)
{
    return TO == FROM ? bits : from_float<TO>(to_float<FROM>(bits));
}

/* WIDTH neighbouring elements. They stay in whole words until they are used, since unpacking them
 * would wait for their load before the next could start. */
template <int TYPE, int WIDTH> struct elements {
    static constexpr unsigned SIZE = size_of<TYPE>, BYTES = SIZE * WIDTH, WORDS = (BYTES + 3) / 4;
    pack<unsigned, WORDS> words;

    __device__ __forceinline__ unsigned get(int part) const
    {
        return words.values[part * SIZE / 4] >> part * SIZE % 4 * 8 & ~0u >> (32 - SIZE * 8);
    }

    /* The parts must be set in order. */
    __device__ __forceinline__ void set(int part, unsigned bits)
    {
        unsigned &word = words.values[part * SIZE / 4];
        word = part * SIZE % 4 ? word | bits << part * SIZE % 4 * 8 : bits;
    }

    /* The address must be a multiple of BYTES, here and in `store`. */
    __device__ __forceinline__ void load(const char *from)
    {
        if constexpr (BYTES == 1)
            words.values[0] = *reinterpret_cast<const unsigned char *>(from);
        else if constexpr (BYTES == 2)
            words.values[0] = *reinterpret_cast<const unsigned short *>(from);
        else
            words = pack_load<WORDS>(reinterpret_cast<const unsigned *>(from));
    }

    __device__ __forceinline__ void store(char *to) const
    {
        if constexpr (BYTES == 1)
            *reinterpret_cast<unsigned char *>(to) = words.values[0];
        else if constexpr (BYTES == 2)
            *reinterpret_cast<unsigned short *>(to) = words.values[0];
        else
            pack_store(reinterpret_cast<unsigned *>(to), words);
    }

    /* Loads elements that are `stride` bytes apart. */
    __device__ __forceinline__ void gather(const char *from, unsigned stride)
    {
#pragma unroll
        for (int part = 0; part < WIDTH; part++)
            load_part(part, from + part * stride);
    }

    __device__ __forceinline__ void load_part(int part, const char *from)
    {
        elements<TYPE, 1> one;
        one.load(from);
        set(part, one.words.values[0]);
    }

    __device__ __forceinline__ void store_part(int part, char *to) const
    {
        elements<TYPE, 1>{{get(part)}}.store(to);
    }
};

/* Each functor has the members of ATen's, whose bytes it gets. The first two only move bits. */
struct copy {
    static constexpr int INPUTS = 1;
};

struct masked_fill {
    static constexpr int INPUTS = 2;
    unsigned value; /* With a 16-bit type, the upper half is padding. */
};

struct negate {
    static constexpr int INPUTS = 1;
    __device__ __forceinline__ float operator()(float a, float) const
    {
        return __fsub_rn(-0.0f, a);
    }
};

struct scale {
    static constexpr int INPUTS = 1;
    char unused;
    float factor;
    __device__ __forceinline__ float operator()(float a, float) const
    {
        return __fmul_rn(a, factor);
    }
};

struct add {
    static constexpr int INPUTS = 2;
    float alpha;
    __device__ __forceinline__ float operator()(float a, float b) const
    {
        return __fmaf_rn(alpha, b, a);
    }
};

struct multiply {
    static constexpr int INPUTS = 2;
    __device__ __forceinline__ float operator()(float a, float b) const
    {
        return __fmul_rn(a, b);
    }
};

struct divide {
    static constexpr int INPUTS = 2;
    __device__ __forceinline__ float operator()(float a, float b) const
    {
        return __fdiv_rn(a, b);
    }
};

/* ATen converts the inputs to the functor's type COMMON, computes in float, rounds to COMMON, and
 * converts that to the output's type. */
template <int COMMON, typename Functor>
__device__ __forceinline__ unsigned compute(const Functor &functor, unsigned a, unsigned b)
{
    return from_float<COMMON>(functor(to_float<COMMON>(a), to_float<COMMON>(b)));
}

template <int COMMON>
__device__ __forceinline__ unsigned compute(const copy &, unsigned, unsigned b)
{
    return b;
}

template <int COMMON>
__device__ __forceinline__ unsigned compute(const masked_fill &fill, unsigned a, unsigned mask)
{
    return !mask ? a : size_of<COMMON> == 4 ? fill.value : fill.value & 0xffff;
}

/* A functor with its operands' types. With one input, that is both A and B. */
template <typename Functor, int COMMON, int OUT_TYPE, int A_TYPE, int B_TYPE> struct operation {
    using functor = Functor;
    static constexpr int OUT = OUT_TYPE, A = A_TYPE, B = B_TYPE;
    static constexpr int INPUTS = Functor::INPUTS, OPERANDS = 1 + INPUTS;
    /* The widest operand moves 16 bytes at a time. */
    static constexpr int WIDTH = OUT == F32 || A == F32 || B == F32 ? 4 : 8;

    template <int COUNT>
    static __device__ __forceinline__ elements<OUT, COUNT>
    apply(const Functor &functor, const elements<A, COUNT> &a, const elements<B, COUNT> &b)
    {
        elements<OUT, COUNT> out;
#pragma unroll
        for (int part = 0; part < COUNT; part++) {
            unsigned right = convert<COMMON, B>(b.get(part));
            unsigned left = INPUTS == 1 ? right : convert<COMMON, A>(a.get(part));
            out.set(part, convert<OUT, COMMON>(compute<COMMON>(functor, left, right)));
        }
        return out;
    }
};

#endif
