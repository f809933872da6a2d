/* The gradient of a norm's input. A team holds its row in registers, and so reads it only once. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../../team.cuh"
#include "../sum/shares.cuh"

/* The sums of the weighted gradient, alone and times the normalized input. */
struct row_sums {
    float plain, correlated;

    static __device__ __forceinline__ row_sums none()
    {
        return {0, 0};
    }

    __device__ __forceinline__ row_sums across(int lanes) const
    {
        return {reduce_warp<reduce_sum>(plain, lanes), reduce_warp<reduce_sum>(correlated, lanes)};
    }
};

/* A thread holds PACKS packs of WIDTH elements. The weight may be null. */
template <typename T, bool RMS, int WIDTH, int PACKS, typename threads>
__global__ void __launch_bounds__(threads::BLOCK)
    input_gradient(T *out, const T *gradient, const T *input, const float *means,
                   const float *rstds, const T *weight, int rows, int columns)
{
    threads::assemble();
    const long long row = threads::row(), start = row * columns;
    const int length = row < rows ? columns : 0;
    auto column = [](int i) { return (i * threads::SIZE + threads::rank()) * WIDTH; };

    loaded<T, WIDTH> gradients[PACKS] = {}, inputs[PACKS] = {};
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
        if (column(i) < length) {
            gradients[i] = loaded<T, WIDTH>::from(gradient + start + column(i));
            inputs[i] = loaded<T, WIDTH>::from(input + start + column(i));
        }
    }
    const float mean = RMS || row >= rows ? 0 : means[row], rstd = row >= rows ? 0 : rstds[row];

    sums<WIDTH> weighted[PACKS], normalized[PACKS];
    row_sums own = row_sums::none();
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
        const bool has_pack = column(i) < length;
        sums<WIDTH> weights = weight && has_pack
                                  ? loaded<T, WIDTH>::from(weight + column(i)).unpack()
                                  : pack_filled<WIDTH>(1.0f);
        weighted[i] = gradients[i].unpack();
        normalized[i] = inputs[i].unpack();
        row_sums of_pack = row_sums::none();
#pragma unroll
        for (int j = 0; j < WIDTH; j++) {
            weighted[i].values[j] *= weights.values[j];
            normalized[i].values[j] = (normalized[i].values[j] - mean) * rstd;
            of_pack.plain += weighted[i].values[j];
            of_pack.correlated += weighted[i].values[j] * normalized[i].values[j];
        }
        if (has_pack)
            own = {RMS ? 0 : own.plain + of_pack.plain, own.correlated + of_pack.correlated};
    }

    const row_sums total = threads::combine(own);
    const float offset = RMS ? 0 : total.plain / columns, slope = total.correlated / columns;
#pragma unroll
    for (int i = 0; i < PACKS; i++) {
        sums<WIDTH> result;
#pragma unroll
        for (int j = 0; j < WIDTH; j++)
            result.values[j] =
                (weighted[i].values[j] - fmaf(normalized[i].values[j], slope, offset)) * rstd;
        if (column(i) < length)
            store_rounded(out + start + column(i), result);
    }
}
