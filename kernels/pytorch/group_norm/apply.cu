/* Group norm's elementwise steps, rounded at the same points as ATen's. */
#include "../channels/map_planes.cuh"

/* If AFFINE, the factors are a scale and a shift. Otherwise they are the mean and the inverse
 * standard deviation. Both are contiguous, with one value for each plane. */
template <typename map, typename F, bool AFFINE, typename T = typename map::element>
__global__ void __launch_bounds__(map::BLOCK)
    group_norm_apply(T *out, const T *in, const F *first, const F *second, unsigned count,
                     unsigned plane)
{
    auto factors_of = [&](unsigned, unsigned plane) {
        return make_float2((float)first[plane], (float)second[plane]);
    };
    auto result = [](float2 own, float x) {
        return AFFINE ? fmaf(own.x, x, own.y) : (x - own.x) * own.y;
    };
    map::apply({count, plane, 1}, factors_of, result, out, in);
}

/* There is a scale for each plane, and a slope and a shift for each group of planes. */
template <typename map, typename T = typename map::element>
__global__ void __launch_bounds__(map::BLOCK)
    group_norm_input_gradient(T *dx, const T *dy, const T *x, const float *scales,
                              const float *slopes, const float *shifts, unsigned count,
                              unsigned plane, unsigned planes_in_group)
{
    struct alignas(16) factors {
        float scale, slope, shift;
    };
    auto factors_of = [&](unsigned member, unsigned group) {
        return factors{scales[group * planes_in_group + member], slopes[group], shifts[group]};
    };
    auto result = [](factors own, float dy, float x) {
        return fmaf(own.scale, dy, __fmul_rn(own.slope, x)) + own.shift;
    };
    map::apply({count, plane, planes_in_group}, factors_of, result, dx, dy, x);
}
