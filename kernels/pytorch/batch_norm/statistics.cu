/* Batch norm's mean of each channel, with the variance or the inverse standard deviation. */
#include "../channels/moments.cuh"
#include "per_channel.cuh"

template <typename shared_channel, bool INVERSE>
__global__ void __launch_bounds__(shared_channel::threads::BLOCK, shared_channel::RESIDENT_BLOCKS)
    batch_norm_statistics(planes<const typename shared_channel::element> in, float eps,
                          per_channel<float> means, per_channel<float> spreads)
{
    measure_moments<shared_channel>(in, [&](double mean, double variance) {
        double spread = variance;
        /* ATen gives a constant channel 0 rather than infinity. */
        if (INVERSE && (variance != 0 || eps != 0))
            spread = rsqrt(variance + eps);
        means.set(shared_channel::index(), mean);
        spreads.set(shared_channel::index(), spread);
    });
}
