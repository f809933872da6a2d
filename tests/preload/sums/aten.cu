/* Stand-ins with the names and parameters of ATen's kernels. They compute plainly, in double, and
 * only in their first thread. The kernel `plainly` does the same under a name that no rule has. */
#include "tests/preload/bfloat16.cuh"

struct divider {
    unsigned size, multiplier, shift;
};

template <int OPERANDS> struct offsets {
    int dimensions;
    divider dividers[25];
    unsigned strides[25][OPERANDS];

    __device__ size_t of(unsigned index, int operand) const
    {
        size_t offset = 0;
        for (int i = 0; i < dimensions; index /= dividers[i++].size)
            offset += index % dividers[i].size * strides[i][operand];
        return offset;
    }
};

template <typename T, typename Out, bool MEAN> struct reduction {
    float factor, identity;
    int accumulator_bytes, terms, outputs, steps[3], lanes_split_terms, config[8], outputs_in_load;
    offsets<1> summed;
    offsets<2> kept;
    const char *in;
    char *out, *second_out, *carried;
    float *staging;
    int *semaphores;
    long first_index;
    bool continues, is_final;
    int results;

    __device__ void run() const
    {
        for (int output = 0; output < outputs; output++) {
            Out &result = *(Out *)(out + kept.of(output, 0));
            const char *first = in + kept.of(output, 1);
            double total = continues ? (float)result : 0;
            for (int term = 0; term < terms; term++)
                total += (float)*(const T *)(first + summed.of(term, 0));
            result = (float)(MEAN && is_final ? total * factor : total);
        }
    }
};

/* Either `out` is set, or the gradients of the weight and the bias are wanted. */
template <typename T, bool RMS> struct norm_backward {
    long rows, columns, groups;
    const T *gradient, *input, *weight;
    const float *mean, *rstd;
    T *out, *weight_gradient, *bias_gradient;

    __device__ double normalized(long row, long column) const
    {
        return ((double)(float)input[row * columns + column] - (RMS ? 0 : mean[row])) * rstd[row];
    }

    __device__ double weighted(long row, long column) const
    {
        return (double)(float)gradient[row * columns + column] *
               (weight ? (float)weight[column] : 1);
    }

    __device__ void input_row(long row) const
    {
        double offset = 0, slope = 0;
        for (long column = 0; column < columns; column++) {
            offset += RMS ? 0 : weighted(row, column) / columns;
            slope += weighted(row, column) * normalized(row, column) / columns;
        }
        for (long column = 0; column < columns; column++)
            out[row * columns + column] = float(
                (weighted(row, column) - offset - normalized(row, column) * slope) * rstd[row]);
    }

    __device__ void parameter_column(long group, long column) const
    {
        double of_weight = 0, of_bias = 0;
        for (long first = 32 * group; first < rows; first += 32 * groups) {
            for (long row = first; row < first + 32 && row < rows; row++) {
                of_weight += weighted(row, column) * normalized(row, column);
                of_bias += weighted(row, column);
            }
        }
        if (weight_gradient)
            weight_gradient[group * columns + column] = (float)of_weight;
        if (bias_gradient && !RMS)
            bias_gradient[group * columns + column] = (float)of_bias;
    }

    __device__ void run() const
    {
        for (long row = 0; out && row < rows; row++)
            input_row(row);
        for (long at = 0; at < groups * columns; at++)
            parameter_column(at / columns, at % columns);
    }
};

template <typename T, typename Wide, bool LOG> struct softmax_backward {
    long rows, columns;
    const Wide *gradient, *output;
    T *out;

    __device__ void run() const
    {
        for (long start = 0; start < rows * columns; start += columns) {
            double total = 0;
            for (long at = start; at < start + columns; at++)
                total += (float)gradient[at];
            for (long at = start; at < start + columns; at++) {
                double forward = (float)output[at];
                out[at] = float((float)gradient[at] - (LOG ? exp(forward) : forward) * total);
            }
        }
    }
};

template <typename work> __device__ void run_alone(const work &all)
{
    if (blockIdx.x | blockIdx.y | threadIdx.x | threadIdx.y)
        return;
#ifdef KTUNE_SIM
    sim_spend(10000000);
#endif
    all.run();
}

template <typename work> __global__ void plainly(work all)
{
    run_alone(all);
}

namespace at::native
{
template <typename T, typename, typename Out> struct sum_functor {
    struct lambda;
};
template <typename, typename> struct func_wrapper_t;
template <typename, typename, typename, typename> struct MeanOps;
template <typename, typename, typename> struct LogSoftMaxBackwardEpilogue;

template <typename> constexpr bool IS_MEAN = false;
template <typename... Types> constexpr bool IS_MEAN<MeanOps<Types...>> = true;

template <typename T, typename Ops, typename Index, typename Out, int, int>
struct ReduceOp : reduction<T, Out, IS_MEAN<Ops>> {
};

template <typename T, typename Out>
using Sum = ReduceOp<T, func_wrapper_t<Out, typename sum_functor<T, float, Out>::lambda>, unsigned,
                     Out, 4, 4>;
template <typename T, typename Out>
using Mean = ReduceOp<T, MeanOps<T, float, float, Out>, unsigned, Out, 4, 4>;

template <int, int, typename R> __global__ void reduce_kernel(R all)
{
    run_alone(all);
}

template <typename T, typename, bool RMS>
__global__ void layer_norm_grad_input_kernel(const T *gradient, const T *input, const float *mean,
                                             const float *rstd, const T *weight, T *out, int n)
{
    run_alone(norm_backward<T, RMS>{gridDim.x, n, 0, gradient, input, weight, mean, rstd, out});
}

template <typename T, typename, unsigned, unsigned, unsigned, bool, bool, bool RMS>
__global__ void GammaBetaBackwardCUDAKernelTemplate(long rows, long n, const T *gradient,
                                                    const T *input, const float *mean,
                                                    const float *rstd, T *weight, T *bias)
{
    run_alone(norm_backward<T, RMS>{rows, n, gridDim.y, gradient, input, nullptr, mean, rstd,
                                    nullptr, weight, bias});
}

template <int, typename T, typename, typename Wide,
          template <typename, typename, typename> class Epilogue>
__global__ void cunn_SoftMaxBackward(T *out, const Wide *output, const Wide *gradient, long n)
{
    run_alone(softmax_backward<T, Wide, true>{gridDim.x, n, gradient, output, out});
}

template <typename Wide, typename T, typename, int, bool LOG, bool>
__global__ void softmax_warp_backward(T *out, const Wide *gradient, const Wide *output, int rows,
                                      int, int n, const bool *)
{
    run_alone(softmax_backward<T, Wide, LOG>{rows, n, gradient, output, out});
}
} // namespace at::native

/* Kernels of a twin must be instantiated here, and the application must name them all. */
template <typename T, bool RMS> struct norm_kernels {
    static constexpr auto input = at::native::layer_norm_grad_input_kernel<T, float, RMS>;
    template <bool GROUPED>
    static constexpr auto parameters =
        at::native::GammaBetaBackwardCUDAKernelTemplate<T, float, 32, GROUPED ? 1 : 32,
                                                        GROUPED ? 32 : 256, GROUPED, false, RMS>;
};

using bf16 = c10::BFloat16;
using namespace at::native;

void *instances[] = {
    (void *)reduce_kernel<512, 1, Sum<bf16, bf16>>,
    (void *)plainly<Sum<bf16, bf16>>,
    (void *)reduce_kernel<512, 1, Sum<float, float>>,
    (void *)plainly<Sum<float, float>>,
    (void *)reduce_kernel<512, 1, Mean<bf16, float>>,
    (void *)plainly<Mean<bf16, float>>,
    (void *)norm_kernels<float, false>::input,
    (void *)norm_kernels<float, false>::parameters<false>,
    (void *)plainly<norm_backward<float, false>>,
    (void *)norm_kernels<bf16, true>::input,
    (void *)norm_kernels<bf16, true>::parameters<false>,
    (void *)norm_kernels<bf16, true>::parameters<true>,
    (void *)plainly<norm_backward<bf16, true>>,
    (void *)norm_kernels<bf16, false>::parameters<true>,
    (void *)plainly<norm_backward<bf16, false>>,
    (void *)cunn_SoftMaxBackward<4, bf16, float, float, LogSoftMaxBackwardEpilogue>,
    (void *)plainly<softmax_backward<bf16, float, true>>,
    (void *)softmax_warp_backward<bf16, bf16, float, 7, false, false>,
    (void *)plainly<softmax_backward<bf16, bf16, false>>,
};
