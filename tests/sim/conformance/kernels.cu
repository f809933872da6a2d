/* The conformance program's kernels. */
#include <cooperative_groups.h>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

__device__ int table[4] = {1, 2, 3, 4};
static __constant__ int scale;

extern "C" __global__ void conformance_increment(int *values, int count)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count)
        values[i]++;
}

extern "C" __global__ void conformance_scale_table(int *out)
{
    out[threadIdx.x] = table[threadIdx.x] * scale;
}

/* Gives up after some ten seconds on a GPU, so that a failed check does not leave it running. */
extern "C" __global__ void conformance_await(volatile int *started, volatile int *released)
{
    *started = 1;
    __threadfence_system();
    for (int turn = 0; turn < 10000000 && !*released; turn++)
        __nanosleep(1000);
}

extern "C" __global__ void conformance_delay(long long cycles)
{
    for (long long start = clock64(); clock64() - start < cycles;)
        continue;
}

/* It lets the next kernel start long before it writes. */
extern "C" __global__ void conformance_write_late(int *to, int value)
{
#if __CUDA_ARCH__ >= 900 && !defined(KTUNE_SIM)
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    for (long long start = clock64(); clock64() - start < 400000;)
        continue;
    *to = value;
}

extern "C" __global__ void conformance_copy_after_wait(int *to, const int *from)
{
#if __CUDA_ARCH__ >= 900 && !defined(KTUNE_SIM)
    cudaGridDependencySynchronize();
#endif
    *to = *from;
}

extern "C" __global__ void conformance_trap()
{
    __trap();
}

extern "C" __global__ void conformance_copy_wide(float4 *out, const float4 *in)
{
    *out = *in;
}

extern "C" __global__ void conformance_narrow(float *values)
{
    values[0] = __half2float(__float2half(values[0]));
    values[1] = __bfloat162float(__float2bfloat16(values[1]));
}

/* Every block ends up with the sum of all blocks' numbers. */
extern "C" __global__ void conformance_grid_sum(int *total, int *seen)
{
    __shared__ int own;
    if (threadIdx.x == 0) {
        own = blockIdx.x;
        atomicAdd(total, own);
    }
    cooperative_groups::this_grid().sync();
    if (threadIdx.x == 1)
        seen[blockIdx.x] = *(volatile int *)total + own;
}

namespace conformance
{

struct Span {
    const int *values;
    short count;
};

template <typename T, int BLOCK>
__global__ void __launch_bounds__(BLOCK) sum(char bias, Span span, T *total)
{
    extern __shared__ int by_warp[];
    int own = threadIdx.x < span.count ? span.values[threadIdx.x] + bias : 0;
    for (int distance = 16; distance > 0; distance /= 2)
        own += __shfl_down_sync(~0U, own, distance);
    if (threadIdx.x % 32 == 0)
        by_warp[threadIdx.x / 32] = own;
    __syncthreads();
    if (threadIdx.x == 0)
        for (unsigned warp = 0; warp < blockDim.x / 32; warp++)
            atomicAdd(total, T(by_warp[warp]));
}

template __global__ void sum<float, 128>(char, Span, float *);

} // namespace conformance
