/* A matrix product tiled in shared memory and registers, bit-identical to the textbook one.
 *
 * A block of X by Y threads takes DEPTH values of k at a time, and each thread sums ROWS by COLUMNS
 * outputs. PAD shifts the lines of a's transposed tile across the memory banks. */
#include "../pack.cuh"

constexpr int THREADS = X * Y;
constexpr int TILE_ROWS = Y * ROWS;
constexpr int TILE_COLUMNS = X * COLUMNS;

static_assert(PAD % 4 == 0, "the tiles are read in packs of up to four floats");

struct alignas(16) tiles {
    float a[DEPTH][TILE_ROWS + PAD];
    float b[DEPTH][TILE_COLUMNS];
};

/* One thread's COUNT places along a side of the tile. Packs alternate between the LANES threads of
 * that side, which keeps their reads free of bank conflicts. */
template <int COUNT, int LANES> struct side {
    static constexpr int WIDTH = COUNT < 4 ? COUNT : 4;

    static __device__ __forceinline__ int place(int lane, int item)
    {
        return (item / WIDTH * LANES + lane) * WIDTH + item % WIDTH;
    }

    static __device__ __forceinline__ void read(float (&values)[COUNT], const float *line, int lane)
    {
#pragma unroll
        for (int item = 0; item < COUNT; item += WIDTH) {
            pack<float, WIDTH> packed = pack_load<WIDTH>(line + place(lane, item));
#pragma unroll
            for (int part = 0; part < WIDTH; part++)
                values[item + part] = packed.values[part];
        }
    }
};

using row_side = side<ROWS, Y>;
using column_side = side<COLUMNS, X>;

/* The whole block hands `put` the HEIGHT by WIDTH window of a matrix that starts at top, left. */
template <int HEIGHT, int WIDTH, typename writer>
__device__ __forceinline__ void copy_window(const float *matrix, int rows, int columns, int top,
                                            int left, float padding, writer put)
{
    unsigned thread = threadIdx.y * X + threadIdx.x;
#pragma unroll 8
    for (unsigned base = 0; base < HEIGHT * WIDTH; base += THREADS) {
        if (HEIGHT * WIDTH % THREADS != 0 && base + thread >= HEIGHT * WIDTH)
            break;
        int row = (base + thread) / WIDTH;
        int column = (base + thread) % WIDTH;
        bool inside = row < rows - top && column < columns - left;
        put(row, column,
            inside ? matrix[(long long)(top + row) * columns + left + column] : padding);
    }
}

__device__ __forceinline__ void multiply_tiles(float (&sums)[ROWS][COLUMNS], const tiles &staged)
{
#pragma unroll 8
    for (int k = 0; k < DEPTH; k++) {
        float from_a[ROWS], from_b[COLUMNS];
        row_side::read(from_a, staged.a[k], threadIdx.y);
        column_side::read(from_b, staged.b[k], threadIdx.x);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
#pragma unroll
            for (int column = 0; column < COLUMNS; column++)
                sums[row][column] = fmaf(from_a[row], from_b[column], sums[row][column]);
    }
}

__device__ __forceinline__ void store_sums(float *c, int rows, int columns, int top, int left,
                                           const float (&sums)[ROWS][COLUMNS])
{
#pragma unroll
    for (int down = 0; down < ROWS; down++) {
        int row = top + row_side::place(threadIdx.y, down);
#pragma unroll
        for (int across = 0; across < COLUMNS; across++) {
            int column = left + column_side::place(threadIdx.x, across);
            if (row < rows && column < columns)
                c[(long long)row * columns + column] = sums[down][across];
        }
    }
}

__global__ void __launch_bounds__(THREADS)
    matmul_tiled(float *__restrict__ c, const float *__restrict__ a, const float *__restrict__ b,
                 int rows, int columns, int depth)
{
    __shared__ tiles staged;
    int top = blockIdx.y * TILE_ROWS;
    int left = blockIdx.x * TILE_COLUMNS;
    float sums[ROWS][COLUMNS] = {};

    for (int start = 0; start < depth; start += DEPTH) {
        /* The paddings' product is -0, the one addend that changes no sum, not even a -0. */
        copy_window<TILE_ROWS, DEPTH>(
            a, rows, depth, top, start, -0.0f,
            [&](int row, int k, float value) { staged.a[k][row] = value; });
        copy_window<DEPTH, TILE_COLUMNS>(
            b, depth, columns, start, left, 0.0f,
            [&](int k, int column, float value) { staged.b[k][column] = value; });
        __syncthreads();
        multiply_tiles(sums, staged);
        __syncthreads();
    }
    store_sums(c, rows, columns, top, left, sums);
}
