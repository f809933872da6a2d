/* Stand-ins with the names and parameters of ATen's kernels for batch norm, group norm, pooling and
 * upsampling. Each block is one thread, and sums are in double. The kernel `plainly` does the same
 * under a name that no rule has. */
#include "tests/preload/bfloat16.cuh"

template <typename operation> __device__ void run(const operation &whole)
{
#ifdef KTUNE_SIM
    sim_spend(1000000);
#endif
    for (long item = blockIdx.x; item < whole.items(); item += gridDim.x)
        whole.compute(item);
}

template <typename operation> __global__ void plainly(operation whole)
{
    run(whole);
}

template <typename T> struct tensor {
    T *data;
    int sizes[3], strides[3];

    __device__ int in_channel() const
    {
        return sizes[0] * sizes[2];
    }

    __device__ T &at(long channel, int i) const
    {
        return data[i / sizes[2] * strides[0] + channel * strides[1] + i % sizes[2] * strides[2]];
    }
};

template <typename T> struct vector {
    T *data;
    int size, stride;

    __device__ float get(long i, float absent = 0) const
    {
        return size ? (float)data[i * stride] : absent;
    }

    __device__ void set(long i, float value) const
    {
        if (size)
            data[i * stride] = value;
    }
};

template <typename T> struct statistics {
    tensor<T> x;
    float eps;
    bool inverse;
    vector<float> means, spreads;
    vector<T> narrow_means, narrow_spreads;

    __device__ long items() const
    {
        return x.sizes[1];
    }

    __device__ void compute(long channel) const
    {
        double sum = 0, squares = 0;
        for (int i = 0; i < x.in_channel(); i++)
            sum += (float)x.at(channel, i);
        double mean = sum / x.in_channel();
        for (int i = 0; i < x.in_channel(); i++)
            squares += ((float)x.at(channel, i) - mean) * ((float)x.at(channel, i) - mean);
        double variance = squares / x.in_channel();
        /* ATen's running mean does not survive an infinity. */
        mean = isnan(variance) ? variance : mean;
        double spread = inverse ? 1 / sqrt(variance + eps) : variance;
        means.set(channel, mean);
        spreads.set(channel, spread);
        narrow_means.set(channel, mean);
        narrow_spreads.set(channel, spread);
    }
};

template <typename T> struct normalize {
    tensor<T> x, y;
    vector<float> means, rstds, weights, biases;

    __device__ long items() const
    {
        return x.sizes[1];
    }

    __device__ void compute(long channel) const
    {
        for (int i = 0; i < x.in_channel(); i++) {
            float weighted =
                ((float)x.at(channel, i) - means.get(channel)) * weights.get(channel, 1);
            y.at(channel, i) = fmaf(weighted, rstds.get(channel), biases.get(channel));
        }
    }
};

/* With no dx, and with a mean of 0 and an rstd of 1, these are group norm's sums too. */
template <typename T> struct backward {
    tensor<T> x, dy, dx;
    vector<float> dweights, dbiases, weights, running_means, running_variances, means, rstds;
    bool training;
    float eps;

    __device__ long items() const
    {
        return x.sizes[1];
    }

    __device__ void compute(long channel) const
    {
        double mean = (training ? means : running_means).get(channel);
        double rstd =
            training ? rstds.get(channel, 1) : 1 / sqrt(running_variances.get(channel) + eps);
        double plain = 0, weighted = 0;
        for (int i = 0; i < x.in_channel(); i++) {
            plain += (float)dy.at(channel, i);
            weighted += (float)dy.at(channel, i) * ((float)x.at(channel, i) - mean) * rstd;
        }
        dweights.set(channel, weighted);
        dbiases.set(channel, plain);
        for (int i = 0; dx.data && i < x.in_channel(); i++) {
            double gradient = (float)dy.at(channel, i);
            if (training)
                gradient -=
                    (plain + weighted * ((float)x.at(channel, i) - mean) * rstd) / x.in_channel();
            dx.at(channel, i) = float(gradient * rstd * weights.get(channel, 1));
        }
    }
};

/* Group norm's affine step has four operands, and its input's gradient six. */
template <int OPERANDS> struct elementwise {
    int dims;
    unsigned shape[25][3], strides[25][OPERANDS];
    float *data[OPERANDS];
    long lambda[2];

    __host__ __device__ long items() const
    {
        return shape[0][0] * shape[1][0] * (dims == 3 ? shape[2][0] : 1);
    }

    __device__ float &at(int operand, unsigned item) const
    {
        unsigned offset = 0;
        for (int i = 0; i < dims; item /= shape[i++][0])
            offset += item % shape[i][0] * strides[i][operand];
        return data[operand][offset / sizeof(float)];
    }

    __device__ void compute(long i) const
    {
        if constexpr (OPERANDS == 4)
            at(0, i) = fmaf(at(2, i), at(1, i), at(3, i));
        else
            at(0, i) = fmaf(at(3, i), at(1, i), at(4, i) * at(2, i)) + at(5, i);
    }
};

struct axis {
    int size, pooled, kernel, stride, pad, dilation;

    /* A tap's coordinate, or -1 in the padding. */
    __device__ int tap(int window, int number) const
    {
        int coordinate = window * stride - pad + number * dilation;
        return coordinate >= 0 && coordinate < size ? coordinate : -1;
    }
};

template <typename T> struct pooling {
    int planes;
    axis y, x;
    T *large, *small;
    long *indices;
    bool is_backward;

    __device__ long items() const
    {
        return (long)planes * (is_backward ? y.size * x.size : y.pooled * x.pooled);
    }

    __device__ void compute(long item) const
    {
        is_backward ? gather(item) : choose(item);
    }

    __device__ void choose(long item) const
    {
        const T *plane = large + item / (y.pooled * x.pooled) * y.size * x.size;
        int best = -1;
        for (int tap = 0; tap < y.kernel * x.kernel; tap++) {
            int row = y.tap(item / x.pooled % y.pooled, tap / x.kernel);
            int column = x.tap(item % x.pooled, tap % x.kernel), index = row * x.size + column;
            if (row >= 0 && column >= 0 &&
                (best < 0 || (float)plane[index] > (float)plane[best] ||
                 isnan((float)plane[index])))
                best = index;
        }
        small[item] = plane[best];
        indices[item] = best;
    }

    __device__ void gather(long item) const
    {
        int index = item % (y.size * x.size), row = index / x.size, column = index % x.size;
        long first = item / (y.size * x.size) * y.pooled * x.pooled;
        float sum = 0;
        for (int i = first_window(y, row); i < y.pooled && i * y.stride - y.pad <= row; i++)
            for (int j = first_window(x, column); j < x.pooled && j * x.stride - x.pad <= column;
                 j++)
                if (indices[first + i * x.pooled + j] == index)
                    sum += (float)small[first + i * x.pooled + j];
        large[item] = sum;
    }

    static __device__ int first_window(axis along, int coordinate)
    {
        int past_first = coordinate + along.pad - (along.kernel - 1) * along.dilation;
        return (max(past_first, 0) + along.stride - 1) / along.stride;
    }
};

template <typename T> struct upsampling {
    size_t planes, height, width, factor;
    T *large, *small;
    bool is_backward;

    __device__ long items() const
    {
        return planes * height * width;
    }

    __device__ void compute(long item) const
    {
        float sum = 0;
        for (size_t i = 0; i < factor * factor; i++) {
            size_t row = item / width * factor + i / factor,
                   column = item % width * factor + i % factor;
            T &element = large[row * width * factor + column];
            if (is_backward)
                sum += (float)element;
            else
                element = small[item];
        }
        if (is_backward)
            small[item] = sum;
    }
};

template <typename T> __host__ __device__ tensor<T> rows_of(const T *data, int rows, int columns)
{
    return {const_cast<T *>(data), {1, rows, columns}, {0, columns, 1}};
}

namespace at::native
{
struct Var;

__device__ void nearest_neighbor_compute_source_index()
{
}

__device__ void nearest_neighbor_bw_compute_source_index()
{
}

template <typename, typename T, typename, typename, typename>
__global__ void batch_norm_collect_statistics_kernel(tensor<T> x, float eps, float,
                                                     vector<float> means, vector<float> variances)
{
    run(statistics<T>{x, eps, false, means, variances});
}

template <typename T, typename, typename, bool, typename>
__global__ void batch_norm_transform_input_kernel(tensor<T> x, tensor<T> y, vector<float> means,
                                                  vector<float> rstds, vector<float> weights,
                                                  vector<float> biases, float)
{
    run(normalize<T>{x, y, means, rstds, weights, biases});
}

template <typename T, typename, typename, typename>
__global__ void batch_norm_backward_kernel(tensor<T> x, tensor<T> dy, tensor<T> dx,
                                           vector<float> dweights, vector<float> dbiases,
                                           vector<float> weights, vector<float> running_means,
                                           vector<float> running_variances, vector<float> means,
                                           vector<float> rstds, bool training, float eps)
{
    run(backward<T>{x, dy, dx, dweights, dbiases, weights, running_means, running_variances, means,
                    rstds, training, eps});
}

/* As of PyTorch 2.13. */
template <typename T, typename>
__global__ void RowwiseMomentsCUDAKernel(long n, T eps, const T *x, T *means, T *rstds,
                                         float *float_means, float *float_rstds)
{
    int rows = gridDim.x;
    run(statistics<T>{rows_of(x, rows, n),
                      eps,
                      true,
                      {float_means, rows, 1},
                      {float_rstds, rows, 1},
                      {means, rows, 1},
                      {rstds, rows, 1}});
}

template <typename T>
__global__ void ComputeInternalGradientsCUDAKernel(long n, const T *dy, const T *x, float *weighted,
                                                   float *plain)
{
    int rows = gridDim.x;
    backward<T> sums = {
        rows_of(x, rows, n), rows_of(dy, rows, n), {}, {weighted, rows, 1}, {plain, rows, 1}};
    sums.training = true;
    run(sums);
}

template <typename T, typename>
__global__ void
max_pool_forward_nchw(int count, const T *x, long, long height, long width, int pooled_height,
                      int pooled_width, int kernel_y, int kernel_x, int stride_y, int stride_x,
                      int pad_y, int pad_x, int dilation_y, int dilation_x, T *y, long *indices)
{
    axis down = {(int)height, pooled_height, kernel_y, stride_y, pad_y, dilation_y};
    axis across = {(int)width, pooled_width, kernel_x, stride_x, pad_x, dilation_x};
    int planes = count / pooled_height / pooled_width;
    run(pooling<T>{planes, down, across, const_cast<T *>(x), y, indices, false});
}

template <typename T, typename, typename>
__global__ void max_pool_backward_nchw(const T *dy, const long *indices, int images, int channels,
                                       int height, int width, int pooled_height, int pooled_width,
                                       int kernel_y, int kernel_x, int stride_y, int stride_x,
                                       int pad_y, int pad_x, int dilation_y, int dilation_x, T *dx)
{
    axis down = {height, pooled_height, kernel_y, stride_y, pad_y, dilation_y};
    axis across = {width, pooled_width, kernel_x, stride_x, pad_x, dilation_x};
    run(pooling<T>{images * channels, down, across, dx, const_cast<T *>(dy),
                   const_cast<long *>(indices), true});
}

template <typename T, void (*)()>
__global__ void upsample_nearest2d_out_frame(const T *small, T *large, size_t planes, size_t height,
                                             size_t width, size_t large_height, size_t, float,
                                             float)
{
    run(upsampling<T>{planes, height, width, large_height / height, large, const_cast<T *>(small),
                      false});
}

template <typename T, typename, void (*)()>
__global__ void upsample_nearest2d_backward_out_frame(const T *large, size_t images,
                                                      size_t channels, size_t large_height, size_t,
                                                      size_t height, size_t width, T *small, float,
                                                      float)
{
    run(upsampling<T>{images * channels, height, width, large_height / height,
                      const_cast<T *>(large), small, true});
}
} // namespace at::native

/* These two have lambdas in their names, so they take ATen's symbols as they are. */
#define GROUP_NORM_AFFINE                                                                          \
    _ZN2at6native18elementwise_kernelILi128ELi2EZNS0_22gpu_kernel_impl_nocastIZNS0_12_GLOBAL__N_127GroupNormKernelImplInternalIfEEvRKNS_6TensorES7_S7_llllT_RS5_S9_S9_EUlfffE0_EEvRNS_18TensorIteratorBaseERKS8_EUliE_EEviT1_
#define GROUP_NORM_INPUT_GRADIENT                                                                  \
    _ZN2at6native18elementwise_kernelILi128ELi2EZNS0_22gpu_kernel_impl_nocastIZNS0_12_GLOBAL__N_135GroupNormBackwardKernelImplInternalIfEEvRKNS_6TensorES7_S7_S7_S7_llllRS5_S8_S8_EUlfffffE_EEvRNS_18TensorIteratorBaseERKT_EUliE_EEviT1_

extern "C" __global__ void GROUP_NORM_AFFINE(int, elementwise<4> whole)
{
    run(whole);
}

extern "C" __global__ void GROUP_NORM_INPUT_GRADIENT(int, elementwise<6> whole)
{
    run(whole);
}

using namespace at::native;

template <typename T> struct aten {
    static constexpr auto batch_statistics =
        batch_norm_collect_statistics_kernel<Var, T, T, float, int>;
    static constexpr auto batch_apply =
        batch_norm_transform_input_kernel<T, float, float, true, int>;
    static constexpr auto batch_backward = batch_norm_backward_kernel<T, float, float, int>;
    static constexpr auto group_statistics = RowwiseMomentsCUDAKernel<T, float>;
    static constexpr auto group_sums = ComputeInternalGradientsCUDAKernel<T>;
    static constexpr auto pool_forward = max_pool_forward_nchw<T, int>;
    static constexpr auto pool_backward = max_pool_backward_nchw<T, float, int>;
    static constexpr auto upsample_forward =
        upsample_nearest2d_out_frame<T, nearest_neighbor_compute_source_index>;
    static constexpr auto upsample_backward =
        upsample_nearest2d_backward_out_frame<T, float, nearest_neighbor_bw_compute_source_index>;
};

/* The twin has only the kernels that this file names. */
#ifdef KTUNE_SIM
template <typename T> struct instances : aten<T> {
    static inline void *plain[] = {(void *)plainly<statistics<T>>, (void *)plainly<normalize<T>>,
                                   (void *)plainly<backward<T>>,   (void *)plainly<pooling<T>>,
                                   (void *)plainly<upsampling<T>>, (void *)plainly<elementwise<4>>,
                                   (void *)plainly<elementwise<6>>};
};

template struct aten<float>;
template struct aten<c10::BFloat16>;
template struct instances<float>;
template struct instances<c10::BFloat16>;
#endif
