/* The gradient of softmax's or log-softmax's input. A team holds its row in registers. */
#include <cuda_bf16.h>
#include <cuda_fp16.h>

#include "../../row.cuh"

struct gradient_sum {
    float value;

    static __device__ __forceinline__ gradient_sum none()
    {
        return {0};
    }

    template <typename held> static __device__ __forceinline__ gradient_sum of(held &elements)
    {
        gradient_sum own = none();
        elements.each([&](auto part, spot) {
            float of_part = 0;
            for (float element : part.values)
                of_part += element;
            own.value += of_part;
        });
        return own;
    }

    __device__ __forceinline__ gradient_sum merge(gradient_sum other) const
    {
        return {value + other.value};
    }

    __device__ __forceinline__ gradient_sum across(int lanes) const
    {
        return {reduce_warp<reduce_sum>(value, lanes)};
    }
};

/* `output` is that of the forward pass. For softmax, ATen has already multiplied the gradient by
 * it. All three matrices start at a multiple of 16 bytes. */
template <typename held, typename result, bool LOGARITHM, typename T = typename held::element>
__global__ void __launch_bounds__(held::threads::BLOCK)
    softmax_gradient(result *out, const T *gradient, const T *output, int rows, int columns)
{
    const long long start = held::threads::row() * columns;
    held gradients(gradient, gradient, rows, columns);
    row_pack<T> outputs[held::PACKS_HELD + 1];
    gradients.each_spot([&](spot at) {
        outputs[at.pack].words = __ldcg((const uint4 *)(output + start + at.column));
    });
    const float total = gradients.template summarize<gradient_sum>().value;
    gradients.each([&](auto part, spot at) {
        decltype(part) forward;
        if constexpr (part.count == 1)
            forward = {(float)output[start + at.column]};
        else
            forward = outputs[at.pack].unpack();
        pack<result, part.count> elements;
#pragma unroll
        for (int i = 0; i < part.count; i++) {
            float probability = LOGARITHM ? expf(forward.values[i]) : forward.values[i];
            elements.values[i] = (result)fmaf(-probability, total, part.values[i]);
        }
        pack_store(out + start + at.column, elements);
    });
}
