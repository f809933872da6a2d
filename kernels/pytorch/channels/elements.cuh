/* Neighbouring elements that are loaded at once, and stay in whole registers until they are used.
 */
#ifndef KTUNE_KERNELS_PYTORCH_CHANNELS_ELEMENTS_CUH
#define KTUNE_KERNELS_PYTORCH_CHANNELS_ELEMENTS_CUH

#include "../../pack.cuh"
#include "../rounded.cuh"

template <typename T, int WIDTH> struct elements {
    pack<unsigned, sizeof(T) * WIDTH / sizeof(unsigned)> words;

    __device__ __forceinline__ float operator[](int part) const
    {
        return widen(static_cast<const T *>(nullptr), part);
    }

  private:
    template <typename U> __device__ __forceinline__ float widen(const U *, int part) const
    {
        pack<U, WIDTH> parts;
        memcpy(&parts, &words, sizeof words);
        return (float)parts.values[part];
    }

    /* The compiler would take two instructions for a word's upper half. */
    __device__ __forceinline__ float widen(const nv_bfloat16 *, int part) const
    {
        unsigned word = words.values[part / 2];
        return __uint_as_float(part % 2 ? word & 0xffff0000u : word << 16);
    }
};

template <typename T> struct elements<T, 1> {
    T value;

    __device__ __forceinline__ float operator[](int) const
    {
        return (float)value;
    }
};

template <int WIDTH, typename T>
__device__ __forceinline__ elements<T, WIDTH> elements_at(const T *from)
{
    return *reinterpret_cast<const elements<T, WIDTH> *>(from);
}

#endif
