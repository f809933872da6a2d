/* The shipped layer norm in several layouts, and stand-ins for ATen's. A stand-in has ATen's
 * signature and rounds in ATen's order, but one thread does the work of a whole block. */
#include "kernels/pytorch/layer_norm/norm.cu"

/* The type, the lanes, the rows of a block, the packs, and whether the row is streamed. */
#define EACH_LAYOUT(X)                                                                             \
    X(nv_bfloat16, 4, 32, 4, false)                                                                \
    X(half, 16, 8, 1, false)                                                                       \
    X(float, 2, 64, 16, false)                                                                     \
    X(float, 64, 1, 3, false)                                                                      \
    X(float, 4, 32, 2, true)

#define INSTANTIATE(T, LANES, ROWS, PACKS, STREAMED)                                               \
    template __global__ void norm_rows<row<T, LANES, ROWS, 1, PACKS, STREAMED, STREAMED>, false>(  \
        T *, const T *, const T *, const T *, float *, float *, float, int, int);
EACH_LAYOUT(INSTANTIATE)

/* The state of Welford's method. ATen's kernel for whole vectors multiplies by reciprocals. */
template <bool VECTORS> struct welford {
    float count, mean, squares;

    __device__ void add(float value)
    {
        float step = value - mean;
        count++;
        mean = VECTORS ? fmaf(step, 1 / count, mean) : mean + step / count;
        squares = fmaf(step, value - mean, squares);
    }

    __device__ void join(welford other)
    {
        if (other.count == 0)
            return;
        float all = count + other.count, step = other.mean - mean;
        float share = VECTORS ? other.count * (1 / all) : other.count / all;
        mean =
            VECTORS ? fmaf(share, other.mean, count * (1 / all) * mean) : fmaf(step, share, mean);
        squares = fmaf(step * step * count, share, squares + other.squares);
        count = all;
    }
};

template <bool VECTORS, typename T>
__device__ void measure_as_aten(const T *in, long n, float eps, float *means, float *rstds)
{
    constexpr int THREADS = VECTORS ? 128 : 512, WIDTH = VECTORS ? 4 : 1;
    welford<VECTORS> threads[THREADS] = {};
    for (long column = 0; column < n; column++)
        threads[column / WIDTH % THREADS].add((float)in[blockIdx.x * n + column]);
    for (int warp = 0; warp < THREADS; warp += WARP_LANES)
        for (int distance = WARP_LANES / 2; distance > 0; distance /= 2)
            for (int lane = warp; lane < warp + distance; lane++)
                threads[lane].join(threads[lane + distance]);
    for (int distance = THREADS / 2; distance >= WARP_LANES; distance /= 2)
        for (int warp = 0; warp < distance; warp += WARP_LANES)
            threads[warp].join(threads[warp + distance]);
    means[blockIdx.x] = threads->mean;
    rstds[blockIdx.x] = rsqrtf(threads->squares / n + eps);
}

template <typename T>
__device__ void apply_as_aten(T *out, const T *in, long n, const float *means, const float *rstds,
                              const T *weight, const T *bias)
{
    for (long column = 0; column < n; column++) {
        long at = blockIdx.x * n + column;
        float normal = ((float)in[at] - means[blockIdx.x]) * rstds[blockIdx.x];
        out[at] = (T)fmaf(normal, (float)weight[column], (float)bias[column]);
    }
}

/* As in PyTorch 2.5. */
template <typename T, typename TOTAL>
__global__ void vectorized_layer_norm_kernel(int n, float eps, const T *in, const T *weight,
                                             const T *bias, float *means, float *rstds, T *out)
{
    measure_as_aten<true>(in, n, eps, means, rstds);
    apply_as_aten(out, in, n, means, rstds, weight, bias);
}

/* These two are as in PyTorch 2.16. */
template <typename T, typename TOTAL, bool RMS>
__global__ void RowwiseMomentsCUDAKernel(long, long n, float eps, const T *in, float *means,
                                         float *rstds)
{
    measure_as_aten<false>(in, n, eps, means, rstds);
}

template <typename T, typename TOTAL, bool RMS>
__global__ void LayerNormForwardCUDAKernel(long, long n, const T *in, const float *means,
                                           const float *rstds, const T *weight, const T *bias,
                                           T *out)
{
    apply_as_aten(out, in, n, means, rstds, weight, bias);
}

#define INSTANTIATE_ATEN(T)                                                                        \
    template __global__ void vectorized_layer_norm_kernel<T, float>(                               \
        int, float, const T *, const T *, const T *, float *, float *, T *);                       \
    template __global__ void RowwiseMomentsCUDAKernel<T, float, false>(                            \
        long, long, float, const T *, float *, float *);                                           \
    template __global__ void LayerNormForwardCUDAKernel<T, float, false>(                          \
        long, long, const T *, const float *, const float *, const T *, const T *, T *);
INSTANTIATE_ATEN(float)
INSTANTIATE_ATEN(half)
INSTANTIATE_ATEN(nv_bfloat16)
