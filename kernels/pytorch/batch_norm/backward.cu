/* Batch norm's backward pass: sums over each channel, and then the gradient of its elements. */
#include "../channels/gradient_sums.cuh"
#include "input_gradient.cuh"
#include "per_channel.cuh"

/* Room in dynamic shared memory for one step of each thread. No thread reads another's. */
template <typename shared_channel> struct kept_step {
    using loaded = elements<typename shared_channel::element, shared_channel::WIDTH>;

    static __device__ __forceinline__ void put(const gradient_share<shared_channel> &share)
    {
#pragma unroll
        for (int pack = 0; pack < shared_channel::PACKS; pack++) {
            room(2 * pack) = share.x.packs[pack];
            room(2 * pack + 1) = share.dy.packs[pack];
        }
    }

    static __device__ __forceinline__ gradient_share<shared_channel> take()
    {
        gradient_share<shared_channel> share;
#pragma unroll
        for (int pack = 0; pack < shared_channel::PACKS; pack++) {
            share.x.packs[pack] = room(2 * pack);
            share.dy.packs[pack] = room(2 * pack + 1);
        }
        return share;
    }

  private:
    static __device__ __forceinline__ loaded &room(int number)
    {
        extern __shared__ uint4 kept[];
        unsigned thread = threadIdx.y * blockDim.x + threadIdx.x;
        return reinterpret_cast<loaded *>(kept)[number * shared_channel::threads::BLOCK + thread];
    }
};

/* The first step waits in shared memory and the last in registers, so a channel of two steps is
 * read once. The others are read again from the last to the first, while the L2 cache has them. */
template <typename shared_channel, typename P, typename T = typename shared_channel::element>
__global__ void __launch_bounds__(shared_channel::threads::BLOCK, shared_channel::RESIDENT_BLOCKS)
    batch_norm_backward(planes<const T> x, planes<const T> dy, planes<T> dx,
                        per_channel<P> weight_gradients, per_channel<P> bias_gradients,
                        per_channel<const P> weights, per_channel<const P> running_means,
                        per_channel<const P> running_variances, per_channel<const float> means,
                        per_channel<const float> rstds, bool training, float eps)
{
    shared_channel own(x);
    int channel = own.exists() ? own.index() : 0;
    float mean = training ? means[channel] : running_means[channel];
    /* Nothing is computed from these yet, since the first step's loads would wait for it. */
    float spread = training ? rstds[channel] : running_variances[channel];
    float weight = weights.value_or(channel, 1);

    gradient_share<shared_channel> share = {};
    two_sums sums = two_sums::none();
    for (int step = 0; step < own.steps(); step++) {
        auto places = own.locate(step);
        share = {own.load(x, places), own.load(dy, places)};
        if (step == 0 && own.steps() > 1)
            kept_step<shared_channel>::put(share);
        share.add_to(sums, places, mean);
    }
    sums = shared_channel::threads::combine(sums);
    float rstd = training ? spread : 1 / sqrtf(spread + eps);
    if (own.is_first()) {
        weight_gradients.set(channel, sums.second * rstd);
        bias_gradients.set(channel, sums.first);
    }

    auto formula = input_gradient::from(sums, x.images * x.plane, mean, rstd, weight);
    for (int step = own.steps() - 1; step >= 0; step--) {
        own.store(dx, own.locate(step), [&](int pack, int part) {
            float gradient = share.dy.packs[pack][part];
            if (training)
                gradient = formula.unscaled(share.x.packs[pack][part], gradient);
            return gradient * formula.scale;
        });
        if (step > 1) {
            auto places = own.locate(step - 1);
            share = {own.load(x, places), own.load(dy, places)};
        } else if (step == 1) {
            share = kept_step<shared_channel>::take();
        }
    }
}
