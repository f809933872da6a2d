/* Softmax and log-softmax of rows, for any way to hold them that row.cuh offers. */
#include "../row.cuh"

/* The quick exponential's error, and that of adding in floats, vanish in the rounding to a 16-bit
 * format. In a float they would show. */
template <typename T> struct precision {
    using total = float;

    static __device__ __forceinline__ float exponential(float power)
    {
        return __expf(power);
    }
};

template <> struct precision<float> {
    using total = double;

    static __device__ __forceinline__ float exponential(float power)
    {
        return expf(power);
    }
};

/* The sum of exp(x - largest) over some elements. */
template <typename T> struct exponentials {
    float largest;
    typename precision<T>::total sum;

    /* The least finite number, so that elements which are all minus infinity add up to zero. */
    static __device__ __forceinline__ exponentials none()
    {
        return {-3.40282347e38f, 0};
    }

    template <typename held> static __device__ __forceinline__ exponentials of(held &elements)
    {
        exponentials own = none();
        elements.each([&](auto part, spot) {
            for (float value : part.values)
                own.largest = fmaxf(own.largest, value);
        });
        elements.each([&](auto part, spot) {
            float sum = precision<T>::exponential(part.values[0] - own.largest);
#pragma unroll
            for (int i = 1; i < part.count; i++)
                sum += precision<T>::exponential(part.values[i] - own.largest);
            own.sum += sum;
        });
        return own;
    }

    __device__ __forceinline__ auto sum_below(float top) const
    {
        return sum * expf(largest - top);
    }

    __device__ __forceinline__ exponentials merge(exponentials other) const
    {
        float top = fmaxf(largest, other.largest);
        return {top, sum_below(top) + other.sum_below(top)};
    }

    __device__ __forceinline__ exponentials across(int lanes) const
    {
        float top = reduce_warp<reduce_max>(largest, lanes);
        return {top, reduce_warp<reduce_sum>(sum_below(top), lanes)};
    }
};

/* The output may be the input. */
template <typename held, bool LOGARITHM, typename T = typename held::element>
__global__ void __launch_bounds__(held::threads::BLOCK, held::resident_blocks(24))
    softmax_rows(T *out, const T *in, int rows, int columns)
{
    held elements(in, out, rows, columns);
    auto total = elements.template summarize<exponentials<T>>();
    float logarithm = logf((float)total.sum);
    /* With what the inverse lacks, a product is as good as a quotient. */
    float inverse = 1 / (float)total.sum;
    float remainder = (float)(1 - total.sum * inverse) * inverse;
    elements.write(out, [&](auto &part, spot) {
        for (float &value : part.values) {
            value -= total.largest;
            float power = precision<T>::exponential(value);
            value = LOGARITHM                   ? value - logarithm
                    : sizeof(T) < sizeof(float) ? power * inverse
                                                : fmaf(power, inverse, power * remainder);
        }
    });
}
