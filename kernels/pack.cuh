/* Neighbouring elements that move in one memory access. */
#ifndef KTUNE_KERNELS_PACK_CUH
#define KTUNE_KERNELS_PACK_CUH

template <typename T, int WIDTH> struct alignas(sizeof(T) * WIDTH) pack {
    T values[WIDTH];
};

template <int WIDTH, typename T> __device__ __forceinline__ pack<T, WIDTH> pack_filled(T value)
{
    pack<T, WIDTH> packed;
#pragma unroll
    for (int part = 0; part < WIDTH; part++)
        packed.values[part] = value;
    return packed;
}

/* The address must be aligned to the whole pack, here and in pack_store. */
template <int WIDTH, typename T> __device__ __forceinline__ pack<T, WIDTH> pack_load(const T *from)
{
    return *reinterpret_cast<const pack<T, WIDTH> *>(from);
}

template <int WIDTH, typename T>
__device__ __forceinline__ void pack_store(T *to, const pack<T, WIDTH> &packed)
{
    *reinterpret_cast<pack<T, WIDTH> *>(to) = packed;
}

#endif
