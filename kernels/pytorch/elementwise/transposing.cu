/* Elementwise operations whose last input, `b`, runs along another dimension than the
 * output. A block reads a tile of `b` along that dimension into shared memory, and then writes the
 * output along dimension 0. As in in_order.cuh, any strides and addresses are handled. */
#include "arithmetic.cuh"
#include "layout.cuh"

constexpr int ITEMS = 16;

/* A tile has ROWS positions in dimension 0, and COLUMNS in the dimension ACROSS. */
template <typename Op, int DIMS, int ACROSS, int ROWS, int COLUMNS> struct tile {
    static constexpr int THREADS = ROWS * COLUMNS / ITEMS;
    static constexpr unsigned SIZE = size_of<Op::B>;
    /* The extra word spreads a column over the banks. */
    static constexpr unsigned PITCH = COLUMNS * SIZE + 4;

    const layout<Op::OPERANDS, DIMS> &whole;
    char *staged;
    unsigned rows,
        columns; /* Fewer at the edges, where spare threads load the last elements again. */
    unsigned corners[Op::OPERANDS];

    __device__ __forceinline__ void find(unsigned number)
    {
        unsigned all_rows = whole.dimensions[0].size, all_columns = whole.dimensions[ACROSS].size;
        unsigned high = (all_rows + ROWS - 1) / ROWS, wide = (all_columns + COLUMNS - 1) / COLUMNS;
        unsigned row = number % high * ROWS, column = number / high % wide * COLUMNS;
        unsigned outer = number / high / wide;
        rows = min(all_rows - row, unsigned{ROWS});
        columns = min(all_columns - column, unsigned{COLUMNS});
#pragma unroll
        for (int operand = 0; operand < Op::OPERANDS; operand++)
            corners[operand] = row * whole.strides[0][operand];
#pragma unroll
        for (int dim = 1; dim < DIMS; dim++) {
            unsigned position = dim == ACROSS ? column : whole.dimensions[dim].take(outer);
#pragma unroll
            for (int operand = 0; operand < Op::OPERANDS; operand++)
                corners[operand] += position * whole.strides[dim][operand];
        }
    }

    __device__ __forceinline__ unsigned offset(int operand, unsigned row, unsigned column) const
    {
        return corners[operand] + row * whole.strides[0][operand] +
               column * whole.strides[ACROSS][operand];
    }

    template <int WIDTH> __device__ __forceinline__ void stage(const char *b) const
    {
        elements<Op::B, WIDTH> loaded[ITEMS / WIDTH];
#pragma unroll
        for (int i = 0; i < ITEMS / WIDTH; i++) {
            unsigned place = (i * THREADS + threadIdx.x) * WIDTH;
            loaded[i].load(b + offset(Op::INPUTS, min(place / COLUMNS, rows - 1),
                                      min(place % COLUMNS, columns - WIDTH)));
        }
#pragma unroll
        for (int i = 0; i < ITEMS / WIDTH; i++) {
            unsigned place = (i * THREADS + threadIdx.x) * WIDTH;
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                loaded[i].store_part(part, staged + place / COLUMNS * PITCH +
                                               (place % COLUMNS + part) * SIZE);
        }
    }

    template <int WIDTH>
    __device__ __forceinline__ void finish(typename Op::functor functor, char *out,
                                           const char *a) const
    {
        elements<Op::A, WIDTH> left[ITEMS / WIDTH];
        if constexpr (Op::INPUTS == 2) {
            bool has_packs = WIDTH == 1 || whole.has_packs(1, a, 0, size_of<Op::A>, WIDTH);
#pragma unroll
            for (int i = 0; i < ITEMS / WIDTH; i++) {
                unsigned place = (i * THREADS + threadIdx.x) * WIDTH;
                const char *from =
                    a + offset(1, min(place % ROWS, rows - WIDTH), min(place / ROWS, columns - 1));
                if (has_packs)
                    left[i].load(from);
                else
                    left[i].gather(from, whole.strides[0][1]);
            }
        }
        __syncthreads();
#pragma unroll
        for (int i = 0; i < ITEMS / WIDTH; i++) {
            unsigned place = (i * THREADS + threadIdx.x) * WIDTH;
            unsigned row = place % ROWS, column = place / ROWS;
            elements<Op::B, WIDTH> right;
            right.gather(staged + row * PITCH + column * SIZE, PITCH);
            if (row < rows && column < columns)
                Op::apply(functor, left[i], right).store(out + offset(0, row, column));
        }
    }
};

template <typename Op, int DIMS, int ACROSS, int ROWS, int COLUMNS>
__global__ void __launch_bounds__(ROWS *COLUMNS / ITEMS)
    transposing(const __grid_constant__ layout<Op::OPERANDS, DIMS> layout,
                typename Op::functor functor, char *out, const char *a, const char *b)
{
    using Tile = tile<Op, DIMS, ACROSS, ROWS, COLUMNS>;
    constexpr int FULL_WIDTH = 16 / Tile::SIZE;
    constexpr int READ_WIDTH = COLUMNS < FULL_WIDTH ? COLUMNS : FULL_WIDTH;
    constexpr int WRITE_WIDTH = ROWS < Op::WIDTH ? ROWS : Op::WIDTH;
    __shared__ unsigned staged[ROWS * Tile::PITCH / 4];

    Tile mine = {layout, reinterpret_cast<char *>(staged)};
    mine.find(block_from_end());
    if (layout.has_packs(Op::INPUTS, b, ACROSS, Tile::SIZE, READ_WIDTH))
        mine.template stage<READ_WIDTH>(b);
    else
        mine.template stage<1>(b);
    if (layout.has_packs(0, out, 0, size_of<Op::OUT>, WRITE_WIDTH))
        mine.template finish<WRITE_WIDTH>(functor, out, a);
    else
        mine.template finish<1>(functor, out, a);
}
