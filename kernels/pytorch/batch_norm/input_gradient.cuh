/* The gradient of batch norm's input in training, for the elements of one channel. */
#ifndef KTUNE_KERNELS_PYTORCH_BATCH_NORM_INPUT_GRADIENT_CUH
#define KTUNE_KERNELS_PYTORCH_BATCH_NORM_INPUT_GRADIENT_CUH

#include "../channels/channel.cuh"

struct alignas(16) input_gradient {
    float mean, slope, mean_gradient, scale;

    /* The sums are of dy and of dy * (x - mean), over the channel's `count` elements. */
    static __device__ __forceinline__ input_gradient from(two_sums sums, int count, float mean,
                                                          float rstd, float weight)
    {
        float per_element = 1.f / count;
        return {mean, float(sums.second * rstd * rstd * per_element),
                float(sums.first * per_element), rstd * weight};
    }

    __device__ __forceinline__ float unscaled(float x, float dy) const
    {
        return dy - (x - mean) * slope - mean_gradient;
    }

    __device__ __forceinline__ float operator()(float x, float dy) const
    {
        return unscaled(x, dy) * scale;
    }
};

#endif
