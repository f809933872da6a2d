/* vector_add with a pipelined inner loop, in which each thread takes WIDTH elements a step. */
#include "../pack.cuh"
#include "pipeline.cuh"

template <typename T, int WIDTH> struct vector_operands {
    pack<T, WIDTH> a;
    pack<T, WIDTH> b;
};

template <typename T, int XBLOCK, int R0_BLOCK, int WIDTH>
__global__ void __launch_bounds__(R0_BLOCK / WIDTH, 1)
    vector_add_pipelined(T *__restrict__ out, const T *__restrict__ a, const T *__restrict__ b,
                         long long count)
{
    using operands = vector_operands<T, WIDTH>;
    long long first = (long long)blockIdx.x * XBLOCK + threadIdx.x * WIDTH;
    long long packed_count = count - count % WIDTH;

    auto load = [&](int offset) {
        long long index = first + offset;
        if (index >= packed_count)
            return operands{};
        return operands{pack_load<WIDTH>(a + index), pack_load<WIDTH>(b + index)};
    };
    auto finish = [&](int offset, operands loaded) {
#pragma unroll
        for (int part = 0; part < WIDTH; part++)
            loaded.a.values[part] += loaded.b.values[part];
        if (first + offset < packed_count)
            pack_store(out + first + offset, loaded.a);
    };
    pipeline_run<XBLOCK, R0_BLOCK>(load, finish);

    long long leftover = packed_count + threadIdx.x;
    if (blockIdx.x == 0 && leftover < count)
        out[leftover] = a[leftover] + b[leftover];
}
