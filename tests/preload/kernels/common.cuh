/* What the test kernels share. It includes nothing, so that NVRTC compiles it too. */
#ifndef KTUNE_TESTS_COMMON_CUH
#define KTUNE_TESTS_COMMON_CUH

#define KERNEL extern "C" __global__ void
#define ADD_PARAMETERS float *z, const float *x, const float *y, int n

constexpr int FAST_US = 10;
constexpr int SLOW_US = 200;

__device__ inline void spend(int microseconds)
{
#ifdef KTUNE_SIM
    sim_spend(microseconds * 1000ULL);
#else
    constexpr long long cycles_per_us = 2000;
    for (long long start = clock64(); clock64() - start < microseconds * cycles_per_us;)
        continue;
#endif
}

/* The application launches blocks of 64, so the winner is known beforehand. */
__device__ inline void favour_block(unsigned threads = 256)
{
    spend(blockDim.x == threads ? FAST_US : SLOW_US);
}

__device__ inline int thread_index()
{
    return blockIdx.x * blockDim.x + threadIdx.x;
}

/* NVRTC does not declare cudaGridDependencySynchronize. */
__device__ inline void wait_for_predecessor()
{
#if __CUDA_ARCH__ >= 900 && !defined(KTUNE_SIM)
    asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

/* The mark tells the application what really ran, whatever the trace says. */
__device__ inline void increment_and_mark(float *x, int n, int *seen, int mark)
{
    int i = thread_index();
    if (i < n)
        x[i] += 1;
    if (i == 0)
        *seen = mark;
}

__device__ inline void add_with_bias(ADD_PARAMETERS, float bias = 0)
{
    int i = thread_index();
    if (i < n)
        z[i] = x[i] + (y ? y[i] : 0) + bias;
}

#endif
