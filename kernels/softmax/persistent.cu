/* Softmax and log-softmax of rows, for any way to hold them that row.cuh offers. */
#include "../row.cuh"

/* The quick exponential's error vanishes in the rounding to a 16-bit format. */
template <typename T> __device__ __forceinline__ float exponential(float power)
{
    return sizeof(T) < sizeof(float) ? __expf(power) : expf(power);
}

/* The sum of exp(x - largest) over some elements. */
struct exponentials {
    float largest;
    float sum;

    template <typename held> static __device__ __forceinline__ exponentials of(held &elements)
    {
        /* The least finite number, so that elements which are all minus infinity add up to zero. */
        exponentials own = {-3.40282347e38f, 0};
        elements.each([&](auto part, int) {
            for (float value : part.values)
                own.largest = fmaxf(own.largest, value);
        });
        elements.each([&](auto part, int) {
            float sum = exponential<typename held::element>(part.values[0] - own.largest);
#pragma unroll
            for (int i = 1; i < part.count; i++)
                sum += exponential<typename held::element>(part.values[i] - own.largest);
            own.sum += sum;
        });
        return own;
    }

    __device__ __forceinline__ float sum_below(float top) const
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
template <typename held, bool LOGARITHM>
__global__ void __launch_bounds__(held::threads::BLOCK, held::resident_blocks(24))
    softmax_rows(typename held::element *out, const typename held::element *in, int rows,
                 int columns)
{
    held elements(in, out, rows, columns);
    exponentials total = elements.template summarize<exponentials>();
    float norm = LOGARITHM ? logf(total.sum) : 1 / total.sum;
    elements.write(out, [&](auto &part, int) {
        for (float &value : part.values)
            value = LOGARITHM ? value - total.largest - norm
                              : exponential<typename held::element>(value - total.largest) * norm;
    });
}
