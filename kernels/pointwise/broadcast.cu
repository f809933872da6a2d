/* broadcast_add with a pipelined inner loop, either down the rows or across the columns. */
#include "../pack.cuh"
#include "pipeline.cuh"

constexpr int THREADS = 256;

enum direction {
    down,
    across
};

template <typename T, int WIDTH> struct broadcast_operands {
    pack<T, WIDTH> in;
    pack<T, WIDTH> column_terms;
    T row_term;
};

/* XBLOCK and R0_BLOCK count along LOOP, and so does the grid's x, which alone may be very long.
 * A thread takes WIDTH columns of one row a step, so WIDTH must divide the columns. */
template <typename T, direction LOOP, int XBLOCK, int R0_BLOCK, int WIDTH>
__global__ void __launch_bounds__(THREADS, 1)
    broadcast_add_pipelined(T *__restrict__ out, const T *__restrict__ in,
                            const T *__restrict__ row_terms, const T *__restrict__ column_terms,
                            int rows, int columns)
{
    using operands = broadcast_operands<T, WIDTH>;
    int top = LOOP == down ? blockIdx.x * XBLOCK : blockIdx.y * blockDim.y;
    int left = LOOP == down ? blockIdx.y * blockDim.x * WIDTH : blockIdx.x * XBLOCK;
    auto row = [&](int offset) { return top + (int)threadIdx.y + (LOOP == down ? offset : 0); };
    auto column = [&](int offset) {
        return left + (int)threadIdx.x * WIDTH + (LOOP == across ? offset : 0);
    };
    auto inside = [&](int offset) { return row(offset) < rows && column(offset) < columns; };
    auto index = [&](int offset) { return (long long)row(offset) * columns + column(offset); };

    /* An unconditional first step lets the compiler load the unchanging term only once. */
    if (!inside(0))
        return;

    auto load = [&](int offset) {
        if (!inside(offset))
            return operands{};
        return operands{pack_load<WIDTH>(in + index(offset)),
                        pack_load<WIDTH>(column_terms + column(offset)), row_terms[row(offset)]};
    };
    auto finish = [&](int offset, operands loaded) {
        pack<T, WIDTH> sums;
#pragma unroll
        for (int part = 0; part < WIDTH; part++)
            sums.values[part] =
                loaded.in.values[part] + loaded.row_term + loaded.column_terms.values[part];
        if (inside(offset))
            pack_store(out + index(offset), sums);
    };
    pipeline_run<XBLOCK, R0_BLOCK>(load, finish);
}
