#include "preload/ptx/emit/aliasing.h"

#include <string.h>

static void group_by_allocation(struct ptx_variant *variant, unsigned *group_count)
{
    const struct ptx_facts *facts = &variant->kernel->facts;
    struct ptx_origins *origins = &variant->origins;
    uint64_t allocations[RECOMPILED_MAX_POINTERS];
    for (size_t i = 0; i < facts->pointer_count; i++) {
        uint64_t allocation = variant->launch->allocations[i];
        if (!allocation)
            continue;
        unsigned group = 0;
        while (group < *group_count && allocations[group] != allocation)
            group++;
        if (group == *group_count)
            allocations[(*group_count)++] = allocation;
        struct pointer_guard guard = {facts->pointers[i].field, (uint8_t)group};
        origins->pointers[origins->pointer_count++] = guard;
        variant->recompiled.pointers[variant->recompiled.pointer_count++] = guard;
    }
}

/* A null pointer leads to no memory, for as long as a guard keeps it null. Any other word that lies
 * in no allocation stays an integer, so an address made of it is of unknown origin. */
static void group_null_pointers(struct ptx_variant *variant, unsigned *group_count)
{
    const struct ptx_kernel *kernel = variant->kernel;
    const struct ptx_launch *launch = variant->launch;
    struct recompiled *recompiled = &variant->recompiled;
    for (size_t i = 0; i < kernel->facts.pointer_count; i++) {
        struct argument_field field = kernel->facts.pointers[i].field;
        if (!(ptx_field_uses(&kernel->fields, field) & PTX_USED_AS_GLOBAL) ||
            launch->allocations[i] || ptx_launch_changes(launch, field) ||
            recompiled_field_value(launch->arguments, field))
            continue;
        recompiled->values[recompiled->value_count++] = (struct value_guard){field, UINT64_MAX, 0};
        variant->origins.is_null[*group_count] = true;
        variant->origins.pointers[variant->origins.pointer_count++] =
            (struct pointer_guard){field, (uint8_t)(*group_count)++};
    }
}

/* A compiler may move a restricted access across anything: a barrier, an atomic or inline PTX. */
static bool orders_accesses(const struct ptx_kernel *kernel)
{
    for (uint32_t i = 0; i < kernel->code.instruction_count; i++) {
        const struct ptx_instruction *instruction = &kernel->code.instructions[i];
        if (instruction->effects & (PTX_READS | PTX_WRITES) && !ptx_is_plain_access(instruction))
            return true;
    }
    return kernel->effects & (PTX_BARRIER | PTX_WARP | PTX_HARDWARE);
}

static bool may_restrict(struct ptx_usage usage, struct ptx_usage elsewhere, bool is_ordered)
{
    if (elsewhere.is_written)
        return false;
    return usage.is_written ? !elsewhere.is_read && !is_ordered : usage.is_read;
}

static int find_groups(struct ptx_variant *variant, struct ptx_usage *elsewhere)
{
    const struct ptx_code *code = &variant->kernel->code;
    const struct ptx_usage *usages =
        ptx_origins_usage(&variant->origins, &variant->arena, elsewhere);
    if (!usages)
        return -1;
    /* An argument may point into a __device__ variable. */
    for (uint32_t i = 0; i < code->symbol_count; i++) {
        elsewhere->is_read |= code->symbols[i].kind == PTX_GLOBAL_VARIABLE && usages[i].is_read;
        elsewhere->is_written |=
            code->symbols[i].kind == PTX_GLOBAL_VARIABLE && usages[i].is_written;
    }
    memset(variant->groups, 0, sizeof(variant->groups));
    for (size_t i = variant->origins.pointer_count; i-- > 0;) {
        const struct pointer_guard *pointer = &variant->origins.pointers[i];
        variant->groups[pointer->group].field = pointer->field;
        variant->groups[pointer->group].usage = usages[code->symbol_count + pointer->group];
    }
    return 0;
}

static int restrict_groups(struct ptx_variant *variant)
{
    unsigned group_count = 0;
    variant->origins.code = &variant->kernel->code;
    group_by_allocation(variant, &group_count);
    unsigned allocation_count = group_count;
    group_null_pointers(variant, &group_count);
    struct ptx_usage elsewhere;
    if (ptx_origins_find(&variant->origins, &variant->arena) < 0 ||
        find_groups(variant, &elsewhere) < 0)
        return -1;
    bool is_ordered = orders_accesses(variant->kernel);
    for (unsigned i = 0; i < allocation_count; i++) {
        struct ptx_group *group = &variant->groups[i];
        group->is_restricted = may_restrict(group->usage, elsewhere, is_ordered);
        variant->restricted_count += group->is_restricted;
    }
    return 0;
}

int ptx_aliasing_choose(struct ptx_variant *variant, struct error *error)
{
    struct recompiled *recompiled = &variant->recompiled;
    struct ptx_usage elsewhere;
    if (variant->plan->no_alias && restrict_groups(variant) < 0)
        return error_no_memory(error);
    if (!variant->restricted_count) {
        recompiled->pointer_count = recompiled->value_count = 0;
        variant->origins = variant->kernel->origins;
        if (find_groups(variant, &elsewhere) < 0)
            return error_no_memory(error);
    }
    for (size_t i = 0; i < RECOMPILED_MAX_POINTERS; i++)
        if (variant->groups[i].usage.is_read || variant->groups[i].usage.is_written)
            recompiled->bases[recompiled->base_count++] = variant->groups[i].field;
    return 0;
}
