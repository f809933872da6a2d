/* Atomics, fences and cache-hinted accesses. They are real ones, since streams are host threads. */
#ifndef KTUNE_SIM_SHIM_ATOMICS_H
#define KTUNE_SIM_SHIM_ATOMICS_H

#include "sim_threads.h"

/* Keeps an operand out of deduction, so that it converts as it does for CUDA's overloads. */
template <typename T> struct sim_same {
    using type = T;
};
template <typename T> using sim_operand = typename sim_same<T>::type;

template <typename T, typename Update> T sim_update(T *address, Update update)
{
    T old, updated;
    __atomic_load(address, &old, __ATOMIC_RELAXED);
    do
        updated = update(old);
    while (!__atomic_compare_exchange(address, &old, &updated, false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED));
    return old;
}

#define SIM_ATOMIC(name, result)                                                                   \
    template <typename T> T name(T *address, sim_operand<T> value)                                 \
    {                                                                                              \
        return sim_update(address, [value](T old) { return T(result); });                          \
    }                                                                                              \
    template <typename T> T name##_system(T *address, sim_operand<T> value)                        \
    {                                                                                              \
        return name(address, value);                                                               \
    }                                                                                              \
    template <typename T> T name##_block(T *address, sim_operand<T> value)                         \
    {                                                                                              \
        return name(address, value);                                                               \
    }

SIM_ATOMIC(atomicAdd, old + value)
SIM_ATOMIC(atomicSub, old - value)
SIM_ATOMIC(atomicMin, value < old ? value : old)
SIM_ATOMIC(atomicMax, value > old ? value : old)
SIM_ATOMIC(atomicAnd, (old & value))
SIM_ATOMIC(atomicOr, old | value)
SIM_ATOMIC(atomicXor, old ^ value)
SIM_ATOMIC(atomicExch, value)
SIM_ATOMIC(atomicInc, old >= value ? 0 : old + 1)
SIM_ATOMIC(atomicDec, old == 0 || old > value ? value : old - 1)

/* A thread whose exchange fails may be waiting for another, so it gives way. */
template <typename T> T atomicCAS(T *address, sim_operand<T> expected, sim_operand<T> value)
{
    T found = sim_update(address, [=](T old) { return old == expected ? value : old; });
    if (found != expected)
        sim_wait(SIM_READY);
    return found;
}

SIM_INLINE void __threadfence()
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}
SIM_INLINE void __threadfence_block()
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}
SIM_INLINE void __threadfence_system()
{
    __threadfence();
}

#define SIM_LOAD(name)                                                                             \
    template <typename T> T name(const T *address)                                                 \
    {                                                                                              \
        return *address;                                                                           \
    }
#define SIM_STORE(name)                                                                            \
    template <typename T> void name(T *address, sim_operand<T> value)                              \
    {                                                                                              \
        *address = value;                                                                          \
    }

SIM_LOAD(__ldg)
SIM_LOAD(__ldca)
SIM_LOAD(__ldcg)
SIM_LOAD(__ldcs)
SIM_STORE(__stcg)
SIM_STORE(__stcs)
SIM_STORE(__stwt)

#endif
