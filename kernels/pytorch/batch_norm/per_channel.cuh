/* A value for each channel, such as the weights. */
#ifndef KTUNE_KERNELS_PYTORCH_BATCH_NORM_PER_CHANNEL_CUH
#define KTUNE_KERNELS_PYTORCH_BATCH_NORM_PER_CHANNEL_CUH

/* Laid out as ATen's accessor of one dimension. An absent tensor has the size 0. */
template <typename T> struct per_channel {
    T *data;
    int size;
    int stride;

    __device__ __forceinline__ float operator[](int channel) const
    {
        return (float)data[channel * stride];
    }

    __device__ __forceinline__ float value_or(int channel, float absent) const
    {
        return size > 0 ? (*this)[channel] : absent;
    }

    __device__ __forceinline__ void set(int channel, float value) const
    {
        if (size > 0)
            data[channel * stride] = T(value);
    }
};

#endif
