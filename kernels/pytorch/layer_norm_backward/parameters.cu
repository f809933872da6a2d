/* The gradients of a norm's weight and bias, which are sums over the rows. Either may be null. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../sum/shares.cuh"

/* The weight's sums for WIDTH columns, and unless RMS the bias's after them. */
template <typename T, bool RMS, int WIDTH> struct gradients {
    static constexpr int COUNT = RMS ? WIDTH : 2 * WIDTH;
    static constexpr int DEPTH = WIDTH * sizeof(T) < 16 ? 8 : 4;

    struct term {
        loaded<T, WIDTH> gradient, input;
        float mean, rstd;
    };

    /* Over the rows row_of(first), row_of(first + step) and so on. */
    template <typename result, typename numbering>
    static __device__ __forceinline__ sums<COUNT>
    of_rows(const T *gradient, const T *input, const float *mean, const float *rstd,
            unsigned columns, unsigned first, unsigned step, unsigned count, numbering row_of)
    {
        auto load = [&](unsigned i) {
            unsigned row = row_of(i);
            size_t start = (size_t)row * columns;
            return term{loaded<T, WIDTH>::from(gradient + start),
                        loaded<T, WIDTH>::from(input + start), RMS ? 0 : mean[row], rstd[row]};
        };
        auto add = [](sums<COUNT> &own, term row) {
            sums<WIDTH> dy = row.gradient.unpack(), x = row.input.unpack();
#pragma unroll
            for (int i = 0; i < WIDTH; i++) {
                own.values[i] += dy.values[i] * (x.values[i] - row.mean) * row.rstd;
                if constexpr (!RMS)
                    own.values[WIDTH + i] += dy.values[i];
            }
        };
        return add_terms<result, COUNT, DEPTH>(first, step, count, load, add);
    }

    template <typename result>
    static __device__ __forceinline__ void store(result *weight, result *bias, size_t at,
                                                 sums<COUNT> own)
    {
        sums<WIDTH> halves[COUNT / WIDTH];
        memcpy(halves, &own, sizeof own);
        if (weight)
            store_rounded(weight + at, halves[0]);
        if constexpr (!RMS)
            if (bias)
                store_rounded(bias + at, halves[1]);
    }
};

/* Blocks that split the rows and are no cluster leave their sums in `partial`. */
template <typename T, bool RMS, int WIDTH, int CLUSTER>
__global__ void __launch_bounds__(SHARES_BLOCK, 3)
    parameter_gradients(T *weight, T *bias, const T *gradient, const T *input, const float *mean,
                        const float *rstd, unsigned rows, unsigned columns, float *partial)
{
    using of_slot = gradients<T, RMS, WIDTH>;
    const shares<false, CLUSTER> share;
    const unsigned column = share.slot * WIDTH;
    auto own = share.combine(of_slot::template of_rows<T>(
        gradient + column, input + column, mean, rstd, columns, share.first_term, share.term_step,
        column < columns ? rows : 0, [](unsigned row) { return row; }));
    if (column >= columns || !share.has_result())
        return;
    if (partial)
        ((decltype(own) *)partial)[blockIdx.y * (columns / WIDTH) + share.slot] = own;
    else
        of_slot::store(weight, bias, column, own);
}

template <typename T, bool RMS, int WIDTH>
__global__ void __launch_bounds__(SHARES_BLOCK)
    finish_parameter_gradients(T *weight, T *bias, const float *partial, unsigned blocks,
                               unsigned columns)
{
    using of_slot = gradients<T, RMS, WIDTH>;
    const shares<false, 1> share;
    const unsigned slots = columns / WIDTH;
    auto own =
        share.combine(share.add_partial<T>((const sums<of_slot::COUNT> *)partial + share.slot,
                                           slots, share.slot < slots ? blocks : 0));
    if (share.slot < slots && share.has_result())
        of_slot::store(weight, bias, share.slot * WIDTH, own);
}

/* For very many rows, ATen deals runs of 32 out to `groups` in turn, and wants each group's sums.
 */
template <typename T, typename result, bool RMS, int WIDTH>
__global__ void __launch_bounds__(SHARES_BLOCK, 3)
    grouped_parameter_gradients(result *weight, result *bias, const T *gradient, const T *input,
                                const float *mean, const float *rstd, unsigned rows,
                                unsigned columns, unsigned groups)
{
    constexpr unsigned RUN = 32;
    using of_slot = gradients<T, RMS, WIDTH>;
    const unsigned first = (blockIdx.x * blockDim.x + threadIdx.x) * WIDTH;
    const unsigned group = first / columns, column = first % columns, round = groups * RUN;
    if (group >= groups)
        return;
    const unsigned in_last_round = min(max(int(rows % round) - int(group * RUN), 0), int(RUN));
    auto own =
        of_slot::template of_rows<result>(gradient + column, input + column, mean, rstd, columns, 0,
                                          1, rows / round * RUN + in_last_round, [&](unsigned i) {
                                              return i / RUN * round + group * RUN + i % RUN;
                                          });
    of_slot::store(weight, bias, first, own);
}
