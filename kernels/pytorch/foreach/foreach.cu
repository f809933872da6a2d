/* The `_foreach_` operations of the optimisers, with ATen's roundings. ATen gives each chunk of a
 * tensor to one block. Here the grid's y goes over the chunks, and its x over the parts of one. */
#include "../channels/elements.cuh"

constexpr int BLOCK = 256;
constexpr int CHUNK = 65536;

/* Laid out as ATen's two kinds of list, which have a scalar for all tensors or one for each. */
template <typename T, int OPERANDS, int TENSORS, int CHUNKS, typename number> struct tensor_list {
    T *data[OPERANDS][TENSORS];
    long long sizes[TENSORS];
    number tensors[CHUNKS];
    int chunks[CHUNKS];
    int unused;

    __device__ __forceinline__ float scalar_of(unsigned, float shared) const
    {
        return shared;
    }
};

template <typename T, int OPERANDS, int TENSORS, int CHUNKS, typename number> struct scalar_list {
    T *data[OPERANDS][TENSORS];
    long long sizes[TENSORS];
    float scalars[TENSORS];
    number tensors[CHUNKS];
    int chunks[CHUNKS];

    __device__ __forceinline__ float scalar_of(unsigned tensor, float) const
    {
        return scalars[tensor];
    }
};

enum formula {
    add_scalar,
    mul_scalar,
    div_scalars,
    add_list,
    div_list,
    square_root,
    lerp,
    addcmul,
    addcdiv
};

template <formula FORMULA> __device__ __forceinline__ float compute(const float *x, float scalar)
{
    switch (FORMULA) {
    case add_scalar:
        return __fadd_rn(x[0], scalar);
    case mul_scalar:
        return __fmul_rn(x[0], scalar);
    case div_scalars:
        return __fdiv_rn(x[0], scalar);
    case add_list:
        return __fmaf_rn(scalar, x[1], x[0]);
    case div_list:
        return __fdiv_rn(x[0], __fmul_rn(scalar, x[1]));
    case square_root:
        return __fsqrt_rn(x[0]);
    case lerp:
        return fabsf(scalar) < 0.5f ? __fmaf_rn(scalar, x[1] - x[0], x[0])
                                    : __fmaf_rn(-(x[1] - x[0]), 1 - scalar, x[1]);
    case addcmul:
        return __fmaf_rn(scalar, __fmul_rn(x[1], x[2]), x[0]);
    default:
        return __fmaf_rn(scalar, __fdiv_rn(x[1], x[2]), x[0]);
    }
}

/* Of `count` elements, the thread takes PACKS packs that are BLOCK packs apart. */
template <formula FORMULA, int WIDTH, int PACKS, typename T, int INPUTS>
__device__ __forceinline__ void apply(T *out, const T *const (&in)[INPUTS], float scalar, int first,
                                      int count)
{
    elements<T, WIDTH> loaded[PACKS][INPUTS] = {};
#pragma unroll
    for (int number = 0; number < PACKS; number++)
#pragma unroll
        for (int input = 0; input < INPUTS; input++)
            if (first + number * BLOCK * WIDTH < count)
                loaded[number][input] =
                    elements_at<WIDTH>(in[input] + first + number * BLOCK * WIDTH);
#pragma unroll
    for (int number = 0; number < PACKS && first + number * BLOCK * WIDTH < count; number++) {
        pack<T, WIDTH> results;
#pragma unroll
        for (int part = 0; part < WIDTH; part++) {
            float x[3] = {};
#pragma unroll
            for (int input = 0; input < INPUTS; input++)
                x[input] = loaded[number][input][part];
            results.values[part] = rounded<T>(compute<FORMULA>(x, scalar));
        }
        pack_store(out + first + number * BLOCK * WIDTH, results);
    }
}

/* The first INPUTS operands are read, and the operand OUTPUT is written. */
template <typename T, typename any_list, formula FORMULA, int INPUTS, int OUTPUT, int PACKS>
__global__ void __launch_bounds__(BLOCK) foreach_tensor(const any_list list, float shared_scalar)
{
    constexpr int WIDTH = 16 / sizeof(T), PART = BLOCK * PACKS * WIDTH;
    unsigned tensor = list.tensors[blockIdx.y];
    long long start = (long long)list.chunks[blockIdx.y] * CHUNK + blockIdx.x * PART;
    if (start >= list.sizes[tensor])
        return;
    int count = min(list.sizes[tensor] - start, (long long)PART);
    float scalar = list.scalar_of(tensor, shared_scalar);

    T *out = list.data[OUTPUT][tensor] + start;
    const T *in[INPUTS];
    size_t bits = (size_t)out | count * sizeof(T);
#pragma unroll
    for (int input = 0; input < INPUTS; input++) {
        in[input] = list.data[input][tensor] + start;
        bits |= (size_t)in[input];
    }
    if (bits % 16 == 0) {
        apply<FORMULA, WIDTH, PACKS>(out, in, scalar, threadIdx.x * WIDTH, count);
        return;
    }
#pragma unroll 1
    for (int first = threadIdx.x; first < count; first += 4 * BLOCK)
        apply<FORMULA, 1, 4>(out, in, scalar, first, count);
}
