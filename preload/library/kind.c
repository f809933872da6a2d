#include "preload/library/kind.h"

#include "preload/common/options.h"
#include "preload/library/journal.h"
#include "preload/library/runtime.h"
#include "preload/library/site.h"

#define WARP 32

enum verdict {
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
    uint32_t verdict;
};

struct kind {
    struct identity identity;
    uint32_t number;
    UT_hash_handle hh;
};

/* Under the registry's lock. */
static struct kind *kinds;
static uint32_t kind_count;

static enum verdict judge_unmatched(struct kernel *kernel)
{
    const struct rule *rule = kernel->passed_over;
    if (!runtime.policy)
        return options_get()->policy ? BAD_POLICY : NO_POLICY;
    if (!rule)
        return NO_MATCH;
    return rule->has_code && rule->code != module_code(kernel->module) ? OTHER_CODE : MISFIT;
}

/* Sets the rule that takes the launch, or else the one that came closest. */
static enum verdict judge(struct call call, const struct rule **rule)
{
    struct kernel *kernel = call.kernel;
    *rule = kernel->rule_count ? kernel->rules[0] : kernel->passed_over;
    if (!kernel->rule_count)
        return judge_unmatched(kernel);
    void *spread[SIGNATURE_MAX_PARAMETERS];
    const struct site *site =
        call_unpack(&call, kernel->layout, spread) ? site_get(kernel, call.launch.stream) : NULL;
    if (!site)
        return FIXED;
    struct scope scope = {call.launch.arguments, &call.launch.shape, site->original.device, NULL,
                          NULL};
    size_t taker = kernel_find_rule(kernel, &scope);
    if (taker == kernel->rule_count)
        return UNMET;
    *rule = kernel->rules[taker];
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
        {"required_cluster", CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH},
    };
    for (size_t i = 0; i < sizeof asked / sizeof *asked; i++)
        record_put_integer(record, asked[i].name,
                           driver_function_attribute(function, asked[i].attribute));
}

static bool is_device_address(const void *argument, size_t size)
{
    CUdeviceptr value = 0;
    CUdeviceptr base;
    size_t bytes;
    if (size == sizeof value)
        memcpy(&value, argument, sizeof value);
    return value && driver.memory_get_range(&base, &bytes, value) == CUDA_SUCCESS;
}

/* A C name has no types, so what the values are is all there is to go by. */
static void describe_parameters(json_object *record, struct call call)
{
    struct layout *layout = malloc(sizeof *layout);
    struct error error = {0};
    void *spread[SIGNATURE_MAX_PARAMETERS];
    if (layout && layout_read(layout, call.kernel->handle, !call.kernel->context, &error) == 0 &&
        call_unpack(&call, layout, spread)) {
        json_object *list = json_object_new_array();
        for (size_t i = 0; i < layout->count; i++) {
            json_object *parameter = json_object_new_object();
            record_put_integer(parameter, "size", (int64_t)layout->sizes[i]);
            record_put_flag(parameter, "is_address",
                            is_device_address(call.launch.arguments[i], layout->sizes[i]));
            record_append(list, parameter);
        }
        record_put(record, "parameters", list);
    }
    error_clear(&error);
    free(layout);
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
    record_put_triple(record, "grid", identity->grid);
    record_put_triple(record, "block", identity->block);
    record_put_triple(record, "cluster", identity->cluster);
    record_put_integer(record, "shared", identity->shared);
    record_put_flag(record, "cooperative", identity->cooperative);
    record_put_text(record, "rule", identity->rule ? identity->rule->name : NULL);
    record_put_text(record, "reason", reasons[identity->verdict]);
    CUfunction function = load_function(call->kernel);
    if (function) {
        describe_function(record, function);
        describe_occupancy(record, function, &call->launch.shape);
    }
    describe_parameters(record, *call);
    journal_add_kind(record);
}

/* Gives the number, and whether it is new. */
static uint32_t find_or_add(const struct identity *identity, bool *added)
{
    struct kind *kind;
    HASH_FIND(hh, kinds, identity, sizeof *identity, kind);
    if (kind)
        return kind->number;
    kind = calloc(1, sizeof *kind);
    if (!kind)
        return 0;
    kind->identity = *identity;
    HASH_ADD(hh, kinds, identity, sizeof *identity, kind);
    *added = kind->hh.tbl != NULL;
    if (*added)
        return kind->number = ++kind_count;
    free(kind);
    return 0;
}

uint32_t kind_of(const struct call *call, CUcontext context)
{
    const struct shape *shape = &call->launch.shape;
    struct identity identity = {.kernel = call->kernel->serial,
                                .context = context,
                                .shared = shape->shared,
                                .cooperative = shape->cooperative};
    memcpy(identity.grid, shape->grid, sizeof identity.grid);
    memcpy(identity.block, shape->block, sizeof identity.block);
    memcpy(identity.cluster, shape->cluster, sizeof identity.cluster);
    identity.verdict = judge(*call, &identity.rule);
    bool added = false;
    registry_lock();
    uint32_t number = find_or_add(&identity, &added);
    registry_unlock();
    if (added)
        describe(call, &identity, number);
    return number;
}
