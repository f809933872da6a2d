/* Many divisions by a number that is not known at compile time. */
#ifndef KTUNE_KERNELS_PYTORCH_CHANNELS_DIVIDER_CUH
#define KTUNE_KERNELS_PYTORCH_CHANNELS_DIVIDER_CUH

struct division {
    unsigned quotient;
    unsigned remainder;
};

struct divider {
    unsigned divisor;
    unsigned reciprocal;

    __device__ __forceinline__ explicit divider(unsigned divisor)
        : divisor(divisor), reciprocal(0xffffffffu / divisor)
    {
    }

    /* The reciprocal is rounded down, which leaves the quotient at most one too small. */
    __device__ __forceinline__ division divide(unsigned number) const
    {
        unsigned quotient = __umulhi(number, reciprocal);
        unsigned remainder = number - quotient * divisor;
        return {quotient + (remainder >= divisor), min(remainder, remainder - divisor)};
    }
};

#endif
