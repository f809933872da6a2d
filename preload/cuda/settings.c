#include "preload/cuda/settings.h"

#include "policy/base/hash.h"
#include "policy/base/text.h"

#define USUAL_STACK_BYTES 1024

/* Older toolkits lack this name. It is the last option of CUDA 13.0. */
#define JIT_SPLIT_COMPILE 34

static bool add(struct settings *settings, int id, int64_t value)
{
    if (settings->count == SETTINGS_MAX)
        return false;
    settings->items[settings->count++] = (struct setting){id, value};
    return true;
}

uint64_t settings_hash(const struct settings *settings)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < settings->count; i++) {
        int64_t facts[] = {settings->items[i].id, settings->items[i].value};
        hash = hash_bytes(hash, facts, sizeof facts);
    }
    return hash;
}

/* By their numbers. Later ones cannot be set, or are for attributes that trials leave out. */
static const char *const limit_names[] = {
    [CU_LIMIT_STACK_SIZE] = "stack size",
    [CU_LIMIT_PRINTF_FIFO_SIZE] = "printf buffer",
    [CU_LIMIT_MALLOC_HEAP_SIZE] = "heap size",
    [CU_LIMIT_DEV_RUNTIME_SYNC_DEPTH] = "depth of synchronisation",
    [CU_LIMIT_DEV_RUNTIME_PENDING_LAUNCH_COUNT] = "count of pending launches",
    [CU_LIMIT_MAX_L2_FETCH_GRANULARITY] = "L2 fetch granularity",
};

void settings_read_limits(struct settings *limits)
{
    limits->count = 0;
    for (int id = 0; id < (int)COUNT_OF(limit_names); id++) {
        size_t value;
        if (driver.context_get_limit(&value, (CUlimit)id) == CUDA_SUCCESS)
            add(limits, id, (int64_t)value);
    }
}

int settings_apply_limits(const struct settings *limits, struct error *error)
{
    for (size_t i = 0; i < limits->count; i++) {
        const struct setting *limit = &limits->items[i];
        size_t value;
        if ((size_t)limit->id >= COUNT_OF(limit_names) ||
            driver.context_get_limit(&value, (CUlimit)limit->id) != CUDA_SUCCESS ||
            value == (size_t)limit->value)
            continue;
        CUresult result = driver.context_set_limit((CUlimit)limit->id, (size_t)limit->value);
        if (result == CUDA_SUCCESS)
            continue;
        error->code = (int)result;
        return error_set(error, "cannot give the sandbox the application's %s of %lld: %s",
                         limit_names[limit->id], (long long)limit->value,
                         driver_result_name(result));
    }
    return 0;
}

uint64_t settings_stack_bytes(const struct settings *limits, CUdevice device)
{
    for (size_t i = 0; i < limits->count; i++)
        if (limits->items[i].id == CU_LIMIT_STACK_SIZE &&
            limits->items[i].value > USUAL_STACK_BYTES)
            return (uint64_t)(limits->items[i].value - USUAL_STACK_BYTES) *
                   (uint64_t)driver_device_attribute(device,
                                                     CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT) *
                   (uint64_t)driver_device_attribute(
                       device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    return 0;
}

void settings_read_attributes(struct settings *attributes, CUfunction function)
{
    int value;
    attributes->count = 0;
    for (int id = CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET;
         driver.function_get_attribute(&value, (CUfunction_attribute)id, function) ==
             CUDA_SUCCESS &&
         add(attributes, id, value);)
        id++;
}

/* Of the others, some are hints, and some follow from these. */
static bool is_cluster_size(int id)
{
    return id >= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH &&
           id <= CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH;
}

int settings_apply_attributes(const struct settings *attributes, CUfunction function,
                              struct error *error)
{
    for (size_t i = 0; i < attributes->count; i++) {
        const struct setting *setting = &attributes->items[i];
        CUfunction_attribute attribute = (CUfunction_attribute)setting->id;
        if (driver_function_attribute(function, attribute) == setting->value)
            continue;
        CUresult result = driver.function_set_attribute(function, attribute, (int)setting->value);
        if (is_cluster_size(setting->id) &&
            driver_check(result, "give the kernel its cluster size in the sandbox", error) < 0)
            return -1;
    }
    return 0;
}

/* Logs, threads, and lists of names. Code that lacks a symbol without its list does not load. */
static bool leaves_code_alone(int option)
{
    return (option >= CU_JIT_WALL_TIME && option <= CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) ||
           (option >= CU_JIT_GLOBAL_SYMBOL_NAMES && option <= CU_JIT_GLOBAL_SYMBOL_COUNT) ||
           (option >= CU_JIT_REFERENCED_KERNEL_NAMES &&
            option <= CU_JIT_OPTIMIZE_UNUSED_DEVICE_VARIABLES) ||
           option == CU_JIT_TARGET_FROM_CUCONTEXT || option == CU_JIT_LOG_VERBOSE ||
           option == JIT_SPLIT_COMPILE;
}

bool settings_read_jit_options(struct settings *kept, unsigned count, const CUjit_option *options,
                               void *const *values)
{
    bool are_known = true;
    kept->count = 0;
    for (unsigned i = 0; options && values && i < count; i++)
        if (!leaves_code_alone((int)options[i]))
            are_known &= add(kept, (int)options[i], (uint32_t)(uintptr_t)values[i]) &&
                         (unsigned)options[i] < JIT_SPLIT_COMPILE;
    return are_known;
}

CUresult settings_load_module(const struct settings *jit_options, CUmodule *module,
                              const void *image)
{
    if (!jit_options->count)
        return driver.module_load_data(module, image);
    CUjit_option options[SETTINGS_MAX];
    void *values[SETTINGS_MAX];
    for (size_t i = 0; i < jit_options->count; i++) {
        int id = jit_options->items[i].id;
        /* A capture's file may hold anything, and the driver takes some values for pointers. */
        if (leaves_code_alone(id) || (unsigned)id > JIT_SPLIT_COMPILE)
            return CUDA_ERROR_INVALID_VALUE;
        options[i] = (CUjit_option)id;
        values[i] = (void *)(uintptr_t)jit_options->items[i].value;
    }
    return driver.module_load_data_ex(module, image, (unsigned)jit_options->count, options, values);
}
