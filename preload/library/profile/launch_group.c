#include "preload/library/profile/launch_group.h"

#include "policy/base/hash.h"
#include "preload/common/options.h"
#include "preload/library/core/state.h"
#include "preload/library/events/journal_writer.h"
#include "preload/library/objects/loaded_kernel.h"
#include "preload/library/profile/export_image.h"

#include <stdlib.h>

#define WARP 32

enum rule_match {
    TAKEN,
    NO_VARIANTS,
    NO_POLICY,
    BAD_POLICY,
    NO_MATCH,
    OTHER_CODE,
    MISFIT,
    UNMET,
    FIXED,
};

static const char *const reasons[] = {
    [NO_VARIANTS] = "it has no variants",
    [NO_POLICY] = "there is no policy",
    [BAD_POLICY] = "the policy is rejected",
    [NO_MATCH] = "no `match` fits its name",
    [OTHER_CODE] = "its `code` is another",
    [MISFIT] = "its `args` do not fit the kernel's parameters",
    [UNMET] = "its `when` does not hold",
    [FIXED] = "a launch of this form cannot be redirected",
};

/* Hashed as bytes, so it has no padding. */
struct identity {
    uint64_t kernel;
    CUcontext context;
    const struct rule *rule;
    uint32_t grid[3], block[3], cluster[3], shared, cooperative;
    uint32_t match;
};

struct launch_group {
    struct identity identity;
    uint32_t number;
    UT_hash_handle hh;
};

/* Under the object lock. */
static struct launch_group *groups;
static uint32_t group_count;

static enum rule_match match_without_rule(struct kernel *kernel)
{
    const struct rule *rule = kernel->passed_over;
    if (!process_state.policy)
        return options_get()->policy ? BAD_POLICY : NO_POLICY;
    if (!rule)
        return NO_MATCH;
    return rule->has_code && rule->code != module_code(kernel->module) ? OTHER_CODE : MISFIT;
}

/* Sets the rule that takes the launch, or else the one that came closest. */
static enum rule_match match_launch(struct call call, const struct rule **rule)
{
    struct kernel *kernel = call.kernel;
    *rule = kernel->rule_count ? kernel->rules[0] : kernel->passed_over;
    if (!kernel->rule_count)
        return match_without_rule(kernel);
    void *spread[SIGNATURE_MAX_PARAMETERS];
    const struct loaded_kernel *loaded = call_unpack(&call, kernel->layout, spread)
                                             ? loaded_kernel_get(kernel, call.launch.stream)
                                             : NULL;
    if (!loaded)
        return FIXED;
    struct scope scope = {call.launch.arguments, &call.launch.shape, loaded->original.device, NULL,
                          NULL};
    size_t rule_index = kernel_find_rule(kernel, &scope);
    if (rule_index == kernel->rule_count)
        return UNMET;
    *rule = kernel->rules[rule_index];
    return (*rule)->variant_count ? TAKEN : NO_VARIANTS;
}

/* The launch would load it anyway, but between the events. */
static CUfunction load_function(const struct kernel *kernel)
{
    CUfunction function = kernel->handle;
    CUfunctionLoadingState state;
    if (!kernel->context &&
        driver.kernel_get_function(&function, (CUkernel)kernel->handle) != CUDA_SUCCESS)
        return NULL;
    if (driver.function_is_loaded(&state, function) == CUDA_SUCCESS &&
        state != CU_FUNCTION_LOADING_STATE_LOADED)
        driver.function_load(function);
    return function;
}

static void describe_occupancy(json_object *record, CUfunction function, const struct shape *shape)
{
    int64_t threads = (int64_t)shape->block[0] * shape->block[1] * shape->block[2];
    CUdevice device;
    int blocks;
    if (driver.context_get_device(&device) != CUDA_SUCCESS ||
        driver.occupancy(&blocks, function, (int)threads, shape->shared) != CUDA_SUCCESS)
        return;
    int most = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR);
    if (most)
        record_put_integer(record, "occupancy",
                           blocks * ((threads + WARP - 1) / WARP * WARP) * 100 / most);
}

static void describe_function(json_object *record, CUfunction function)
{
    static const struct {
        const char *name;
        CUfunction_attribute attribute;
    } asked[] = {
        {"registers", CU_FUNC_ATTRIBUTE_NUM_REGS},
        {"static_shared", CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES},
        {"max_threads", CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK},
    };
    for (size_t i = 0; i < COUNT_OF(asked); i++)
        record_put_integer(record, asked[i].name,
                           driver_function_attribute(function, asked[i].attribute));
}

static void describe_architecture(json_object *record)
{
    CUdevice device;
    if (driver.context_get_device(&device) != CUDA_SUCCESS)
        return;
    int64_t major = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    int64_t minor = driver_device_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    record_put_integer(record, JOURNAL_ARCHITECTURE, major * 10 + minor);
}

static void describe_gpu(json_object *record, CUcontext handle)
{
    const struct context *context = context_get(handle);
    if (!context)
        return;
    record_put_hash(record, JOURNAL_GPU, hash_bytes(0, &context->uuid, sizeof context->uuid));
    record_put_text(record, JOURNAL_GPU_KIND, context->description);
}

static void describe_kernel(json_object *record, const struct kernel *kernel)
{
    record_put_text(record, "kernel", kernel->name);
    record_put_text(record, "symbol", kernel->symbol);
    if (module_code(kernel->module))
        record_put_hash(record, "code", module_code(kernel->module));
    const char *holder = image_holder(&kernel->module->image);
    if (holder && *holder)
        record_put_text(record, "object", basename(holder));
}

static void describe(const struct call *call, const struct identity *identity, uint32_t number)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "kind", number);
    describe_kernel(record, call->kernel);
    describe_gpu(record, identity->context);
    record_write(record, record_shape, &call->launch.shape, 0);
    record_put_text(record, "rule", identity->rule ? identity->rule->name : NULL);
    record_put_text(record, "reason", reasons[identity->match]);
    CUfunction function = load_function(call->kernel);
    if (function) {
        describe_function(record, function);
        describe_occupancy(record, function, &call->launch.shape);
    }
    if (options_get()->exports_images) {
        describe_architecture(record);
        export_image(record, call->kernel->module);
    }
    journal_add_group(record);
}

/* Gives the number, and whether it is new. */
static uint32_t find_or_add(const struct identity *identity, bool *added)
{
    struct launch_group *group;
    HASH_FIND(hh, groups, identity, sizeof *identity, group);
    if (group)
        return group->number;
    group = calloc(1, sizeof *group);
    if (!group)
        return 0;
    group->identity = *identity;
    HASH_ADD(hh, groups, identity, sizeof *identity, group);
    *added = group->hh.tbl != NULL;
    if (*added)
        return group->number = ++group_count;
    free(group);
    return 0;
}

uint32_t launch_group_of(const struct call *call, CUcontext context)
{
    const struct shape *shape = &call->launch.shape;
    struct identity identity = {.kernel = call->kernel->serial,
                                .context = context,
                                .shared = shape->shared,
                                .cooperative = shape->cooperative};
    memcpy(identity.grid, shape->grid, sizeof identity.grid);
    memcpy(identity.block, shape->block, sizeof identity.block);
    memcpy(identity.cluster, shape->cluster, sizeof identity.cluster);
    identity.match = match_launch(*call, &identity.rule);
    bool added = false;
    object_lock();
    uint32_t number = find_or_add(&identity, &added);
    object_unlock();
    if (added)
        describe(call, &identity, number);
    return number;
}
