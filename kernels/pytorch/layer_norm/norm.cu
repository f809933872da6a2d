/* Layer norm and RMS norm of rows: in one kernel, and in the two that ATen uses for odd rows. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "staging.cuh"

/* Sums of the deviations from a centre, and of their squares. The centre is only near the mean, and
 * the first sum says by how much it is off, so a large mean costs no precision. */
struct deviations {
    float count;
    float centre;
    float sum;
    float squares;

    static __device__ __forceinline__ deviations none()
    {
        return {};
    }

    template <typename held> static __device__ __forceinline__ deviations of(held &elements)
    {
        deviations own = none();
        float total = 0;
        elements.each([&](auto part, spot) {
            own.count += part.count;
            for (float value : part.values)
                total += value;
        });
        own.centre = average(total, own.count);
        elements.each([&](auto part, spot) {
            float squares = 0;
            for (float value : part.values) {
                own.sum += value - own.centre;
                squares += (value - own.centre) * (value - own.centre);
            }
            own.squares += squares;
        });
        /* Deviations from a centre that is small beside them are all rounded the same way. */
        if (total * own.centre < own.squares)
            own.sum = fmaf(-own.count, own.centre, total);
        return own;
    }

    static __device__ __forceinline__ float average(float total, float count)
    {
        return __fdividef(total, fmaxf(count, 1));
    }

    __device__ __forceinline__ deviations from(float other_centre) const
    {
        float shift = centre - other_centre;
        float shifted_sum = sum + count * shift;
        return {count, other_centre, shifted_sum, squares + shift * (sum + shifted_sum)};
    }

    __device__ __forceinline__ deviations merge(deviations other) const
    {
        float all = count + other.count;
        float middle = average(count * centre + other.count * other.centre, all);
        deviations left = from(middle), right = other.from(middle);
        return {all, middle, left.sum + right.sum, left.squares + right.squares};
    }

    __device__ __forceinline__ deviations across(int lanes) const
    {
        float all = reduce_warp<reduce_sum>(count, lanes);
        deviations own = from(average(reduce_warp<reduce_sum>(count * centre, lanes), all));
        return {all, own.centre, reduce_warp<reduce_sum>(own.sum, lanes),
                reduce_warp<reduce_sum>(own.squares, lanes)};
    }

    __device__ __forceinline__ float mean(int columns) const
    {
        return centre + sum / columns;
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
