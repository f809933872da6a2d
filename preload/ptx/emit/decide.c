#include "preload/ptx/emit/decide.h"

#include "preload/ptx/emit/aliasing.h"
#include "preload/ptx/emit/geometry.h"
#include "preload/ptx/emit/joins.h"
#include "preload/ptx/emit/partings.h"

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
    return ptx_partings_choose(variant, error);
}
