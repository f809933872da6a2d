/* The scenario application's module. */
#include "columns.cu"
#include "flawed.cu"
#include "increment.cu"

#include <cooperative_groups.h>

__constant__ float constant_bias;
__device__ float global_bias;

KERNEL add(ADD_PARAMETERS)
{
    favour_block();
    add_with_bias(z, x, y, n);
}

template <int BLOCK> __global__ void add_template(ADD_PARAMETERS)
{
    favour_block(BLOCK);
    add_with_bias(z, x, y, n);
}
template __global__ void add_template<128>(ADD_PARAMETERS);
template __global__ void add_template<256>(ADD_PARAMETERS);

/* Wrong for blocks above 256, with which it is fastest. */
KERNEL add_narrow(ADD_PARAMETERS)
{
    if (blockDim.x <= 256)
        favour_block();
    if (threadIdx.x < 256)
        add_with_bias(z, x, y, n);
}

KERNEL add_constant(ADD_PARAMETERS)
{
    favour_block();
    add_with_bias(z, x, y, n, constant_bias);
}

KERNEL set_global_bias(float bias)
{
    global_bias = bias;
}

KERNEL add_global(ADD_PARAMETERS)
{
    favour_block();
    add_with_bias(z, x, y, n, global_bias);
}

/* The simulation has no textures to read, so there each holds zero. */
KERNEL add_textured(ADD_PARAMETERS, unsigned long long texture)
{
    favour_block();
#ifdef KTUNE_SIM
    add_with_bias(z, x, y, n);
#else
    add_with_bias(z, x, y, n, tex1Dfetch<float>(texture, 0));
#endif
}

KERNEL add_to_surface(ADD_PARAMETERS, unsigned long long surface)
{
    favour_block();
    add_with_bias(z, x, y, n);
#ifndef KTUNE_SIM
    surf1Dwrite(1.0f, surface, 0);
#endif
}

KERNEL add_plainly(ADD_PARAMETERS)
{
    add_with_bias(z, x, y, n);
}

struct operands {
    float *z;
    const float *x, *y;
    int n;
};

KERNEL add_struct(operands p)
{
    favour_block();
    add_with_bias(p.z, p.x, p.y, p.n);
}

/* Wrong for a ragged size, and faults on a pointer that is not aligned. */
KERNEL add_four_wide(ADD_PARAMETERS)
{
    int i = thread_index();
    if (i < n / 4) {
        float4 a = ((const float4 *)x)[i], b = ((const float4 *)y)[i];
        ((float4 *)z)[i] = make_float4(a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w);
    }
}

/* Wrong where z is x. */
KERNEL add_in_two_steps(ADD_PARAMETERS)
{
    int i = thread_index();
    if (i < n) {
        volatile float *out = z;
        out[i] = y[i];
        out[i] = out[i] + ((const volatile float *)x)[i];
    }
}

KERNEL add_reordered(long long twice_n, const float *y, const float *x, float *z)
{
    add_with_bias(z, x, y, (int)(twice_n / 2));
}

KERNEL add_at_cost(ADD_PARAMETERS, int cost)
{
    spend(FAST_US * (1 + cost));
    add_with_bias(z, x, y, n);
}

/* Needs 64 KiB of dynamic shared memory. */
KERNEL add_staged(ADD_PARAMETERS)
{
    extern __shared__ float stage[];
    volatile float *slot = &stage[16383 - threadIdx.x];
    *slot = 0;
    add_with_bias(z, x, y, n, *slot);
}

#ifdef KTUNE_SIM
/* The simulated driver binds it as it loads the module. */
extern "C" __attribute__((weak)) void sim_need_stack(size_t bytes);
#endif

/* Gives zero. Each level takes over 256 bytes of stack. */
__device__ __noinline__ float descend(int levels)
{
    volatile float frame[64];
    for (int i = 0; i < 64; i++)
        frame[i] = levels;
    float below = levels ? descend(levels - 1) : 0;
    return below + frame[(threadIdx.x + levels) % 64] - levels;
}

/* With 1024 elements it needs about 5 KiB of stack, which the driver cannot know. */
KERNEL add_recursively(ADD_PARAMETERS)
{
#ifdef KTUNE_SIM
    sim_need_stack(5 * n);
#endif
    favour_block();
    add_with_bias(z, x, y, n, descend(n / 64));
}

/* On a GPU that has clusters, right only in clusters of two. */
KERNEL add_in_pairs(ADD_PARAMETERS)
{
#if __CUDA_ARCH__ >= 900 && !defined(KTUNE_SIM)
    if (cooperative_groups::this_cluster().num_blocks() != 2)
        return;
#endif
    add_with_bias(z, x, y, n);
}

/* Each thread finishes an element that another block has begun. */
KERNEL add_across_grid(ADD_PARAMETERS)
{
    spend(blockDim.x == 256 ? FAST_US : SLOW_US / 2);
    int i = thread_index();
    if (i < n)
        z[n - 1 - i] = x[n - 1 - i];
    cooperative_groups::this_grid().sync();
    if (i < n)
        z[i] += y[i];
}

KERNEL sum(float *total, const float *x, int n)
{
    favour_block();
    if (thread_index() < n)
        atomicAdd(total, x[thread_index()]);
}

KERNEL sum_storing(float *total, const float *x, int n)
{
    favour_block();
    if (thread_index() != 0)
        return;
    float result = 0;
    for (int i = 0; i < n; i++)
        result += x[i];
    *total = result;
}

/* Its fastest block tells whether total[1] was zero. */
KERNEL sum_telling(float *total, const float *x, int n)
{
    favour_block(total[1] == 0 ? 256 : 128);
    if (thread_index() < n)
        atomicAdd(total, x[thread_index()]);
}

KERNEL count(int *total, int n)
{
    favour_block();
    if (thread_index() < n)
        atomicAdd(total, 1);
}

KERNEL count_storing(int *total, int n)
{
    *total = n;
}

/* Writes out of bounds unless the total starts from zero. */
KERNEL append(int *total, int n)
{
    favour_block();
    if (thread_index() == 0)
        total[*total] = n;
}

KERNEL increment_range(float *begin, float *end)
{
    favour_block();
    if (begin + thread_index() < end)
        begin[thread_index()] += 1;
}

KERNEL increment_table(float *const *table, int n)
{
    favour_block();
    if (thread_index() < n)
        table[0][thread_index()] += 1;
}

/* Lets its successor start long before x is ready. Until then x is negative. */
KERNEL produce_late(float *x, int n)
{
#if __CUDA_ARCH__ >= 900
    cudaTriggerProgrammaticLaunchCompletion();
#endif
    spend(20000);
    if (thread_index() < n)
        x[thread_index()] = thread_index();
}

KERNEL increment_at_once(float *x, int n, int *seen)
{
    increment_and_mark(x, n, seen, 1);
}

/* Marks 2 if it started before its predecessor's end. */
KERNEL increment_waiting(float *x, int n, int *seen)
{
    bool early = *(volatile float *)x < 0;
    wait_for_predecessor();
    increment_and_mark(x, n, seen, 1 + early);
}

/* Its fastest block tells which `notify` it was given. */
KERNEL announce(float *x, int n, int *counter, int notify)
{
    favour_block(notify ? 128 : 256);
    int i = thread_index();
    if (i >= n)
        return;
    x[i] += 1;
    if (i == 0) {
        printf("announced\n");
        if (notify)
            atomicAdd(counter, 1);
    }
}

KERNEL mirror(const volatile int *counter, volatile int *copy, const volatile int *stop)
{
    while (!*stop) {
        *copy = *counter;
        __threadfence_system();
        __nanosleep(1000);
    }
}
