/* CUDA C++ for g++: included ahead of every kernel source that is built for the simulation. */
#ifndef KTUNE_SIM_SHIM_DEVICE_H
#define KTUNE_SIM_SHIM_DEVICE_H

#define KTUNE_SIM 1

/* nvcc gives device code these headers unasked; NVRTC has none of them. */
#ifndef __CUDACC_RTC__
#include <limits.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#else
typedef __SIZE_TYPE__ size_t;
typedef __PTRDIFF_TYPE__ ptrdiff_t;
extern "C" {
int printf(const char *format, ...);
void *memcpy(void *to, const void *from, size_t size) noexcept;
void *memset(void *to, int value, size_t size) noexcept;
}
#define NULL __null
#endif

#define __CUDACC__ 1
#define __CUDA_ARCH__ 900

extern "C" {
#include "sim_abi.h"
}

/* The survey pass makes a kernel stand out in the object file by its section's alignment, and
 * spells its launch bound as that many bytes of padding before it. */
#ifdef SIM_SURVEY
#define __global__ __attribute__((used, aligned(SIM_SURVEY)))
#define __launch_bounds__(...)                                                                     \
    __attribute__((patchable_function_entry(sim_first(__VA_ARGS__), sim_first(__VA_ARGS__))))
constexpr int sim_first(int threads, int = 0, int = 0)
{
    return threads;
}
#else
#define __global__
#define __launch_bounds__(...)
#endif

#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __maxnreg__(count)
#define __managed__ __attribute__((section(".managed")))
/* The driver points the module's thread-local storage at the running block's shared memory. */
#define __shared__ thread_local
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_assume(condition) ((void)0)

#define SIM_INLINE static inline __attribute__((always_inline))

#include "sim_atomics.h"
#include "sim_kernel_table.h"
#include "sim_math.h"
#include "sim_ptx_support.h"
#include "sim_threads.h"
#include "sim_vectors.h"

#endif
