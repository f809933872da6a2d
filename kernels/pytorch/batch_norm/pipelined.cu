/* Batch norm's backward pass in training, for contiguous planes of whole packs. A cluster holds a
 * channel in shared memory. It takes several in turn, and fetches the next as it stores the last.
 */
#include "../../async_copy.cuh"
#include "input_gradient.cuh"
#include "per_channel.cuh"

constexpr int LANES = 256;
constexpr int PACKS_IN_FLOAT_SUM = 4;

/* A thread's packs of any one channel. No thread reads another's. */
template <typename T, int CLUSTER, int PACKS> struct held_share {
    static constexpr int WIDTH = 16 / sizeof(T);
    using loaded = elements<T, WIDTH>;

    loaded *x, *dy;          /* In shared memory. Packs are LANES apart. */
    unsigned offsets[PACKS]; /* From the channel's first element. */
    int left;                /* The block's packs from this thread's first on. */

    __device__ __forceinline__ explicit held_share(const planes<const T> &shape)
    {
        extern __shared__ uint4 held[];
        divider packs_in_plane(shape.plane / WIDTH);
        int packs = shape.images * packs_in_plane.divisor, room = (packs + CLUSTER - 1) / CLUSTER;
        int first = blockIdx.x % CLUSTER * room;
        x = reinterpret_cast<loaded *>(held) + threadIdx.x;
        dy = x + room;
        left = min(room, packs - first) - (int)threadIdx.x;
#pragma unroll
        for (int pack = 0; pack < PACKS; pack++) {
            division where = packs_in_plane.divide(first + pack * LANES + threadIdx.x);
            offsets[pack] = where.quotient * shape.image_stride + where.remainder * WIDTH;
        }
    }

    __device__ __forceinline__ bool has(int pack) const
    {
        return pack * LANES < left;
    }

    __device__ __forceinline__ void fetch(int pack, const T *channel_x, const T *channel_dy) const
    {
        async_copy_start(x + pack * LANES, channel_x + offsets[pack]);
        async_copy_start(dy + pack * LANES, channel_dy + offsets[pack]);
    }

    /* Of dy, and of dy * (x - mean). */
    __device__ __forceinline__ two_sums sum(float mean) const
    {
        async_copy_wait();
        two_sums sums = two_sums::none();
#pragma unroll
        for (int start = 0; start < PACKS; start += PACKS_IN_FLOAT_SUM) {
            float plain[2] = {}, weighted[2] = {};
#pragma unroll
            for (int pack = start; pack < start + PACKS_IN_FLOAT_SUM; pack++) {
                if (!has(pack))
                    continue;
                loaded inputs = x[pack * LANES], gradients = dy[pack * LANES];
#pragma unroll
                for (int part = 0; part < WIDTH; part++) {
                    plain[part % 2] += gradients[part];
                    weighted[part % 2] += gradients[part] * (inputs[part] - mean);
                }
            }
            sums.first += plain[0] + plain[1];
            sums.second += weighted[0] + weighted[1];
        }
        return sums;
    }
};

/* dy and dx are laid out as x is. The grid has no more clusters than there are channels. */
template <typename T, typename P, int CLUSTER, int PACKS>
__global__ void __launch_bounds__(LANES, 32 / PACKS)
    batch_norm_backward_pipelined(planes<const T> x, const T *dy, T *dx,
                                  per_channel<P> weight_gradients, per_channel<P> bias_gradients,
                                  per_channel<const P> weights, per_channel<const float> means,
                                  per_channel<const float> rstds)
{
    /* A GPU without clusters refuses such a launch, but the kernel still compiles for it. */
    if constexpr (__CUDA_ARCH__ < 900)
        return;
    using threads = team<LANES, 1, CLUSTER>;
    using share = held_share<T, CLUSTER, PACKS>;
    const share own(x);
    /* From the last channel down, since the L2 cache is likeliest to have the tensors' ends. */
    const int clusters = gridDim.x / CLUSTER;
    int channel = x.channels - 1 - blockIdx.x / CLUSTER;
#pragma unroll
    for (int pack = 0; pack < PACKS; pack++)
        if (own.has(pack))
            own.fetch(pack, x.data + channel * x.plane, dy + channel * x.plane);

    for (; channel >= 0; channel -= clusters) {
        threads::assemble();
        float mean = means[channel], rstd = rstds[channel], weight = weights.value_or(channel, 1);
        two_sums sums = threads::combine(own.sum(mean));
        if (threads::rank() == 0) {
            weight_gradients.set(channel, sums.second * rstd);
            bias_gradients.set(channel, sums.first);
        }

        auto formula = input_gradient::from(sums, x.images * x.plane, mean, rstd, weight);
        int next = (channel - clusters) * x.plane;
#pragma unroll
        for (int number = 0; number < PACKS; number++) {
            if (!own.has(number))
                continue;
            auto inputs = own.x[number * LANES], gradients = own.dy[number * LANES];
            pack<T, share::WIDTH> results;
#pragma unroll
            for (int part = 0; part < share::WIDTH; part++)
                results.values[part] = T(formula(inputs[part], gradients[part]));
            if (next >= 0)
                own.fetch(number, x.data + next, dy + next);
            pack_store(dx + channel * x.plane + own.offsets[number], results);
        }
    }
}
