#include "preload/ptx/emit/joins.h"

#define MOST_RUN_DISTANCE 48 /* In instructions. */
#define VECTOR_MASK (PTX_VECTOR_BYTES - 1)

/* Gives the space of an access that could be joined, or PTX_GENERIC. */
static enum ptx_space joinable_space(const struct ptx_variant *variant,
                                     const struct ptx_instruction *access)
{
    const struct ptx_code *code = &variant->kernel->code;
    if (!ptx_is_plain_access(access) || access->guard.kind ||
        ptx_access_size(access) >= PTX_VECTOR_BYTES ||
        variant->kernel->waiting.is_polling[access - code->instructions])
        return PTX_GENERIC;
    uint32_t root = ptx_root_of(&variant->origins, access, ptx_address_of(access));
    enum ptx_space space = root == PTX_NONE ? PTX_GENERIC : ptx_root_space(code, root);
    return space <= PTX_SHARED ? space : PTX_GENERIC;
}

static struct ptx_value address_value(const struct ptx_variant *variant,
                                      const struct ptx_instruction *access, struct ptx_frame *frame)
{
    const struct ptx_operand *address = ptx_address_of(access);
    *frame = (struct ptx_frame){{variant->copies[0], variant->copies[1]}, 64};
    if (address->kind == PTX_REGISTER)
        frame->bits = variant->kernel->code.registers[address->index].bits;
    struct ptx_value value = ptx_lockstep_value(&variant->lockstep, address, frame->bits);
    return ptx_value_without_step(value, 1, *frame);
}

struct ptx_join ptx_join_from(const struct ptx_variant *variant,
                              const struct ptx_instruction *access, unsigned column)
{
    unsigned size = ptx_access_size(access);
    struct ptx_join alone = {.bytes = size, .copies = 1};
    enum ptx_space space = joinable_space(variant, access);
    if (variant->copies[0] == 1 || space == PTX_GENERIC)
        return alone;
    struct ptx_frame frame;
    struct ptx_value address = address_value(variant, access, &frame);
    if (!address.has_step[0] || address.step[0] != size || address.residue % size)
        return alone;
    /* An aligned vector cannot cross a page, so a load may take a little that no copy wants. */
    bool may_exceed = access->opcode == PTX_LD_OP && space == PTX_GLOBAL;
    for (unsigned bytes = PTX_VECTOR_BYTES; bytes > size; bytes /= 2) {
        if (ptx_low_mask(address.known_bits) < bytes - 1)
            continue;
        unsigned skipped = (unsigned)((address.residue + (uint64_t)column * size) % bytes);
        unsigned copies = (bytes - skipped) / size, left = variant->copies[0] - column;
        if (copies > left)
            copies = left;
        if (copies * size >= (may_exceed ? bytes - bytes / 4 : bytes))
            return (struct ptx_join){bytes, skipped, copies};
    }
    return alone;
}

static bool follows(const struct ptx_instruction *access, const struct ptx_instruction *other)
{
    if (other->opcode != access->opcode)
        return false;
    const struct ptx_operand *first = ptx_address_of(access), *second = ptx_address_of(other);
    return first->kind == second->kind && first->index == second->index &&
           second->value == first->value + ptx_access_size(access);
}

static bool starts_run(const struct ptx_code *code, const struct ptx_instruction *access)
{
    uint32_t at = (uint32_t)(access - code->instructions);
    uint32_t first = at > MOST_RUN_DISTANCE ? at - MOST_RUN_DISTANCE : 0;
    for (uint32_t i = first; i < code->instruction_count && i <= at + MOST_RUN_DISTANCE; i++)
        if (follows(access, &code->instructions[i]))
            return true;
    return false;
}

unsigned ptx_run_alignment(const struct ptx_variant *variant, const struct ptx_instruction *access)
{
    if (!variant->plan->vectors || joinable_space(variant, access) == PTX_GENERIC)
        return 0;
    struct ptx_frame frame;
    struct ptx_value address = address_value(variant, access, &frame);
    address = ptx_value_without_step(address, 0, frame);
    uint64_t may_be_set = address.residue | ~ptx_low_mask(address.known_bits) | PTX_VECTOR_BYTES;
    unsigned alignment = 1U << __builtin_ctzll(may_be_set);
    return alignment > ptx_access_size(access) && starts_run(&variant->kernel->code, access)
               ? alignment
               : 0;
}

/* Gives a number that falls whenever some access gets narrower. */
static uint64_t count_joins(struct ptx_variant *variant)
{
    const struct ptx_code *code = &variant->kernel->code;
    uint64_t bytes = 0;
    ptx_lockstep_run(&variant->lockstep);
    variant->join_count = variant->vector_count = 0;
    for (uint32_t i = 0; i < code->instruction_count; i++) {
        const struct ptx_instruction *access = &code->instructions[i];
        if (!ptx_is_plain_access(access))
            continue;
        unsigned alignment = ptx_run_alignment(variant, access), joined = 0;
        for (unsigned column = 0; column < variant->copies[0]; column++)
            joined += ptx_join_from(variant, access, column).copies - 1;
        variant->join_count += joined > 0;
        variant->vector_count += alignment > 0;
        bytes += alignment + joined;
    }
    return bytes;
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
    for (size_t i = recompiled->value_count; i-- > first;) {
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
