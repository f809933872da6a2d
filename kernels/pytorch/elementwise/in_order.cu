/* Replacements for ATen's elementwise kernels, with strides and without. */
#include "in_order.cuh"

template <typename Op, int DIMS>
__global__ void __launch_bounds__(THREADS)
    strided(const __grid_constant__ layout<Op::OPERANDS, DIMS> layout, typename Op::functor functor,
            char *out, const char *a, const char *b, unsigned n)
{
    do_block<Op>(layout, functor, out, a, b, block_from_end(), n);
}

template <typename Op>
__global__ void __launch_bounds__(THREADS)
    contiguous(typename Op::functor functor, char *out, const char *a, const char *b, unsigned n)
{
    own_layout<Op::OPERANDS, 1> line = {1, {{n}}, {{size_of<Op::OUT>, size_of<Op::A>}}};
    line.strides[0][Op::INPUTS] = size_of<Op::B>;
    do_block<Op>(line, functor, out, a, b, block_from_end(), n);
}
