/* The mean and the variance of a channel. */
#ifndef KTUNE_KERNELS_PYTORCH_CHANNELS_MOMENTS_CUH
#define KTUNE_KERNELS_PYTORCH_CHANNELS_MOMENTS_CUH

#include "channel.cuh"

/* Sums the deviations from the channel's first element, and their squares. Each step works in
 * float around its own mean, so neither a large mean nor an outlier costs precision. All threads
 * call this, and one of each channel goes on to finish(mean, variance). */
template <typename shared_channel, typename T, typename finisher>
__device__ __forceinline__ void measure_moments(const planes<const T> &in, finisher finish)
{
    shared_channel own(in);
    float origin = own.first_element();
    two_sums sums = two_sums::none();
    for (int step = 0; step < own.steps(); step++) {
        auto places = own.locate(step);
        auto x = own.load(in, places);
        float count = places.count(), total = 0;
        places.each([&](int pack, int part) { total += x.packs[pack][part]; });
        /* With as few digits as the elements have, most deviations from it are exact. */
        float centre = (float)T(__fdividef(total, fmaxf(count, 1)));
        /* The total of huge elements may overflow. */
        centre = isfinite(centre) ? centre : origin;
        float sum = 0, squares = 0;
        places.each([&](int pack, int part) {
            float deviation = x.packs[pack][part] - centre;
            sum += deviation;
            squares += deviation * deviation;
        });
        double shift = (double)centre - origin, shifted_sum = sum + count * shift;
        sums.first += shifted_sum;
        sums.second += squares + shift * (sum + shifted_sum);
    }
    sums = shared_channel::threads::combine(sums);
    if (own.is_first()) {
        double count = (double)in.images * in.plane, mean = sums.first / count;
        double variance = sums.second / count - mean * mean;
        /* An infinite element makes both NaN, as in ATen. */
        finish(isnan(variance) ? variance : origin + mean, variance < 0 ? 0 : variance);
    }
}

#endif
