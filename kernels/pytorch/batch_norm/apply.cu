/* Batch norm's output from known statistics, rounded at the same points as ATen's. */
#include "../channels/map_planes.cuh"
#include "per_channel.cuh"

template <typename map, typename P>
__global__ void __launch_bounds__(map::BLOCK)
    batch_norm_apply(typename map::element *out, const typename map::element *in,
                     per_channel<const float> means, per_channel<const float> rstds,
                     per_channel<const P> weights, per_channel<const P> biases, unsigned count,
                     unsigned plane, unsigned channels)
{
    struct alignas(16) factors {
        float mean, rstd, weight, bias;
    };
    auto factors_of = [&](unsigned channel, unsigned) {
        return factors{means[channel], rstds[channel], weights.value_or(channel, 1),
                       biases.value_or(channel, 0)};
    };
    auto result = [](factors own, float x) {
        return fmaf(__fmul_rn(x - own.mean, own.weight), own.rstd, own.bias);
    };
    map::apply({count, plane, channels}, factors_of, result, out, in);
}
