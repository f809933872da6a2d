#include "preload/ptx/emit/joins.h"

#include "preload/ptx/emit/runs.h"

#define MOST_WEAKENING_WORK 200000 /* Guards times instructions. */
#define VECTOR_MASK (PTX_VECTOR_BYTES - 1)

/* For an address of unknown origin, such as a pointer from memory. */
static struct ptx_join join_if_aligned(const struct ptx_variant *variant,
                                       const struct ptx_instruction *access, unsigned column)
{
    unsigned size = ptx_access_size(access);
    struct ptx_frame frame;
    struct ptx_value address = ptx_address_value(variant, access, &frame);
    unsigned copies = 1;
    while (address.has_step[0] && address.step[0] == size &&
           2 * copies * size <= PTX_VECTOR_BYTES && column + 2 * copies <= variant->copies[0])
        copies *= 2;
    return (struct ptx_join){.bytes = copies * size, .copies = copies, .is_checked = copies > 1};
}

struct ptx_join ptx_join_from(const struct ptx_variant *variant,
                              const struct ptx_instruction *access, unsigned column)
{
    unsigned size = ptx_access_size(access);
    struct ptx_join alone = {.bytes = size, .copies = 1};
    enum ptx_space space = ptx_joinable_space(variant, access);
    if (variant->copies[0] > 1 && ptx_may_join(variant, access) && access->space <= PTX_GLOBAL &&
        ptx_root_of(&variant->origins, access, ptx_address_of(access)) == PTX_NONE)
        return join_if_aligned(variant, access, column);
    if (variant->copies[0] == 1 || space == PTX_GENERIC)
        return alone;
    struct ptx_frame frame;
    struct ptx_value address = ptx_address_value(variant, access, &frame);
    address = ptx_value_without_step(address, 1, frame);
    if (!address.has_step[0] || address.step[0] != size || address.residue % size)
        return alone;

    for (unsigned bytes = PTX_VECTOR_BYTES; bytes > size; bytes /= 2) {
        if (ptx_low_mask(address.known_bits) < bytes - 1)
            continue;
        unsigned skipped = (unsigned)((address.residue + (uint64_t)column * size) % bytes);
        unsigned copies = (bytes - skipped) / size, left = variant->copies[0] - column;
        if (copies > left)
            copies = left;
        if (copies * size >= ptx_least_wanted(access, space, bytes))
            return (struct ptx_join){bytes, skipped, copies, false};
    }
    return alone;
}

/* Gives a number that falls whenever some access gets narrower, or copies may part at a barrier. */
static uint64_t count_joins(struct ptx_variant *variant)
{
    const struct ptx_code *code = &variant->kernel->code;
    uint64_t count = 0;
    ptx_lockstep_run(&variant->lockstep);
    ptx_runs_find(variant);
    variant->has_runs = false;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *access = &code->instructions[i];
        variant->has_runs |= variant->runs[i].bytes > 0;
        count += variant->runs[i].is_unaligned ? 0 : variant->runs[i].bytes;
        for (unsigned column = 0; ptx_is_plain_access(access) && column < variant->copies[0];
             column++)
            count += ptx_join_from(variant, access, column).copies - 1;
    }
    for (uint32_t i = 0; i < variant->kernel->flow.block_count; i++)
        count += variant->kernel->flow.blocks[i].encloses_barrier && !variant->lockstep.may_part[i];
    return count;
}

static void guard_alignments(struct ptx_variant *variant)
{
    const struct ptx_fields *fields = &variant->kernel->fields;
    struct recompiled *recompiled = &variant->recompiled;
    for (size_t i = 0; i < fields->count && recompiled->value_count < RECOMPILED_MAX_VALUES; i++) {
        const struct ptx_field *field = &fields->items[i];
        uint64_t value = recompiled_field_value(variant->launch->arguments, field->place);
        uint64_t mask = (value - 1) & ~value & VECTOR_MASK;
        /* A counter is a multiple of something only by chance. */
        bool may_change = !(field->uses & PTX_USED_AS_POINTER) &&
                          ptx_launch_changes(variant->launch, field->place);
        if (mask && !may_change && field->uses & ~(unsigned)PTX_USED_AS_FLOAT &&
            !ptx_variant_guard(variant, field->place))
            recompiled->values[recompiled->value_count++] =
                (struct value_guard){field->place, mask, 0};
    }
}

static void weaken_guards(struct ptx_variant *variant, size_t first, uint64_t best)
{
    struct recompiled *recompiled = &variant->recompiled;
    size_t affordable = MOST_WEAKENING_WORK / variant->kernel->code.instruction_count;
    for (size_t i = recompiled->value_count; i-- > first && affordable--;) {
        struct value_guard *guard = &recompiled->values[i];
        uint64_t strongest = guard->mask;
        guard->mask = 0;
        while (guard->mask != strongest && best && count_joins(variant) < best)
            guard->mask = guard->mask * 2 + 1;
        if (!guard->mask)
            *guard = recompiled->values[--recompiled->value_count];
    }
    count_joins(variant);
}

void ptx_joins_choose(struct ptx_variant *variant, bool is_final)
{
    size_t first = variant->recompiled.value_count;
    if (variant->plan->vectors || (variant->copies[0] > 1 && variant->plan->merged_adjacent)) {
        variant->lockstep.shared_alignment = PTX_VECTOR_BYTES;
        guard_alignments(variant);
    }
    uint64_t best = count_joins(variant);
    if (is_final && variant->recompiled.value_count > first)
        weaken_guards(variant, first, best);
}
