#include "preload/cuda/variant_launch.h"

#include "policy/simplify.h"

#define PORTABLE_CLUSTER_BLOCKS 8

static int fit_passed(const struct passed *passed, const struct parameter_layout *original,
                      size_t size, struct error *error)
{
    if (passed->value) {
        if (size != 1 && size != 2 && size != 4 && size != 8)
            return error_set(error, "`pass` gives the integer `%s` for a parameter of %zu bytes",
                             passed->text, size);
        return 0;
    }
    size_t given =
        passed->size ? passed->size : original->sizes[passed->parameter] - passed->offset;
    if (given != size)
        return error_set(error, "`pass` gives `%s`, of %zu bytes, for a parameter of %zu bytes",
                         passed->text, given, size);
    return 0;
}

/* An argument that is passed at its own size needs neither evaluating nor a check of its range. */
static struct argument_source plan_source(const struct passed *passed, size_t size)
{
    if (!passed->value)
        return (struct argument_source){.parameter = (uint16_t)passed->parameter,
                                        .offset = (uint32_t)passed->offset};
    const struct instruction *load = passed->value->code;
    if (passed->value->count == 2 && instruction_argument_size(load) == size)
        return (struct argument_source){.parameter = load->index,
                                        .offset = (uint32_t)load->operand};
    return (struct argument_source){.value = passed->value, .size = (uint16_t)size};
}

/* The parameters that follow those in `pass` get the original's that follow those in `args`. */
static int plan_sources(struct variant_launch *prepared, const struct parameter_layout *own,
                        struct error *error)
{
    const struct variant *variant = prepared->variant;
    struct argument_source *sources =
        arena_array(&prepared->arena, own->count + 1, sizeof *sources);
    if (!sources)
        return error_no_memory(error);
    size_t trailing = prepared->rule->signature.parameter_count;
    for (size_t i = 0; i < own->count; i++)
        sources[i] = i < variant->pass_count
                         ? plan_source(&variant->pass[i], own->sizes[i])
                         : (struct argument_source){.parameter = (uint16_t)trailing++};
    prepared->sources = sources;
    prepared->source_count = (uint16_t)own->count;
    return 0;
}

static int fit_parameters(struct variant_launch *prepared, const struct parameter_layout *original,
                          struct error *error)
{
    const struct variant *variant = prepared->variant;
    struct parameter_layout own = *original;
    if (prepared->function && parameter_layout_read(&own, prepared->function, false, error) < 0)
        return -1;
    size_t declared = prepared->rule->signature.parameter_count;
    size_t passed = variant->has_pass ? variant->pass_count : 0;
    size_t first = variant->has_pass ? declared : 0;
    size_t least = variant->has_pass ? passed : declared;
    size_t most = passed + original->count - first;
    if (own.count < least || own.count > most)
        return error_set(error, "the variant takes %zu parameters and would get %zu; see `pass`",
                         own.count, own.count < least ? least : most);
    for (size_t i = 0; i < passed; i++)
        if (fit_passed(&variant->pass[i], original, own.sizes[i], error) < 0)
            return -1;
    for (size_t i = 0; i < own.count - passed; i++)
        if (own.sizes[passed + i] != original->sizes[first + i])
            return error_set(error,
                             "the variant's parameter %zu has %zu bytes and would get %zu; "
                             "see `pass`",
                             passed + i + 1, own.sizes[passed + i], original->sizes[first + i]);
    return variant->has_pass ? plan_sources(prepared, &own, error) : 0;
}

static int find_variables(struct variant_launch *prepared, const struct recompiled_code *code,
                          CUmodule module, struct error *error)
{
    uint64_t *addresses =
        arena_array(&prepared->arena, code->launch.variable_count + 1, sizeof *addresses);
    if (!addresses)
        return error_no_memory(error);
    for (size_t i = 0; i < code->launch.variable_count; i++) {
        const char *name =
            text_or_empty(json_object_get_string(json_object_array_get_idx(code->variables, i)));
        CUdeviceptr address;
        size_t size;
        if (driver.module_get_global(&address, &size, module, name) != CUDA_SUCCESS)
            return error_set(error, "the application's module does not show its variable `%s`",
                             name);
        addresses[i] = address;
    }
    prepared->variables = addresses;
    return 0;
}

static int fit_recompiled(struct variant_launch *prepared, const struct recompiled_code *code,
                          const struct original *original, struct error *error)
{
    struct parameter_layout own;
    if (parameter_layout_read(&own, prepared->function, false, error) < 0)
        return -1;
    if (!code || !recompiled_code_fits(code, original->layout) ||
        own.count != recompiled_argument_count(&code->launch) ||
        memcmp(own.sizes, original->layout->sizes, original->layout->count * sizeof *own.sizes) !=
            0)
        return error_set(error, "the recompiled kernel does not take the original's parameters");
    CUfunction_attribute width = CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH;
    if (driver_function_attribute(original->function, width) !=
        driver_function_attribute(prepared->function, width))
        return error_set(error, "the application has set a cluster size on its kernel, which a "
                                "recompiled one does not have");
    struct recompiled *launch = arena_array(&prepared->arena, 1, sizeof *launch);
    if (!launch)
        return error_no_memory(error);
    *launch = code->launch;
    prepared->recompiled = launch;
    CUfunction_attribute carveout = CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT;
    driver.function_set_attribute(prepared->function, carveout,
                                  driver_function_attribute(original->function, carveout));
    return find_variables(prepared, code, original->module, error);
}

static int find_globals(struct variant_launch *prepared, CUmodule module, struct error *error)
{
    for (size_t i = 0; i < prepared->rule->global_count; i++) {
        CUdeviceptr address;
        size_t size;
        const char *name = prepared->rule->globals[i];
        if (driver.module_get_global(&address, &size, module, name) != CUDA_SUCCESS)
            return error_set(error, "the application's module has no variable `%s`", name);
        prepared->globals[i] = address;
    }
    return 0;
}

/* A failure here shows as a launch that the driver refuses. */
static void opt_in(struct variant_launch *prepared, const struct original *original)
{
    const struct variant *variant = prepared->variant;
    CUfunction function = prepared->function ? prepared->function : original->function;
    if (!variant_has_code(variant)) {
        prepared->borrowed = function;
        prepared->checks_limits = prepared->function || variant->shared || variant->cluster.count;
    }
    if (prepared->function || variant->shared) {
        int fixed = driver_function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
        prepared->most_dynamic_shared = (int)original->device->max_shared - fixed;
        driver.function_set_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      prepared->most_dynamic_shared);
    }
    CUfunction_attribute large = CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED;
    if (variant->cluster.count || driver_function_attribute(original->function, large))
        driver.function_set_attribute(function, large, 1);
}

static bool raise_limit(CUfunction function, CUfunction_attribute attribute, int64_t needed,
                        int value)
{
    return driver_function_attribute(function, attribute) >= needed ||
           driver.function_set_attribute(function, attribute, value) == CUDA_SUCCESS;
}

bool variant_launch_restore_limits(const struct variant_launch *prepared,
                                   const struct launch *launch, const struct shape *shape)
{
    uint32_t allowed = prepared->function ? 0 : launch->shape.shared;
    uint64_t blocks = (uint64_t)shape->cluster[0] * shape->cluster[1] * shape->cluster[2];
    return (shape->shared <= allowed ||
            raise_limit(prepared->borrowed, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                        shape->shared, prepared->most_dynamic_shared)) &&
           (blocks <= PORTABLE_CLUSTER_BLOCKS ||
            raise_limit(prepared->borrowed, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1,
                        1));
}

static struct variant_launch begin(const struct rule *rule, const struct variant *variant,
                                   CUfunction function)
{
    return (struct variant_launch){
        .function = function, .zeroes = variant->zero_count > 0, .rule = rule};
}

static int fill_one(struct variant_launch *prepared, const struct candidate *candidate,
                    const struct recompiled_code *code, const struct original *original,
                    struct error *error)
{
    const struct variant *variant = candidate->variant;
    /* A kernel may start early only if it waits for its predecessor, which the zeroing does not. */
    if ((prepared->function && !variant->dependent_launch) || variant->zero_count)
        prepared->drop |= LAUNCH_DROP_EARLY_START;
    if (variant->cluster.count)
        prepared->drop |= LAUNCH_DROP_PREFERRED_CLUSTER;
    prepared->variant = simplify_variant(&prepared->arena, candidate, original->device);
    int result = !prepared->variant   ? error_no_memory(error)
                 : variant->recompile ? fit_recompiled(prepared, code, original, error)
                                      : fit_parameters(prepared, original->layout, error);
    if (result < 0 || find_globals(prepared, original->module, error) < 0)
        return -1;
    opt_in(prepared, original);
    prepared->has_extras = prepared->sources || prepared->zeroes || prepared->recompiled;
    return 0;
}

static int fill_launches(struct variant_launch *prepared, const struct candidate *candidate,
                         const CUfunction *functions, const struct original *original,
                         struct error *error)
{
    size_t count = candidate->variant->launch_count;
    prepared->variant = simplify_variant(&prepared->arena, candidate, original->device);
    prepared->launches = arena_array(&prepared->arena, count, sizeof *prepared->launches);
    if (!prepared->variant || !prepared->launches)
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        if (!functions[i])
            return error_set(error, "the kernel of launch %zu is not known", i + 1);
        struct candidate part = candidate_for_kernel(candidate, i);
        prepared->launches[prepared->launch_count++] =
            begin(prepared->rule, part.variant, functions[i]);
        if (fill_one(&prepared->launches[i], &part, NULL, original, error) < 0)
            return error_set(error, "in launch %zu, %s", i + 1, error_text(error));
    }
    return 0;
}

int variant_launch_fill(struct variant_launch *prepared, const struct rule *rule,
                        const struct candidate *candidate, const CUfunction *functions,
                        const struct recompiled_code *code, const struct original *original,
                        struct error *error)
{
    const struct variant *variant = candidate->variant;
    *prepared = begin(rule, variant, functions[0]);
    int result = variant->launch_count
                     ? fill_launches(prepared, candidate, functions, original, error)
                     : fill_one(prepared, candidate, code, original, error);
    if (result < 0)
        variant_launch_clear(prepared);
    return result;
}

void variant_launch_clear(struct variant_launch *prepared)
{
    while (prepared->launch_count)
        arena_clear(&prepared->launches[--prepared->launch_count].arena);
    arena_clear(&prepared->arena);
}

int variant_check_variables(CUmodule module, const struct text_list *variables, struct error *error)
{
    for (size_t i = 0; i < variables->count; i++) {
        CUdeviceptr address;
        size_t size;
        const char *name = variables->items[i];
        CUresult result = driver.module_get_global(&address, &size, module, name);
        if (result == CUDA_SUCCESS)
            return error_set(error,
                             "the variant has its own `%s`, which the application never sees; "
                             "list it in `globals` and `pass` its address",
                             name);
        if (result != CUDA_ERROR_NOT_FOUND)
            return driver_check(result, "look for the variant's variables", error);
    }
    return 0;
}

static bool overlaps_another(const struct signature *signature, const struct field *zeroed,
                             uint64_t bytes, const struct scope *scope)
{
    uint64_t start = field_address(zeroed, scope);
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *other = &signature->fields[i];
        if (other == zeroed || other->kind != FIELD_POINTER || other->buffer.write_only)
            continue;
        uint64_t address = field_address(other, scope);
        uint64_t size;
        if (!field_bytes(other, scope, &size))
            return true;
        if (address && address < start + bytes && start < address + size)
            return true;
    }
    return false;
}

const char *variant_launch_check_zeroed_buffers(const struct variant_launch *prepared,
                                                const struct scope *scope)
{
    for (size_t i = 0; i < prepared->variant->zero_count; i++) {
        const struct field *zeroed = prepared->variant->zero_before_launch[i];
        uint64_t bytes;
        if (!field_bytes(zeroed, scope, &bytes))
            return "the size of a `zero_before_launch` buffer cannot be evaluated";
        if (overlaps_another(&prepared->rule->signature, zeroed, bytes, scope))
            return "a `zero_before_launch` buffer overlaps an input";
    }
    return NULL;
}

__attribute__((noinline)) static CUresult
zero_buffers(const struct variant *variant, const struct scope *scope, const struct launch *launch)
{
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < variant->zero_count; i++) {
        const struct field *zeroed = variant->zero_before_launch[i];
        uint64_t address = field_address(zeroed, scope);
        uint64_t bytes;
        if (address && field_bytes(zeroed, scope, &bytes) && bytes)
            result = launch->recorder ? launch->recorder->zero(launch->recorder, address, bytes)
                                      : driver.fill(address, 0, bytes, launch->stream);
    }
    return result;
}

/* As a signed or as an unsigned number: the driver tells only the size. */
static bool fits(int64_t value, unsigned bytes)
{
    if (bytes == sizeof value)
        return true;
    int64_t range = INT64_C(1) << (8 * bytes);
    return value >= -range / 2 && value < range;
}

static bool gather_arguments(const struct variant_launch *prepared, const struct scope *scope,
                             int64_t *values, void **arguments)
{
    const struct argument_source *source = prepared->sources;
    for (size_t i = 0, count = prepared->source_count; i < count; i++, source++) {
        if (!source->value)
            arguments[i] = (char *)scope->arguments[source->parameter] + source->offset;
        else if (expression_evaluate(source->value, scope, &values[i]) &&
                 fits(values[i], source->size))
            arguments[i] = &values[i];
        else
            return false;
    }
    return true;
}

CUresult variant_launch_with_extras(const struct variant_launch *prepared,
                                    const struct launch *launch, CUfunction function,
                                    const struct shape *shape, const struct scope *scope,
                                    const uint64_t *globals)
{
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    const struct scope passing = {.arguments = launch->arguments,
                                  .shape = scope->shape,
                                  .device = scope->device,
                                  .globals = globals};
    if (prepared->recompiled) {
        recompiled_arguments(prepared->recompiled, &passing, prepared->variables, arguments);
        return prepared->recompiled->overlaps
                   ? launch_issue_overlapping(launch, function, shape, arguments)
                   : launch_issue_as(launch, function, shape, arguments, prepared->drop);
    }
    /* CUDA's hosts are little-endian, so a narrower parameter reads a value's first bytes. */
    int64_t values[SIGNATURE_MAX_PARAMETERS];
    if (!gather_arguments(prepared, &passing, values, arguments))
        return CUDA_ERROR_INVALID_VALUE;
    CUresult result =
        prepared->zeroes ? zero_buffers(prepared->variant, scope, launch) : CUDA_SUCCESS;
    if (result != CUDA_SUCCESS)
        return result;
    return launch_issue_as(launch, function, shape,
                           prepared->sources ? arguments : launch->arguments, prepared->drop);
}

CUresult variant_launch_issue_several(const struct variant_launch *prepared,
                                      const struct launch *launch, const struct scope *scope,
                                      const uint64_t *scratch)
{
    uint64_t globals[POLICY_MAX_GLOBALS + POLICY_MAX_SCRATCH];
    size_t global_count = prepared->rule->global_count;
    memcpy(globals, prepared->launches->globals, global_count * sizeof *globals);
    memcpy(globals + global_count, scratch, prepared->variant->scratch_count * sizeof *globals);
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; result == CUDA_SUCCESS && i < prepared->launch_count; i++) {
        const struct variant_launch *part = &prepared->launches[i];
        struct shape shape;
        result =
            candidate_variant_shape(part->variant, scope, &shape)
                ? CUDA_ERROR_INVALID_VALUE
                : variant_launch_with_extras(part, launch, part->function, &shape, scope, globals);
    }
    return result;
}
