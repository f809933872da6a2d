#include "preload/ptx/emit/decide.h"

#include "preload/ptx/emit/aliasing.h"
#include "preload/ptx/emit/geometry.h"
#include "preload/ptx/emit/joins.h"
#include "preload/ptx/emit/partings.h"
#include "preload/ptx/emit/runs.h"

#define MOST_FOLDED (RECOMPILED_MAX_VALUES * 2 / 3) /* The rest are for alignments. */

unsigned ptx_plan_transformations(const struct ptx_plan *plan)
{
    const bool uses[TRANSFORM_COUNT] = {
        [TRANSFORM_CONSTANTS] = plan->constants,
        [TRANSFORM_NO_ALIAS] = plan->no_alias,
        [TRANSFORM_REGISTERS] = plan->least_blocks > 0,
        [TRANSFORM_RESHAPE] = plan->block[0] || plan->block[1],
        [TRANSFORM_MERGE] = plan->merged[0] > 1 || plan->merged[1] > 1 || plan->packed > 1,
        [TRANSFORM_VECTORS] = plan->vectors,
        [TRANSFORM_UNROLL] = plan->unroll > 0,
        [TRANSFORM_OVERLAP] = plan->overlap,
    };
    unsigned set = 0;
    for (int i = 0; i < TRANSFORM_COUNT; i++)
        set |= (unsigned)uses[i] << i;
    return set;
}

static int check_obstacles(const struct ptx_variant *variant, struct error *error)
{
    unsigned used = ptx_plan_transformations(variant->plan);
    for (int i = 0; i < TRANSFORM_COUNT; i++)
        if (used & 1U << i && variant->kernel->facts.obstacles[i])
            return error_set(error, "%s is not allowed. %s", transformation_names[i],
                             variant->kernel->facts.obstacles[i]);
    if (variant->plan->unroll > PTX_MOST_UNROLL)
        return error_set(error, "loops are unrolled at most %d times", PTX_MOST_UNROLL);
    return 0;
}

/* A word of over 32 significant bits is an address or a seed, and would not come again. */
static bool is_worth_folding(const struct ptx_field *field, uint64_t value)
{
    if (field->uses & PTX_USED_AS_FLOAT || !(field->uses & PTX_USED_AS_INTEGER))
        return false;
    if (field->uses & PTX_USED_AS_POINTER)
        return value == 0;
    return value <= UINT32_MAX || -value <= UINT32_MAX;
}

static void fold_constants(struct ptx_variant *variant)
{
    const struct ptx_fields *fields = &variant->kernel->fields;
    struct recompiled *recompiled = &variant->recompiled;
    for (size_t i = 0; i < fields->count && recompiled->value_count < MOST_FOLDED; i++) {
        struct argument_field place = fields->items[i].place;
        uint64_t value = recompiled_field_value(variant->launch->arguments, place);
        if (is_worth_folding(&fields->items[i], value) && !ptx_variant_guard(variant, place) &&
            !ptx_launch_changes(variant->launch, place))
            recompiled->values[recompiled->value_count++] =
                (struct value_guard){place, ptx_low_mask(place.size * 8U), value};
    }
}

/* The addresses in a counted loop are adjacent only in the emitted source, so it is the compiler
 * that joins those accesses. It needs to know their alignment. */
static void align_group(struct ptx_variant *variant, const struct ptx_instruction *access)
{
    uint32_t root = ptx_root_of(&variant->origins, access, ptx_address_of(access));
    if (root == PTX_NONE || root < variant->kernel->code.symbol_count)
        return;
    struct ptx_group *group = &variant->groups[root - variant->kernel->code.symbol_count];
    struct recompiled *recompiled = &variant->recompiled;
    const struct value_guard *guard = ptx_variant_guard(variant, group->field);
    size_t index = guard ? (size_t)(guard - recompiled->values) : recompiled->value_count;
    if (index == RECOMPILED_MAX_VALUES ||
        recompiled_field_value(variant->launch->arguments, group->field) % PTX_VECTOR_BYTES)
        return;
    if (!guard)
        recompiled->values[recompiled->value_count++] = (struct value_guard){.field = group->field};
    recompiled->values[index].mask |= PTX_VECTOR_BYTES - 1;
    group->is_aligned = variant->has_runs = true;
}

static int count_loops(struct ptx_variant *variant, bool is_final)
{
    const struct ptx_flow *flow = &variant->kernel->flow;
    struct ptx_counted_loops *counted = &variant->counted;
    *counted = (struct ptx_counted_loops){
        .flow = flow,
        .definitions = &variant->kernel->definitions,
        .guards = &variant->recompiled,
        .may_part = variant->lockstep.may_part,
        .only_estimates = !is_final,
    };
    if (ptx_counted_loops_find(counted, &variant->arena) < 0)
        return -1;
    for (uint32_t b = 0; counted->iterations && variant->plan->vectors && b < flow->exit; b++) {
        for (uint32_t i = flow->blocks[b].first; counted->iterations[b] && i < flow->blocks[b].end;
             i++) {
            const struct ptx_instruction *access = &flow->code->instructions[i];
            if (access->opcode == PTX_LD_OP && ptx_joinable_space(variant, access) == PTX_GLOBAL)
                align_group(variant, access);
        }
    }
    return 0;
}

int ptx_decide(struct ptx_variant *variant, bool is_final, struct error *error)
{
    variant->recompiled.parameter_count = variant->kernel->facts.parameter_count;
    variant->recompiled.variable_count = variant->kernel->facts.variable_count;
    variant->recompiled.overlaps = variant->plan->overlap;
    if (check_obstacles(variant, error) < 0 || ptx_geometry_choose(variant, error) < 0 ||
        ptx_aliasing_choose(variant, error) < 0)
        return -1;
    if (variant->plan->constants)
        fold_constants(variant);
    ptx_geometry_describe_copies(variant, &variant->lockstep);
    variant->runs = arena_array(&variant->arena, variant->kernel->code.instruction_count,
                                sizeof(*variant->runs));
    if (!variant->runs || ptx_lockstep_allocate(&variant->lockstep, &variant->arena) < 0)
        return error_no_memory(error);
    ptx_joins_choose(variant, is_final);
    if (variant->plan->constants && count_loops(variant, is_final) < 0)
        return error_no_memory(error);
    return ptx_partings_choose(variant, error);
}
