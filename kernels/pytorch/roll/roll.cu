/* `roll` along one dimension of a contiguous tensor. */
#include "../elementwise/arithmetic.cuh"
#include "../elementwise/layout.cuh"

/* Each `period` of the output is the same part of the input, begun at `start` and wrapped around.
 * The numbers count packs of WIDTH elements. */
template <int SIZE, int WIDTH, int THREADS, int COUNT>
__global__ void __launch_bounds__(THREADS)
    roll(const char *in, char *out, unsigned n, unsigned start, unsigned period)
{
    using moved = elements<SIZE == 4 ? F32 : F16, WIDTH>;
    unsigned first = block_from_end() * THREADS * COUNT + threadIdx.x;
    moved loaded[COUNT];
#pragma unroll
    for (int i = 0; i < COUNT; i++) {
        unsigned index = min(first + i * THREADS, n - 1);
        unsigned from = index + start - (index % period + start < period ? 0 : period);
        loaded[i].load(in + 1ull * from * moved::BYTES);
    }
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        if (first + i * THREADS < n)
            loaded[i].store(out + 1ull * (first + i * THREADS) * moved::BYTES);
}
