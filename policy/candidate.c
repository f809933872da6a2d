#include "policy/candidate.h"

#include "policy/base/chars.h"
#include "policy/base/text.h"

#include <inttypes.h>
#include <stdlib.h>

uint64_t candidate_count(const struct variant *variant)
{
    uint64_t total = 0;
    for (size_t group = 0; group < variant->group_count; group++) {
        uint64_t product = 1;
        for (size_t i = 0; i < variant->param_count; i++)
            if (__builtin_mul_overflow(product, variant->groups[group].axes[i].count, &product))
                return UINT64_MAX;
        if (__builtin_add_overflow(total, product, &total))
            return UINT64_MAX;
    }
    return total;
}

static const struct axis *axis_of(const struct candidate *candidate, size_t param)
{
    return &candidate->variant->groups[candidate->group].axes[param];
}

const struct param_value *candidate_value(const struct candidate *candidate, size_t param)
{
    return &axis_of(candidate, param)->values[candidate->choices[param]];
}

void candidate_choose(struct candidate *candidate, size_t param, size_t choice)
{
    candidate->choices[param] = choice;
    candidate->numbers[param] = candidate_value(candidate, param)->number;
}

void candidate_first(struct candidate *candidate, const struct variant *variant, size_t group)
{
    *candidate = (struct candidate){.variant = variant, .group = group};
    for (size_t i = 0; i < variant->param_count; i++)
        candidate_choose(candidate, i, 0);
}

bool candidate_next(struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    for (size_t i = variant->param_count; i-- > 0;) {
        size_t choice = (candidate->choices[i] + 1) % axis_of(candidate, i)->count;
        candidate_choose(candidate, i, choice);
        if (choice)
            return true;
    }
    if (candidate->group + 1 == variant->group_count)
        return false;
    candidate_first(candidate, variant, candidate->group + 1);
    return true;
}

static inline bool evaluate_size(const struct expression *expression, const struct scope *scope,
                                 int64_t least, uint32_t *size)
{
    int64_t value;
    if (!expression_evaluate(expression, scope, &value) || value < least || value > UINT32_MAX)
        return false;
    *size = (uint32_t)value;
    return true;
}

/* Leaves the sizes alone where the key is absent. */
static inline bool evaluate_dimensions(const struct dimensions *dimensions,
                                       const struct scope *scope, uint32_t *sizes)
{
    if (!dimensions->count)
        return true;
    sizes[1] = sizes[2] = 1;
    return evaluate_size(dimensions->values[0], scope, 1, &sizes[0]) &&
           (dimensions->count < 2 || evaluate_size(dimensions->values[1], scope, 1, &sizes[1])) &&
           (dimensions->count < 3 || evaluate_size(dimensions->values[2], scope, 1, &sizes[2]));
}

static inline bool cover_threads(const struct shape *original, struct shape *shape)
{
    for (size_t i = 0; i < 3; i++) {
        uint64_t blocks = original->grid[i];
        if (shape->block[i] != original->block[i])
            blocks = (blocks * original->block[i] + shape->block[i] - 1) / shape->block[i];
        if (blocks == 0 || blocks > UINT32_MAX || shape->block[i] == 0)
            return false;
        shape->grid[i] = (uint32_t)blocks;
    }
    return true;
}

static inline const char *evaluate_shape(const struct variant *variant, const struct scope *scope,
                                         struct shape *shape)
{
    *shape = *scope->shape;
    if (!evaluate_dimensions(&variant->block, scope, shape->block))
        return "its block is not from 1 to 2^32 - 1 in each dimension";
    if (variant->grid.count ? !evaluate_dimensions(&variant->grid, scope, shape->grid)
                            : !cover_threads(scope->shape, shape))
        return "its grid is not from 1 to 2^32 - 1 in each dimension";
    if (!evaluate_dimensions(&variant->cluster, scope, shape->cluster))
        return "its cluster is not from 1 to 2^32 - 1 in each dimension";
    if (variant->shared && !evaluate_size(variant->shared, scope, 0, &shape->shared))
        return "its shared bytes are not from 0 to 2^32 - 1";
    shape->cooperative |= variant->cooperative;
    return NULL;
}

bool variant_evaluate_scratch(const struct variant *variant, const struct scope *scope,
                              uint64_t bytes[POLICY_MAX_SCRATCH])
{
    uint64_t total = 0;
    for (size_t i = 0; i < variant->scratch_count; i++) {
        uint32_t size;
        if (!evaluate_size(variant->scratch[i].bytes, scope, 0, &size))
            return false;
        bytes[i] = size;
        total += round_up(size, POLICY_SCRATCH_ALIGNMENT);
    }
    return total <= (uint64_t)POLICY_MAX_SCRATCH_MIB << 20;
}

__attribute__((noinline)) static const char *
evaluate_launches(const struct variant *variant, const struct scope *scope, struct shape *shape)
{
    uint64_t bytes[POLICY_MAX_SCRATCH];
    _Static_assert(POLICY_MAX_SCRATCH_MIB == 256, "the sentence names the limit");
    if (!variant_evaluate_scratch(variant, scope, bytes))
        return "its scratch memory is not from 0 to 256 MiB";
    const char *obstacle = NULL;
    for (size_t i = 0; !obstacle && i < variant->launch_count; i++)
        obstacle = evaluate_shape(&variant->launches[i], scope, shape);
    return obstacle;
}

const char *candidate_variant_shape(const struct variant *variant, const struct scope *scope,
                                    struct shape *shape)
{
    if (!expression_holds(variant->when, scope))
        return "its `when` does not hold";
    return variant->launch_count ? evaluate_launches(variant, scope, shape)
                                 : evaluate_shape(variant, scope, shape);
}

const char *candidate_shape(const struct candidate *candidate, const struct scope *scope,
                            struct shape *shape)
{
    struct scope own = *scope;
    own.params = candidate->numbers;
    return candidate_variant_shape(candidate->variant, &own, shape);
}

static char *substitute(const struct candidate *candidate, const char *rest, bool bare)
{
    struct text_builder text = {0};
    struct mention mention;
    for (const char *c = rest; chars_find_mention(c, bare, &mention); c = mention.end) {
        int param = variant_find_param(candidate->variant, mention.name, mention.length);
        if (param < 0)
            continue;
        text_append_format(&text, "%.*s%s", (int)(mention.start - rest), rest,
                           candidate_value(candidate, (size_t)param)->text);
        rest = mention.end;
    }
    text_append(&text, rest, strlen(rest));
    return text_finish(&text);
}

char *candidate_expand(const struct candidate *candidate, const char *text)
{
    return substitute(candidate, text, false);
}

char *candidate_kernel(const struct candidate *candidate)
{
    return substitute(candidate, candidate->variant->kernel, true);
}

static bool kernel_mentions(const char *kernel, const char *name)
{
    struct mention mention;
    for (; kernel && chars_find_mention(kernel, true, &mention); kernel = mention.end)
        if (chars_equals(mention.name, mention.length, name))
            return true;
    return false;
}

static bool is_put_into_kernel(const struct variant *variant, const char *name)
{
    for (size_t i = 0; i < variant->launch_count; i++)
        if (kernel_mentions(variant->launches[i].kernel, name))
            return true;
    return kernel_mentions(variant->kernel, name);
}

char *candidate_defines(const struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    struct text_builder text = {0};
    for (size_t i = 0; i < variant->param_count; i++)
        if (!is_put_into_kernel(variant, variant->param_names[i]))
            text_append_format(&text, "#define %s %s\n", variant->param_names[i],
                               candidate_value(candidate, i)->text);
    return text_finish(&text);
}

bool variant_evaluate_constants(const struct variant *variant, const struct scope *scope,
                                struct constant_values *values)
{
    *values = (struct constant_values){0};
    for (size_t i = 0; i < variant->constant_count; i++)
        if (!expression_evaluate(variant->constants[i].value, scope, &values->numbers[i]))
            return false;
    return true;
}

char *candidate_compiled_kernel(const struct candidate *candidate,
                                const struct constant_values *values)
{
    const struct variant *variant = candidate->variant;
    char *kernel = candidate_kernel(candidate);
    const char *rest = text_or_empty(kernel);
    struct text_builder text = {.failed = !kernel};
    struct mention mention;
    for (const char *c = rest; chars_find_mention(c, true, &mention); c = mention.end) {
        for (size_t i = 0; i < variant->constant_count; i++) {
            if (!chars_equals(mention.name, mention.length, variant->constants[i].name))
                continue;
            text_append_format(&text, "%.*s%" PRId64, (int)(mention.start - rest), rest,
                               values->numbers[i]);
            rest = mention.end;
        }
    }
    text_append(&text, rest, strlen(rest));
    free(kernel);
    return text_finish(&text);
}

char *candidate_compiled_defines(const struct candidate *candidate,
                                 const struct constant_values *values)
{
    const struct variant *variant = candidate->variant;
    char *params = candidate_defines(candidate);
    struct text_builder text = {.failed = !params};
    text_append_format(&text, "%s", text_or_empty(params));
    free(params);
    for (size_t i = 0; i < variant->constant_count; i++)
        if (!is_put_into_kernel(variant, variant->constants[i].name))
            text_append_format(&text, "#define %s %" PRId64 "\n", variant->constants[i].name,
                               values->numbers[i]);
    return text_finish(&text);
}

char *candidate_text(const struct candidate *candidate)
{
    const struct variant *variant = candidate->variant;
    struct text_builder text = {0};
    text_append_format(&text, "%s", variant->name);
    for (size_t i = 0; i < variant->param_count; i++)
        text_append_format(&text, " %s=%s", variant->param_names[i],
                           candidate_value(candidate, i)->text);
    return text_finish(&text);
}

int variant_find_param(const struct variant *variant, const char *name, size_t length)
{
    for (size_t i = 0; i < variant->param_count; i++)
        if (chars_equals(name, length, variant->param_names[i]))
            return (int)i;
    return -1;
}

bool candidate_next_in_group(struct candidate *candidate)
{
    size_t group = candidate->group;
    return candidate_next(candidate) && candidate->group == group;
}

enum source_type source_type_of(const char *path)
{
    static const char *const compiled[] = {".cu",  ".cuh", ".cpp", ".cc",
                                           ".cxx", ".h",   ".hpp", NULL};
    static const char *const images[] = {".ptx", ".cubin", ".fatbin", NULL};
    const char *ending = text_or_empty(strrchr(path, '.'));
    if (chars_index(ending, strlen(ending), compiled) >= 0)
        return SOURCE_CUDA;
    return chars_index(ending, strlen(ending), images) >= 0 ? SOURCE_IMAGE : SOURCE_UNKNOWN;
}
