/* A thread's place in the grid, barriers, warp exchanges and the virtual clock. */
#ifndef KTUNE_SIM_SHIM_THREADS_H
#define KTUNE_SIM_SHIM_THREADS_H

#include "sim_math.h"
#include "sim_vectors.h"

#define threadIdx (reinterpret_cast<const uint3 &>(sim_self()->index))
#define blockIdx (reinterpret_cast<const uint3 &>(sim_self()->block->index))
#define blockDim (reinterpret_cast<const dim3 &>(sim_self()->block->size))
#define gridDim (reinterpret_cast<const dim3 &>(sim_self()->block->grid))
constexpr int warpSize = SIM_WARP_SIZE;

SIM_INLINE void sim_wait(sim_state state, unsigned long long offer = 0)
{
    sim_self()->state = state;
    sim_self()->offered = offer;
    sim_yield();
}

[[noreturn]] SIM_INLINE void __trap()
{
    for (;;)
        sim_wait(SIM_TRAPPED);
}

/* Adds to what this thread costs. A block pays for its most expensive thread. */
SIM_INLINE void sim_spend(unsigned long long nanoseconds)
{
    sim_self()->spent_ns += nanoseconds;
}

SIM_INLINE void __nanosleep(unsigned nanoseconds)
{
    sim_spend(nanoseconds);
    sim_wait(SIM_READY);
}

/* Each reading moves time on by a 64th, so a delay of any length ends within some thousand turns
 * and costs what it asked for. The cap keeps an endless loop from overflowing. */
SIM_INLINE long long clock64()
{
    sim_spend(min(sim_self()->spent_ns / 64 + 10, 1ULL << 30));
    return (long long)(sim_self()->spent_ns * SIM_CYCLES_PER_NS);
}

SIM_INLINE void __syncthreads()
{
    sim_wait(SIM_AT_BLOCK_BARRIER);
}

SIM_INLINE void __barrier_sync(unsigned)
{
    __syncthreads();
}

SIM_INLINE int __syncthreads_count(int predicate)
{
    sim_wait(SIM_AT_BLOCK_BARRIER, predicate != 0);
    return (int)sim_self()->block->votes;
}

SIM_INLINE int __syncthreads_or(int predicate)
{
    return __syncthreads_count(predicate) != 0;
}
SIM_INLINE int __syncthreads_and(int predicate)
{
    return __syncthreads_count(!predicate) == 0;
}

/* Gives the lanes that took part. */
SIM_INLINE unsigned sim_meet(unsigned mask, unsigned long long offer)
{
    sim_self()->lanes = mask;
    sim_wait(SIM_AT_WARP_BARRIER, offer);
    return sim_self()->lanes;
}

SIM_INLINE unsigned long long sim_published(unsigned lane)
{
    return (sim_self() - sim_self()->lane + lane)->published;
}

SIM_INLINE void __syncwarp(unsigned mask = ~0U)
{
    sim_meet(mask, 0);
}
SIM_INLINE unsigned __activemask()
{
    return sim_meet(0, 0);
}

static inline unsigned __ballot_sync(unsigned mask, int predicate)
{
    unsigned present = sim_meet(mask, predicate != 0), ballot = 0;
    for (unsigned lane = 0; lane < SIM_WARP_SIZE; lane++)
        if (present >> lane & 1)
            ballot |= (unsigned)sim_published(lane) << lane;
    return ballot;
}

SIM_INLINE int __any_sync(unsigned mask, int predicate)
{
    return __ballot_sync(mask, predicate) != 0;
}
SIM_INLINE int __all_sync(unsigned mask, int predicate)
{
    return __ballot_sync(mask, !predicate) == 0;
}

/* The source counts from the start of the caller's segment. Outside it, a lane reads itself. */
template <typename T> T sim_shuffle(unsigned mask, T value, int source, int width)
{
    unsigned long long bits = 0;
    static_assert(sizeof value <= sizeof bits, "a shuffle moves at most 8 bytes");
    __builtin_memcpy(&bits, &value, sizeof value);
    unsigned present = sim_meet(mask, bits);
    if (source < 0 || source >= width)
        return value;
    unsigned lane = (sim_self()->lane & -width) + source;
    bits = present >> lane & 1 ? sim_published(lane) : 0;
    __builtin_memcpy((void *)&value, &bits, sizeof value);
    return value;
}

template <typename T> T __shfl_sync(unsigned mask, T value, int lane, int width = warpSize)
{
    return sim_shuffle(mask, value, lane & (width - 1), width);
}

template <typename T> T __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    return sim_shuffle(mask, value, sim_self()->lane % width - delta, width);
}

template <typename T>
T __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    return sim_shuffle(mask, value, sim_self()->lane % width + delta, width);
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize)
{
    return sim_shuffle(mask, value, (sim_self()->lane % width) ^ flip, width);
}

/* A kernel never starts before its predecessor has ended. NVRTC declares neither of these. */
#ifndef __CUDACC_RTC__
SIM_INLINE void cudaGridDependencySynchronize()
{
}
SIM_INLINE void cudaTriggerProgrammaticLaunchCompletion()
{
}
#endif

#endif
