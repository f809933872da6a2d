/* The two sums over a channel that a norm's backward pass needs. */
#ifndef KTUNE_KERNELS_PYTORCH_CHANNELS_GRADIENT_SUMS_CUH
#define KTUNE_KERNELS_PYTORCH_CHANNELS_GRADIENT_SUMS_CUH

#include "channel.cuh"

/* A thread's share of one step, of the norm's input and of its output's gradient. */
template <typename shared_channel> struct gradient_share {
    using step_places = typename shared_channel::step_places;

    typename shared_channel::share x;
    typename shared_channel::share dy;

    /* Adds dy to the first sum, and dy * (x - mean) to the second. */
    __device__ __forceinline__ void add_to(two_sums &sums, const step_places &places,
                                           float mean) const
    {
        float plain[shared_channel::PACKS] = {}, weighted[shared_channel::PACKS] = {};
        places.each([&](int pack, int part) {
            plain[pack] += dy.packs[pack][part];
            weighted[pack] += dy.packs[pack][part] * (x.packs[pack][part] - mean);
        });
        sums.first += in_pairs(plain);
        sums.second += in_pairs(weighted);
    }

  private:
    static __device__ __forceinline__ float in_pairs(const float (&terms)[4])
    {
        return (terms[0] + terms[1]) + (terms[2] + terms[3]);
    }
};

#endif
