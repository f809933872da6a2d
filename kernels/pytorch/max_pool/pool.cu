/* Two-dimensional max pooling of contiguous planes, without dilation. The window, its stride and
 * the padding are constants: KERNEL_Y, STRIDE_Y, PAD_Y, and likewise for X. */
#include "../../block_order.cuh"
#include "../channels/divider.cuh"
#include "../channels/elements.cuh"

constexpr int BLOCK = 256;

/* The rules admit no larger values. `ktune check` makes some up, which would unroll for minutes. */
template <int kernel, int stride, int pad> struct axis {
    static constexpr int KERNEL = kernel < 5 ? kernel : 5;
    static constexpr int STRIDE = stride < 4 ? stride : 4;
    static constexpr int PAD = pad < 4 ? pad : 4;
};

using Y = axis<KERNEL_Y, STRIDE_Y, PAD_Y>;
using X = axis<KERNEL_X, STRIDE_X, PAD_X>;

/* A thread's place among the tiles of all planes. */
struct tile {
    unsigned plane;
    int row, column;

    static __device__ __forceinline__ tile own(unsigned rows, unsigned columns)
    {
        division in_row = divider(columns).divide(block_from_end() * BLOCK + threadIdx.x);
        division in_plane = divider(rows).divide(in_row.quotient);
        return {in_plane.quotient, int(in_plane.remainder), int(in_row.remainder)};
    }
};

struct maximum {
    float value;
    int index;

    /* As in ATen, the first of equal values wins, and the last NaN. */
    __device__ __forceinline__ void take(maximum later)
    {
        if (later.value > value || later.value != later.value)
            *this = later;
    }
};

__device__ __forceinline__ int clamp_below(int value, int limit)
{
    return min(max(value, 0), limit - 1);
}

/* A thread takes ROWS by COLUMNS windows, and finds the maximum of each of their rows once. In
 * place of padding it reads the nearest element again, which changes no result. With several
 * COLUMNS, their strides make one aligned pack, and a row has as many of those as of tiles. */
template <typename T, int ROWS, int COLUMNS>
__global__ void __launch_bounds__(BLOCK, 4)
    max_pool_forward(T *out, long long *indices, const T *in, unsigned planes, int height,
                     int width, int pooled_height, int pooled_width)
{
    tile at = tile::own((pooled_height + ROWS - 1) / ROWS, pooled_width / COLUMNS);
    if (at.plane >= planes)
        return;
    in += at.plane * height * width;

    constexpr int INPUT_ROWS = (ROWS - 1) * Y::STRIDE + Y::KERNEL;
    constexpr int INPUT_COLUMNS = (COLUMNS - 1) * X::STRIDE + X::KERNEL;
    /* No other stride has several COLUMNS, but all must compile. */
    constexpr int PACKED = COLUMNS > 1 && X::STRIDE <= 2 ? COLUMNS * X::STRIDE : 0;
    constexpr int LOADED = PACKED ? PACKED : 1;
    int left = at.column * COLUMNS * X::STRIDE;
    maximum of_rows[INPUT_ROWS][COLUMNS];
#pragma unroll
    for (int y = 0; y < INPUT_ROWS; y++) {
        unsigned row = clamp_below(at.row * ROWS * Y::STRIDE - Y::PAD + y, height) * width;
        auto packed = elements_at<LOADED>(in + row + (PACKED ? left : 0));
        maximum found[INPUT_COLUMNS];
#pragma unroll
        for (int x = 0; x < INPUT_COLUMNS; x++) {
            int part = x - X::PAD;
            bool is_packed = part >= 0 && part < PACKED;
            int index = row + (is_packed ? left + part : clamp_below(left + part, width));
            found[x] = {is_packed ? packed[part] : (float)in[index], index};
        }
#pragma unroll
        for (int column = 0; column < COLUMNS; column++) {
            of_rows[y][column] = found[column * X::STRIDE];
#pragma unroll
            for (int x = 1; x < X::KERNEL; x++)
                of_rows[y][column].take(found[column * X::STRIDE + x]);
        }
    }

    pack<long long, COLUMNS> winners[ROWS];
    pack<T, COLUMNS> values[ROWS];
#pragma unroll
    for (int row = 0; row < ROWS; row++) {
#pragma unroll
        for (int column = 0; column < COLUMNS; column++) {
            maximum best = of_rows[row * Y::STRIDE][column];
#pragma unroll
            for (int y = 1; y < Y::KERNEL; y++)
                best.take(of_rows[row * Y::STRIDE + y][column]);
            winners[row].values[column] = best.index;
            /* Read again, since the way through float would change a NaN's bits. */
            values[row].values[column] = in[best.index];
        }
    }
#pragma unroll
    for (int window = 0; window < ROWS; window++) {
        int row = at.row * ROWS + window;
        unsigned offset = (at.plane * pooled_height + row) * pooled_width + at.column * COLUMNS;
        if (row < pooled_height) {
            pack_store(out + offset, values[window]);
            pack_store(indices + offset, winners[window]);
        }
    }
}

/* A thread takes the elements of ROWS by COLUMNS strides, and goes through the windows that reach
 * them in ATen's order. WIDTH elements are stored at once; it divides the tile's and the plane's
 * width. */
template <typename T, int ROWS, int COLUMNS, int WIDTH>
__global__ void __launch_bounds__(BLOCK)
    max_pool_backward(T *dx, const T *dy, const long long *indices, unsigned planes, int height,
                      int width, int pooled_height, int pooled_width)
{
    constexpr int TILE_Y = ROWS * Y::STRIDE, TILE_X = COLUMNS * X::STRIDE;
    tile at = tile::own((height + TILE_Y - 1) / TILE_Y, (width + TILE_X - 1) / TILE_X);
    if (at.plane >= planes)
        return;
    int top = at.row * TILE_Y, left = at.column * TILE_X;

    float sums[TILE_Y][TILE_X] = {};
#pragma unroll
    for (int i = -((Y::KERNEL - 1 - Y::PAD) / Y::STRIDE); i * Y::STRIDE - Y::PAD < TILE_Y; i++) {
#pragma unroll
        for (int j = -((X::KERNEL - 1 - X::PAD) / X::STRIDE); j * X::STRIDE - X::PAD < TILE_X;
             j++) {
            int row = at.row * ROWS + i, column = at.column * COLUMNS + j;
            int near_row = clamp_below(row, pooled_height);
            int near_column = clamp_below(column, pooled_width);
            unsigned window = (at.plane * pooled_height + near_row) * pooled_width + near_column;
            long long index = indices[window];
            float gradient = (float)dy[window];
            bool counts = (row == near_row) & (column == near_column) & (index == (int)index);
            unsigned place = counts ? (unsigned)index - (top * width + left) : ~0u;
#pragma unroll
            for (int y = 0; y < TILE_Y; y++) {
#pragma unroll
                for (int x = 0; x < TILE_X; x++)
                    if (unsigned(y + Y::PAD - i * Y::STRIDE) < Y::KERNEL &&
                        unsigned(x + X::PAD - j * X::STRIDE) < X::KERNEL && place == y * width + x)
                        sums[y][x] += gradient;
            }
        }
    }

#pragma unroll
    for (int y = 0; y < TILE_Y; y++) {
#pragma unroll
        for (int x = 0; x < TILE_X; x += WIDTH) {
            pack<T, WIDTH> results;
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                results.values[part] = rounded<T>(sums[y][x + part]);
            if (top + y < height && left + x < width)
                pack_store(dx + ((at.plane * height + top + y) * width + left + x), results);
        }
    }
}
