/* Replacements for ATen's kernels that copy several inputs into their parts of one output. */
#include "../elementwise/in_order.cuh"

/* In elements, with the outermost dimension first. */
struct shape {
    unsigned sizes[4];
    unsigned strides[4];
};

/* Offsets and lengths count positions in the dimension along which the inputs are joined. */
template <int ROOM, int SHAPES> struct cat_inputs {
    const char *data[ROOM];
    unsigned offsets[ROOM];
    unsigned lengths[ROOM];
    unsigned counts[ROOM];
    bool is_contiguous[ROOM];
    shape shapes[SHAPES];
};

/* The inputs take turns, since their rows often share pages of memory. */
template <int INPUTS> __device__ __forceinline__ unsigned own_input()
{
    return blockIdx.x % INPUTS;
}

template <int SIZE, int INPUTS, typename Layout, typename Inputs>
__device__ __forceinline__ void copy_input(const Layout &layout, char *out, const Inputs &inputs,
                                           unsigned dim_stride)
{
    constexpr int TYPE = SIZE == 4 ? F32 : F16;
    using Op = operation<copy, TYPE, TYPE, TYPE, TYPE>;
    unsigned input = own_input<INPUTS>(), block = block_from_end() / INPUTS;
    if (block * block_elements<Op> < inputs.counts[input])
        do_block<Op>(layout, {}, out + inputs.offsets[input] * dim_stride * SIZE, nullptr,
                     inputs.data[input], block, inputs.counts[input]);
}

template <int SIZE, int INPUTS, int DIMS>
__global__ void __launch_bounds__(THREADS)
    cat_strided(char *out, const __grid_constant__ cat_inputs<64, 64> inputs, shape whole, int dim,
                unsigned dim_stride)
{
    unsigned input = own_input<INPUTS>();
    own_layout<2, DIMS> layout = {DIMS};
#pragma unroll
    for (int inner = 0, outer = DIMS - 1; inner < DIMS; inner++, outer--) {
        layout.dimensions[inner].size = outer == dim ? inputs.lengths[input] : whole.sizes[outer];
        layout.strides[inner][0] = whole.strides[outer] * SIZE;
        layout.strides[inner][1] = inputs.shapes[input].strides[outer] * SIZE;
    }
    copy_input<SIZE, INPUTS>(layout, out, inputs, dim_stride);
}

/* Contiguous tensors are matrices, whose rows hold all dimensions from `dim` inwards. */
template <int SIZE, int INPUTS>
__global__ void __launch_bounds__(THREADS)
    cat_contiguous(char *out, const __grid_constant__ cat_inputs<128, 1> inputs,
                   const __grid_constant__ shape whole, int dim, unsigned dim_stride)
{
    unsigned input = own_input<INPUTS>();
    unsigned width = inputs.lengths[input] * dim_stride;
    own_layout<2, 2> layout = {
        2,
        {{width}, {inputs.counts[input] / width}},
        {{SIZE, SIZE}, {whole.sizes[dim] * dim_stride * SIZE, width * SIZE}}};
    copy_input<SIZE, INPUTS>(layout, out, inputs, dim_stride);
}
