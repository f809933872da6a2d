/* Batch norm's backward pass in training, for short contiguous planes. A run of as many channels as
 * a pack has elements is whole packs in each image, whatever the plane's length. A cluster holds a
 * run in shared memory. It takes several in turn, and fetches the next as it stores the last. */
#include "../../async_copy.cuh"
#include "input_gradient.cuh"
#include "per_channel.cuh"

constexpr int WARPS = 8;
constexpr int THREADS = WARPS * WARP_LANES;

/* Of dy and of dy * (x - mean), in a thread's first channel and in the one after it. */
struct pack_sums {
    int channel;
    float plain[2], weighted[2];
};

/* A thread has the same pack of a run in some of the images. No thread reads another's. A plane is
 * no shorter than a pack, so the pack lies in at most two channels. */
template <typename T, int CLUSTER> struct held_column {
    static constexpr int WIDTH = 16 / sizeof(T);
    using loaded = elements<T, WIDTH>;

    loaded *x, *dy; /* In shared memory. */
    int count, held_stride;
    unsigned start, stride; /* In the tensors, from the run's first element. */
    int channels[2];        /* Within the run. */
    int in_first;           /* The elements up to the end of the first channel's plane. */

    __device__ __forceinline__ held_column(const planes<const T> &shape, int thread)
    {
        extern __shared__ uint4 held[];
        int rows = THREADS / shape.plane, row = thread / shape.plane;
        int room = (shape.images + CLUSTER - 1) / CLUSTER, first = blockIdx.x % CLUSTER * room;
        int element = thread % shape.plane * WIDTH;
        x = reinterpret_cast<loaded *>(held) + thread;
        dy = x + room * shape.plane;
        count = row < rows ? (min(room, shape.images - first) - row + rows - 1) / rows : 0;
        held_stride = rows * shape.plane;
        start = unsigned(first + row) * shape.image_stride + element;
        stride = unsigned(rows) * shape.image_stride;
        channels[0] = element / shape.plane;
        channels[1] = min(channels[0] + 1, WIDTH - 1);
        in_first = shape.plane - element % shape.plane;
    }

    __device__ __forceinline__ unsigned offset(int number) const
    {
        return start + number * stride;
    }

    __device__ __forceinline__ void fetch(int number, const T *run_x, const T *run_dy) const
    {
        async_copy_start(x + number * held_stride, run_x + offset(number));
        async_copy_start(dy + number * held_stride, run_dy + offset(number));
    }

    __device__ __forceinline__ pack_sums sum(float first_mean, float second_mean) const
    {
        float plain[WIDTH] = {}, weighted[WIDTH] = {};
        async_copy_wait();
#pragma unroll 2
        for (int number = 0; number < count; number++) {
            loaded inputs = x[number * held_stride], gradients = dy[number * held_stride];
#pragma unroll
            for (int part = 0; part < WIDTH; part++) {
                float mean = part < in_first ? first_mean : second_mean;
                plain[part] += gradients[part];
                weighted[part] += gradients[part] * (inputs[part] - mean);
            }
        }
        pack_sums sums = {channels[0]};
#pragma unroll
        for (int part = 0; part < WIDTH; part++) {
            bool is_in_first = part < in_first;
            sums.plain[0] += is_in_first ? plain[part] : 0;
            sums.plain[1] += is_in_first ? 0 : plain[part];
            sums.weighted[0] += is_in_first ? weighted[part] : 0;
            sums.weighted[1] += is_in_first ? 0 : weighted[part];
        }
        return sums;
    }
};

/* One lane's share of the block's sums over a channel. */
__device__ __forceinline__ two_sums gather(const pack_sums (&of_threads)[THREADS], int channel)
{
    two_sums sums = two_sums::none();
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++) {
        const pack_sums &other = of_threads[warp * WARP_LANES + threadIdx.x];
        unsigned side = channel - other.channel;
        if (side < 2) {
            sums.first += other.plain[side];
            sums.second += other.weighted[side];
        }
    }
    return sums;
}

/* The block is WARP_LANES by WARPS, and each warp combines the sums of one channel. dy and dx are
 * laid out as x is. The channels are whole runs, and the grid has no more clusters than runs. */
template <typename T, typename P, int CLUSTER>
__global__ void __launch_bounds__(THREADS, 4)
    batch_norm_backward_short_planes(planes<const T> x, const T *dy, T *dx,
                                     per_channel<P> weight_gradients, per_channel<P> bias_gradients,
                                     per_channel<const P> weights, per_channel<const float> means,
                                     per_channel<const float> rstds)
{
    /* A GPU without clusters refuses such a launch, but the kernel still compiles for it. */
    if constexpr (__CUDA_ARCH__ < 900)
        return;
    using threads = team<WARP_LANES, WARPS, CLUSTER>;
    using column = held_column<T, CLUSTER>;
    constexpr int WIDTH = column::WIDTH;
    __shared__ pack_sums of_threads[THREADS];
    __shared__ input_gradient formulas[WARPS];
    const int thread = threadIdx.y * WARP_LANES + threadIdx.x;
    const column own(x, thread);
    /* From the last run down, since the L2 cache is likeliest to have the tensors' ends. */
    const int step = gridDim.x / CLUSTER * WIDTH;
    int first = x.channels - WIDTH - blockIdx.x / CLUSTER * WIDTH;
    for (int number = 0; number < own.count; number++)
        own.fetch(number, x.data + first * x.plane, dy + first * x.plane);

    for (; first >= 0; first -= step) {
        threads::assemble();
        int channel = first + threadIdx.y % WIDTH;
        float mean = means[channel], rstd = rstds[channel], weight = weights.value_or(channel, 1);
        of_threads[thread] =
            own.sum(means[first + own.channels[0]], means[first + own.channels[1]]);
        __syncthreads();
        two_sums sums = threads::combine(gather(of_threads, channel - first));
        if (threads::rank() == 0 && threadIdx.y < WIDTH) {
            weight_gradients.set(channel, sums.second * rstd);
            bias_gradients.set(channel, sums.first);
        }
        if (threadIdx.x == 0)
            formulas[threadIdx.y] =
                input_gradient::from(sums, x.images * x.plane, mean, rstd, weight);
        __syncthreads();

        input_gradient of_parts[WIDTH];
#pragma unroll
        for (int part = 0; part < WIDTH; part++)
            of_parts[part] = formulas[part < own.in_first ? own.channels[0] : own.channels[1]];
        int next = (first - step) * x.plane;
#pragma unroll 1
        for (int number = 0; number < own.count; number++) {
            auto inputs = own.x[number * own.held_stride];
            auto gradients = own.dy[number * own.held_stride];
            pack<T, WIDTH> results;
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                results.values[part] = T(of_parts[part](inputs[part], gradients[part]));
            if (next >= 0)
                own.fetch(number, x.data + next, dy + next);
            pack_store(dx + first * x.plane + own.offset(number), results);
        }
    }
}
