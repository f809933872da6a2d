/* Layer norm and RMS norm of rows: in one kernel, and in the two that ATen uses for odd rows. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "staging.cuh"

/* In pairs, which rounds less than one after another. */
template <int COUNT> __device__ __forceinline__ float pairwise_sum(const float *values)
{
    if constexpr (COUNT == 1)
        return *values;
    else
        return pairwise_sum<COUNT / 2>(values) + pairwise_sum<COUNT / 2>(values + COUNT / 2);
}

/* The mean comes from the total. That is a double, since ATen's mean of a short 16-bit row is often
 * exact. The variance comes from the sums of the deviations from a centre, and of their squares.
 * The centre is only near the mean, and the first sum says by how much it is off, so a large mean
 * costs no precision. */
struct deviations {
    double total;
    float count;
    float centre;
    float sum;
    float squares;

    static __device__ __forceinline__ deviations none()
    {
        return {};
    }

    /* With no deviations yet. */
    static __device__ __forceinline__ deviations centred(double total, float count)
    {
        return {total, count, __fdividef((float)total, fmaxf(count, 1)), 0, 0};
    }

    template <typename held> static __device__ __forceinline__ deviations of(held &elements)
    {
        double total = 0;
        float count = 0;
        elements.each([&](auto part, spot) {
            count += part.count;
            total += pairwise_sum<part.count>(part.values);
        });
        deviations own = centred(total, count);
        elements.each([&](auto part, spot) {
            float squares = 0;
            for (float value : part.values) {
                own.sum += value - own.centre;
                squares += (value - own.centre) * (value - own.centre);
            }
            own.squares += squares;
        });
        return own;
    }

    /* Adds the deviations of some of the elements, moved to this centre. */
    __device__ __forceinline__ void include(deviations part)
    {
        float shift = part.centre - centre;
        float shifted_sum = part.sum + part.count * shift;
        sum += shifted_sum;
        squares += part.squares + shift * (part.sum + shifted_sum);
    }

    __device__ __forceinline__ deviations merge(deviations other) const
    {
        deviations both = centred(total + other.total, count + other.count);
        both.include(*this);
        both.include(other);
        return both;
    }

    __device__ __forceinline__ deviations across(int lanes) const
    {
        deviations all =
            centred(reduce_warp<reduce_sum>(total, lanes), reduce_warp<reduce_sum>(count, lanes));
        all.include(*this);
        all.sum = reduce_warp<reduce_sum>(all.sum, lanes);
        all.squares = reduce_warp<reduce_sum>(all.squares, lanes);
        return all;
    }

    /* Correcting the centre spares a division of doubles. */
    __device__ __forceinline__ float mean(int columns) const
    {
        return centre + (float)(total - (double)centre * columns) / columns;
    }

    /* Rounding may leave a constant row's just below zero. NaN stays. */
    __device__ __forceinline__ float variance(int columns) const
    {
        float spread = squares - sum * (sum / columns);
        return (spread < 0 ? 0 : spread) / columns;
    }
};

/* RMS norm's: the squares of the deviations from zero. */
struct powers {
    float squares;

    static __device__ __forceinline__ powers none()
    {
        return {};
    }

    template <typename held> static __device__ __forceinline__ powers of(held &elements)
    {
        powers own = none();
        elements.each([&](auto part, spot) {
            float squares = 0;
            for (float value : part.values)
                squares += value * value;
            own.squares += squares;
        });
        return own;
    }

    __device__ __forceinline__ powers merge(powers other) const
    {
        return {squares + other.squares};
    }

    __device__ __forceinline__ powers across(int lanes) const
    {
        return {reduce_warp<reduce_sum>(squares, lanes)};
    }
};

struct statistics {
    float mean;
    float rstd;
};

/* Also stores them, for the backward pass. RMS norm has no means. */
template <bool RMS, typename held>
__device__ __forceinline__ statistics measure(held &elements, float *means, float *rstds, float eps,
                                              int rows, int columns)
{
    statistics found;
    if constexpr (RMS) {
        found = {0, rsqrtf(elements.template summarize<powers>().squares / columns + eps)};
    } else {
        deviations total = elements.template summarize<deviations>();
        found = {total.mean(columns), rsqrtf(total.variance(columns) + eps)};
    }
    long long index = held::threads::row();
    if (held::threads::rank() == 0 && index < rows) {
        if (!RMS)
            means[index] = found.mean;
        rstds[index] = found.rstd;
    }
    return found;
}

/* Weight and bias may be null. RMS norm has no bias. Where both are there, a STAGED kernel has
 * started their staging. */
template <bool RMS, bool STAGED, typename held, typename T>
__device__ __forceinline__ void normalize(held &elements, T *out, const T *weight, const T *bias,
                                          statistics found)
{
    auto write = [&](auto source, bool has_weight, bool has_bias) {
        using vectors = decltype(source);
        vectors::finish();
        elements.write(out, [&](auto &part, spot at) {
            constexpr int COUNT = sizeof part / sizeof(float);
            floats<COUNT> weights = {}, biases = {};
            if (has_weight)
                weights = vectors::template read<COUNT>(vectors::WEIGHT, weight, at);
            if (has_bias)
                biases = vectors::template read<COUNT>(vectors::BIAS, bias, at);
#pragma unroll
            for (int i = 0; i < COUNT; i++) {
                float value = (RMS ? part.values[i] : part.values[i] - found.mean) * found.rstd;
                value = has_weight ? value * weights.values[i] : value;
                part.values[i] = has_bias ? value + biases.values[i] : value;
            }
        });
    };
    /* The usual case has code of its own, without a test at every element. */
    if (weight && (RMS || bias))
        write(staging<held, STAGED>{}, true, !RMS);
    else
        write(staging<held, false>{}, weight, !RMS && bias);
}

template <typename held, bool RMS, typename T = typename held::element>
__global__ void __launch_bounds__(held::threads::BLOCK, held::resident_blocks(32))
    norm_rows(T *out, const T *in, const T *weight, const T *bias, float *means, float *rstds,
              float eps, int rows, int columns)
{
    held elements(in, out, rows, columns);
    if (weight && bias)
        staging<held, !RMS>::start(elements, weight, bias);
    statistics found = measure<RMS>(elements, means, rstds, eps, rows, columns);
    normalize<RMS, !RMS>(elements, out, weight, bias, found);
}

template <typename held, bool RMS, typename T = typename held::element>
__global__ void __launch_bounds__(held::threads::BLOCK, held::resident_blocks(16))
    norm_statistics(const T *in, float *means, float *rstds, float eps, int rows, int columns)
{
    held elements(in, in, rows, columns);
    measure<RMS>(elements, means, rstds, eps, rows, columns);
}

template <typename held, bool RMS, typename T = typename held::element>
__global__ void __launch_bounds__(held::threads::BLOCK, held::resident_blocks(32))
    norm_apply(T *out, const T *in, const T *weight, const T *bias, const float *means,
               const float *rstds, int rows, int columns)
{
    long long index = held::threads::row();
    if (index >= rows)
        return;
    held elements(in, out, rows, columns);
    elements.skip_summary();
    normalize<RMS, false>(elements, out, weight, bias, {RMS ? 0 : means[index], rstds[index]});
}
