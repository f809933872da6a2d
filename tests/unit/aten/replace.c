#include "tests/unit/aten/replace.h"

#include "policy/candidate.h"
#include "policy/match.h"
#include "tests/unit/support/load.h"

#include <cuda.h>
#include <nvrtc.h>
#include <stdlib.h>

#define MAX_KERNELS 4096
#define MAX_VALID 16

static struct policy *policy;
static struct {
    char *name;
    CUfunction function;
} kernels[MAX_KERNELS];
static const struct device_limits device = {.sms = 132, .cc = 90, .max_shared = 227 << 10};

int aten_set_up(void **state)
{
    (void)state;
    policy = load_shipped("pytorch");
    CUcontext context;
    return !policy || cuInit(0) || cuDevicePrimaryCtxRetain(&context, 0) ||
           cuCtxSetCurrent(context);
}

int aten_tear_down(void **state)
{
    (void)state;
    for (size_t i = 0; i < MAX_KERNELS; i++)
        free(kernels[i].name);
    policy_free(policy);
    return cuDevicePrimaryCtxRelease(0);
}

static CUfunction compile(const struct rule *rule, const char *source, const char *kernel)
{
    const char *options[] = {"-arch=sm_90", unit_format("-I%s", rule->directory)};
    nvrtcProgram program;
    assert_false(nvrtcCreateProgram(&program, unit_format("#include \"%s\"\n", source), "test.cu",
                                    0, NULL, NULL));
    assert_false(nvrtcAddNameExpression(program, kernel));
    size_t size;
    if (nvrtcCompileProgram(program, COUNT_OF(options), options)) {
        assert_false(nvrtcGetProgramLogSize(program, &size));
        char *log = unit_defer(free, malloc(size));
        assert_false(nvrtcGetProgramLog(program, log));
        unit_fail("%s: %s", kernel, log);
    }
    assert_false(nvrtcGetCUBINSize(program, &size));
    char *image = unit_defer(free, malloc(size));
    assert_false(nvrtcGetCUBIN(program, image));
    const char *symbol;
    CUmodule module;
    CUfunction function;
    assert_false(nvrtcGetLoweredName(program, kernel, &symbol));
    assert_false(cuModuleLoadData(&module, image));
    assert_false(cuModuleGetFunction(&function, module, symbol));
    assert_false(nvrtcDestroyProgram(&program));
    return function;
}

static CUfunction function_of(const struct rule *rule, const struct candidate *candidate,
                              const struct scope *scope)
{
    struct constant_values values;
    assert_true(variant_evaluate_constants(candidate->variant, scope, &values));
    const char *name = unit_keep(candidate_compiled_kernel(candidate, &values));
    size_t i = 0;
    while (kernels[i].name && strcmp(kernels[i].name, name) != 0)
        assert_true(++i < MAX_KERNELS);
    if (!kernels[i].name) {
        kernels[i].function = compile(rule, candidate->variant->source, name);
        kernels[i].name = strdup(name);
    }
    return kernels[i].function;
}

static struct candidate choose(const struct rule *rule, const struct scope *scope, unsigned choice)
{
    struct candidate valid[MAX_VALID], candidate;
    size_t count = 0;
    for (size_t i = 0; i < rule->variant_count; i++) {
        candidate_first(&candidate, &rule->variants[i], 0);
        do {
            struct shape shape;
            if (count < MAX_VALID && !candidate_shape(&candidate, scope, &shape))
                valid[count++] = candidate;
        } while (candidate_next(&candidate));
    }
    if (!count)
        unit_fail("%s takes a launch for which it has no candidate", rule->name);
    return valid[choice % count];
}

static void run(const struct rule *rule, const struct aten_launch *launch, struct scope scope,
                unsigned choice)
{
    struct candidate candidate = choose(rule, &scope, choice);
    const struct variant *variant = candidate.variant;
    CUfunction function = function_of(rule, &candidate, &scope);
    struct shape shape;
    assert_null(candidate_shape(&candidate, &scope, &shape));
    scope.params = candidate.numbers;

    void *arguments[ATEN_MAX_PARAMETERS];
    int64_t values[ATEN_MAX_PARAMETERS];
    memcpy(arguments, launch->arguments, sizeof arguments);
    for (size_t i = 0; i < variant->pass_count; i++) {
        const struct passed *passed = &variant->pass[i];
        assert_true(!passed->value || expression_evaluate(passed->value, &scope, &values[i]));
        arguments[i] = passed->value
                           ? (char *)&values[i]
                           : (char *)launch->arguments[passed->parameter] + passed->offset;
    }
    for (size_t i = 0, offset, size; !cuFuncGetParamInfo(function, i, &offset, &size); i++) {
        const struct passed *passed = variant->has_pass ? &variant->pass[i] : NULL;
        if (!passed || !passed->value)
            assert_int_equal(size, passed && passed->size
                                       ? passed->size
                                       : launch->sizes[passed ? passed->parameter : i]);
    }
    assert_false(cuLaunchKernel(function, shape.grid[0], shape.grid[1], shape.grid[2],
                                shape.block[0], shape.block[1], shape.block[2], shape.shared, NULL,
                                arguments, NULL));
    assert_false(cuCtxSynchronize());
}

static struct scope scope_of(const struct aten_launch *launch, struct shape *shape)
{
    *shape = (struct shape){.grid = {1, launch->grid_y, 1}, .block = {128, 1, 1}};
    return (struct scope){.arguments = launch->arguments, .shape = shape, .device = &device};
}

const struct rule *aten_replace(const struct aten_launch *launch, unsigned choice)
{
    struct shape shape;
    struct scope scope = scope_of(launch, &shape);
    size_t count = 0;
    while (count < ATEN_MAX_PARAMETERS && launch->sizes[count])
        count++;
    struct kernel_names *names = kernel_names_new("_Z", launch->name);
    struct rule_list rules = {0};
    assert_false(match_find_rules(policy->patterns, names, &rules));
    kernel_names_free(names);
    unit_defer(free, rules.items);
    if (!rules.count)
        unit_fail("no rule matches %s", launch->name);
    for (size_t i = 0; i < rules.count; i++) {
        const struct rule *rule = rules.items[i];
        struct error error = {0};
        if (signature_fit(&rule->signature, launch->sizes, count, &error) < 0)
            unit_fail("%s: %s", rule->name, error_text(&error));
        if (expression_holds(rule->when, &scope)) {
            run(rule, launch, scope, choice);
            return rule;
        }
    }
    return NULL;
}

uint64_t aten_buffer_bytes(const struct rule *rule, const struct aten_launch *launch, size_t buffer)
{
    struct shape shape;
    struct scope scope = scope_of(launch, &shape);
    const struct field *field = rule->signature.fields;
    while (field->kind != FIELD_POINTER || buffer--)
        field++;
    uint64_t bytes;
    assert_true(field_bytes(field, &scope, &bytes));
    return bytes;
}
