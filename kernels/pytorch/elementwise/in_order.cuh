/* Elementwise operations in the order of the output. Each operand moves in the widest accesses that
 * its strides and its address allow, so this is right for any of those. An input may be the output
 * itself, but must not otherwise overlap it. */
#ifndef KTUNE_KERNELS_PYTORCH_ELEMENTWISE_IN_ORDER_CUH
#define KTUNE_KERNELS_PYTORCH_ELEMENTWISE_IN_ORDER_CUH

#include "arithmetic.cuh"
#include "layout.cuh"

/* The rules' grids rely on these. More work for a block is slower on large tensors. */
constexpr int THREADS = 128, PACKS = 2;
template <typename Op> constexpr unsigned block_elements = (THREADS * PACKS) * Op::WIDTH;

/* One operand, as a thread sees it that works on COUNT packs of WIDTH elements. */
template <int TYPE, int WIDTH, int COUNT, typename Layout> struct operand {
    using packs = elements<TYPE, WIDTH>[COUNT];
    static constexpr unsigned SIZE = size_of<TYPE>;
    const Layout &layout;
    int number;
    const char *start;

    /* Then a pack may reach from one row into the next. */
    __device__ __forceinline__ bool is_dense() const
    {
        return reinterpret_cast<unsigned long long>(start) % (SIZE * WIDTH) == 0 &&
               layout.is_dense(number, SIZE);
    }

    /* Gives the packs' offsets. False if a pack cannot move in one access. */
    __device__ __forceinline__ bool locate(const unsigned (&indices)[COUNT],
                                           unsigned (&offsets)[COUNT]) const
    {
        bool dense = is_dense();
#pragma unroll
        for (int i = 0; i < COUNT; i++)
            offsets[i] = dense ? indices[i] * SIZE : indices[i];
        if (dense)
            return true;
        layout.locate(number, offsets);
        return WIDTH == 1 || layout.has_packs(number, start, 0, SIZE, WIDTH);
    }

    /* A row is no shorter than a pack, so the pack ends in its own row or in the next. */
    __device__ __forceinline__ void gather(unsigned index, elements<TYPE, WIDTH> &loaded) const
    {
        unsigned ends[2] = {index, index + WIDTH - 1};
        layout.locate(number, ends);
        unsigned stride = layout.strides[0][number];
        unsigned in_row = layout.dimensions[0].size - layout.position_in_row(index);
        unsigned next_row = ends[1] - (WIDTH - 1) * stride;
#pragma unroll
        for (unsigned part = 0; part < WIDTH; part++)
            loaded.load_part(part, start + ((part < in_row ? ends[0] : next_row) + part * stride));
    }

    __device__ __forceinline__ void load(const unsigned (&indices)[COUNT], packs &loaded) const
    {
        unsigned offsets[COUNT];
        if (locate(indices, offsets)) {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                loaded[i].load(start + offsets[i]);
        } else if (!layout.strides[0][number] && layout.dimensions[0].size % WIDTH == 0) {
            /* Each pack repeats one element, which takes a single load. */
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                loaded[i].gather(start + offsets[i], 0);
        } else {
#pragma unroll
            for (int i = 0; i < COUNT; i++)
                gather(indices[i], loaded[i]);
        }
    }
};

/* The block does COUNT packs for each of its threads, from element `first` on. Unless WIDTH is 1,
 * the output must have such packs, and `n` must not cut one. */
template <typename Op, int WIDTH, int COUNT, typename Layout>
__device__ __forceinline__ void do_packs(const Layout &layout, typename Op::functor functor,
                                         char *out, const char *a, const char *b, unsigned first,
                                         unsigned n)
{
    first += threadIdx.x * WIDTH;
    unsigned indices[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        indices[i] = min(first + i * THREADS * WIDTH, n - WIDTH);

    elements<Op::A, WIDTH> left[COUNT];
    elements<Op::B, WIDTH> right[COUNT];
    if constexpr (Op::INPUTS == 2)
        operand<Op::A, WIDTH, COUNT, Layout>{layout, 1, a}.load(indices, left);
    operand<Op::B, WIDTH, COUNT, Layout>{layout, Op::INPUTS, b}.load(indices, right);

    unsigned offsets[COUNT];
    operand<Op::OUT, WIDTH, COUNT, Layout>{layout, 0, out}.locate(indices, offsets);
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (first + i * THREADS * WIDTH < n)
            Op::apply(functor, left[i], right[i]).store(out + offsets[i]);
}

/* Does the block_elements that belong to `block`, out of `n`. With one input, `a` is unused. */
template <typename Op, typename Layout>
__device__ __forceinline__ void do_block(const Layout &layout, typename Op::functor functor,
                                         char *out, const char *a, const char *b, unsigned block,
                                         unsigned n)
{
    constexpr int WIDTH = Op::WIDTH, SINGLES = 8 / Op::INPUTS;
    unsigned first = block * block_elements<Op>;
    unsigned end = min(first + block_elements<Op>, n);
    bool has_packs = operand<Op::OUT, WIDTH, 1, Layout>{layout, 0, out}.is_dense() ||
                     layout.has_packs(0, out, 0, size_of<Op::OUT>, WIDTH);
    if (has_packs && layout.dimensions[0].size >= WIDTH && end % WIDTH == 0) {
        do_packs<Op, WIDTH, PACKS>(layout, functor, out, a, b, first, end);
        return;
    }
#pragma unroll 1
    for (; first < end; first += THREADS * SINGLES)
        do_packs<Op, 1, SINGLES>(layout, functor, out, a, b, first, end);
}

#endif
