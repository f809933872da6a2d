/* Batch norm's sums in double, with a block for each channel, to judge candidates by. */
#include "../channels/channel.cuh"
#include "per_channel.cuh"

constexpr int BLOCK = 512;

template <typename T> __device__ T &element(const planes<T> &tensor, unsigned number)
{
    return tensor.data[blockIdx.x * tensor.channel_stride +
                       number / tensor.plane * tensor.image_stride + number % tensor.plane];
}

/* Gives every thread the sum of term(number) over the channel. */
template <typename formula> __device__ double sum_of(unsigned count, formula term)
{
    __shared__ double sums[BLOCK];
    double own = 0;
    for (unsigned number = threadIdx.x; number < count; number += BLOCK)
        own += term(number);
    __syncthreads();
    sums[threadIdx.x] = own;
    for (int half = BLOCK / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    __syncthreads();
    return sums[0];
}

template <typename T, bool INVERSE>
__global__ void exact_statistics(planes<const T> x, float eps, float, per_channel<float> means,
                                 per_channel<float> spreads)
{
    unsigned count = x.images * x.plane;
    double mean = sum_of(count, [&](unsigned i) { return (float)element(x, i); }) / count;
    double variance = sum_of(count, [&](unsigned i) {
        double deviation = (float)element(x, i) - mean;
        return deviation * deviation / count;
    });
    if (threadIdx.x == 0) {
        means.set(blockIdx.x, mean);
        spreads.set(blockIdx.x, INVERSE ? 1 / sqrt(variance + eps) : variance);
    }
}

template <typename T, typename P>
__global__ void exact_backward(planes<const T> x, planes<const T> dy, planes<T> dx,
                               per_channel<P> weight_gradients, per_channel<P> bias_gradients,
                               per_channel<const P> weights, per_channel<const P> running_means,
                               per_channel<const P> running_variances,
                               per_channel<const float> means, per_channel<const float> rstds,
                               bool training, float eps)
{
    unsigned channel = blockIdx.x, count = x.images * x.plane;
    double mean = training ? means[channel] : running_means[channel];
    double rstd = training ? rstds[channel] : 1 / sqrt((double)running_variances[channel] + eps);
    auto normalized = [&](unsigned i) { return ((float)element(x, i) - mean) * rstd; };
    auto gradient = [&](unsigned i) -> double { return (float)element(dy, i); };
    double of_bias = sum_of(count, gradient);
    double of_weight = sum_of(count, [&](unsigned i) { return gradient(i) * normalized(i); });
    if (threadIdx.x == 0) {
        weight_gradients.set(channel, of_weight);
        bias_gradients.set(channel, of_bias);
    }
    for (unsigned i = threadIdx.x; i < count; i += BLOCK) {
        double through_statistics = training ? (of_bias + normalized(i) * of_weight) / count : 0;
        element(dx, i) =
            T(float((gradient(i) - through_statistics) * rstd * weights.value_or(channel, 1)));
    }
}
