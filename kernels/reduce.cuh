/* Reductions across the threads that share a row. */
#ifndef KTUNE_KERNELS_REDUCE_CUH
#define KTUNE_KERNELS_REDUCE_CUH

constexpr int WARP_LANES = 32;

struct reduce_sum {
    static __device__ __forceinline__ float identity()
    {
        return 0;
    }

    template <typename T> static __device__ __forceinline__ T combine(T left, T right)
    {
        return left + right;
    }
};

struct reduce_max {
    /* Minus infinity, for which NVRTC has no name. */
    static __device__ __forceinline__ float identity()
    {
        return __uint_as_float(0xff800000u);
    }

    static __device__ __forceinline__ float combine(float left, float right)
    {
        return fmaxf(left, right);
    }
};

template <typename operation, typename T>
__device__ __forceinline__ T reduce_warp(T value, int lanes)
{
#pragma unroll
    for (int distance = WARP_LANES / 2; distance > 0; distance /= 2)
        if (distance < lanes)
            value = operation::combine(value, __shfl_xor_sync(0xffffffffu, value, distance));
    return value;
}

/* Gives every thread its row's result. A row is the threads of one threadIdx.y; `lanes` is
 * blockDim.x, a power of two. The block must be whole warps, and all of it must call. */
template <typename operation> __device__ __forceinline__ float reduce_row(float value, int lanes)
{
    if (lanes <= WARP_LANES)
        return reduce_warp<operation>(value, lanes);

    __shared__ float partials[WARP_LANES];
    int warps = lanes / WARP_LANES;
    float *row_partials = partials + threadIdx.y * warps;
    value = reduce_warp<operation>(value, WARP_LANES);
    if (threadIdx.x % WARP_LANES == 0)
        row_partials[threadIdx.x / WARP_LANES] = value;
    __syncthreads();
    value = row_partials[threadIdx.x & (warps - 1)];
    /* The next call writes the same partials. */
    __syncthreads();
    return reduce_warp<operation>(value, warps);
}

#endif
