#include "tests/sim/driver/entry.h"

#include "tests/sim/driver/context.h"
#include "tests/sim/driver/device.h"
#include "tests/sim/driver/settings.h"

#include <cudaTypedefs.h>
#include <string.h>

enum needs {
    NEEDS_NOTHING,
    NEEDS_DRIVER,
    NEEDS_CONTEXT,
};

pthread_mutex_t sim_lock = PTHREAD_MUTEX_INITIALIZER;
static bool initialized;
static bool forked_after_initializing;
static _Thread_local bool call_is_per_thread;

static void lock(void)
{
    pthread_mutex_lock(&sim_lock);
}

static void unlock(void)
{
    pthread_mutex_unlock(&sim_lock);
}

static void start_child(void)
{
    forked_after_initializing |= initialized;
    initialized = false;
    unlock();
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(lock, unlock, start_child);
}

CUresult sim_initialize(unsigned flags)
{
    if (flags)
        return CUDA_ERROR_INVALID_VALUE;
    if (forked_after_initializing)
        return CUDA_ERROR_NOT_INITIALIZED;
    initialized = initialized || sim_device_discover() > 0;
    return initialized ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

bool sim_call_is_per_thread(void)
{
    return call_is_per_thread;
}

static CUresult enter(const char *name, int version, enum needs needs, bool per_thread)
{
    lock();
    call_is_per_thread = per_thread;
    CUresult injected = sim_settings_failure(name);
    if (injected)
        return injected;
    if (version > sim_settings()->driver_version)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (needs != NEEDS_NOTHING && !initialized)
        return CUDA_ERROR_NOT_INITIALIZED;
    return needs == NEEDS_CONTEXT ? sim_context_status(sim_context_current()) : CUDA_SUCCESS;
}

#define PARAMETERS_0(none) void
#define ARGUMENTS_0
#define PARAMETERS_1(type) type p1
#define ARGUMENTS_1 p1
#define PARAMETERS_2(type, ...) type p2, PARAMETERS_1(__VA_ARGS__)
#define ARGUMENTS_2 p2, ARGUMENTS_1
#define PARAMETERS_3(type, ...) type p3, PARAMETERS_2(__VA_ARGS__)
#define ARGUMENTS_3 p3, ARGUMENTS_2
#define PARAMETERS_4(type, ...) type p4, PARAMETERS_3(__VA_ARGS__)
#define ARGUMENTS_4 p4, ARGUMENTS_3
#define PARAMETERS_5(type, ...) type p5, PARAMETERS_4(__VA_ARGS__)
#define ARGUMENTS_5 p5, ARGUMENTS_4
#define PARAMETERS_6(type, ...) type p6, PARAMETERS_5(__VA_ARGS__)
#define ARGUMENTS_6 p6, ARGUMENTS_5
#define PARAMETERS_7(type, ...) type p7, PARAMETERS_6(__VA_ARGS__)
#define ARGUMENTS_7 p7, ARGUMENTS_6
#define PARAMETERS_8(type, ...) type p8, PARAMETERS_7(__VA_ARGS__)
#define ARGUMENTS_8 p8, ARGUMENTS_7
#define PARAMETERS_9(type, ...) type p9, PARAMETERS_8(__VA_ARGS__)
#define ARGUMENTS_9 p9, ARGUMENTS_8
#define PARAMETERS_10(type, ...) type p10, PARAMETERS_9(__VA_ARGS__)
#define ARGUMENTS_10 p10, ARGUMENTS_9
#define PARAMETERS_11(type, ...) type p11, PARAMETERS_10(__VA_ARGS__)
#define ARGUMENTS_11 p11, ARGUMENTS_10

/* The label gives the symbol its name, which cuda.h has turned into a macro for another version. */
#define EXPORT(wrapper, symbol, name, version, needs, per_thread, call, parameters)                \
    __attribute__((visibility("default"))) CUresult wrapper parameters __asm__(symbol);            \
    CUresult wrapper parameters                                                                    \
    {                                                                                              \
        CUresult result = enter(name, version, needs, per_thread);                                 \
        if (!result)                                                                               \
            result = call;                                                                         \
        unlock();                                                                                  \
        return result;                                                                             \
    }

#define ENTRY(name, suffix, version, needs, function, count, types)                                \
    EXPORT(export_##name##suffix, #name #suffix, #name, version, NEEDS_##needs, false,             \
           function(ARGUMENTS_##count), (PARAMETERS_##count types))
#define STREAM_ENTRY(flavour, name, suffix, version, needs, function, count, types)                \
    EXPORT(export_##name##suffix, #name #suffix, #name, version, NEEDS_##needs, false,             \
           function(ARGUMENTS_##count), (PARAMETERS_##count types))                                \
    EXPORT(export_##name##suffix##flavour, #name #suffix #flavour, #name, version, NEEDS_##needs,  \
           true, function(ARGUMENTS_##count), (PARAMETERS_##count types))
#include "tests/sim/driver/entry_list.h"
#undef ENTRY
#undef STREAM_ENTRY

/* Holds the list's versions and types to those of a toolkit that knows every entry. */
#if CUDA_VERSION >= 13000
typedef PFN_cuDevicePrimaryCtxRelease_v11000 PFN_cuDevicePrimaryCtxRelease_v7000;
typedef PFN_cuDevicePrimaryCtxReset_v11000 PFN_cuDevicePrimaryCtxReset_v7000;
typedef PFN_cuCtxDestroy_v4000 PFN_cuCtxDestroy_v2000;
typedef CUresult (*PFN_cuStreamBeginCapture_v10000)(CUstream stream);
typedef CUresult (*PFN_cuGraphInstantiate_v10000)(CUgraphExec *, CUgraph, CUgraphNode *, char *,
                                                  size_t);
typedef PFN_cuGraphInstantiate_v10000 PFN_cuGraphInstantiate_v11000;
#define ENTRY(name, suffix, version, needs, function, count, types)                                \
    _Static_assert(_Generic(function, PFN_##name##_v##version : 1, default : 0), #name);
#define STREAM_ENTRY(flavour, name, suffix, version, needs, function, count, types)                \
    _Static_assert(_Generic(function, PFN_##name##_v##version : 1, default : 0), #name);
#include "tests/sim/driver/entry_list.h"
#undef ENTRY
#undef STREAM_ENTRY
#endif

static const struct entry {
    const char *name;
    int version;
    void *legacy, *per_thread;
} entries[] = {
#define ENTRY(name, suffix, version, ...)                                                          \
    {#name, version, export_##name##suffix, export_##name##suffix},
#define STREAM_ENTRY(flavour, name, suffix, version, ...)                                          \
    {#name, version, export_##name##suffix, export_##name##suffix##flavour},
#include "tests/sim/driver/entry_list.h"
};

CUresult sim_resolve(const char *name, void **address, int version, cuuint64_t flags,
                     CUdriverProcAddressQueryResult *status)
{
    if (!name || !address || flags > CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    bool per_thread = flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
    CUdriverProcAddressQueryResult missing = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *address = NULL;
    if (version > sim_settings()->driver_version)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
        const struct entry *entry = &entries[i];
        if (entry->version > sim_settings()->driver_version || strcmp(entry->name, name) != 0)
            continue;
        missing = CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
        if (entry->version <= version)
            *address = per_thread ? entry->per_thread : entry->legacy;
    }
    if (status)
        *status = *address ? CU_GET_PROC_ADDRESS_SUCCESS : missing;
    return CUDA_SUCCESS;
}

CUresult sim_resolve_or_fail(const char *name, void **address, int version, cuuint64_t flags)
{
    CUresult result = sim_resolve(name, address, version, flags, NULL);
    return result || *address ? result : CUDA_ERROR_NOT_FOUND;
}

CUresult sim_driver_version(int *version)
{
    if (!version)
        return CUDA_ERROR_INVALID_VALUE;
    *version = sim_settings()->driver_version;
    return CUDA_SUCCESS;
}
