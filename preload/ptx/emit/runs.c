#include "preload/ptx/emit/runs.h"

#include <string.h>

#define MOST_DISTANCE 128 /* In instructions. */

enum ptx_space ptx_joinable_space(const struct ptx_variant *variant,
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

struct ptx_value ptx_address_value(const struct ptx_variant *variant,
                                   const struct ptx_instruction *access, struct ptx_frame *frame)
{
    const struct ptx_operand *address = ptx_address_of(access);
    *frame = (struct ptx_frame){{variant->copies[0], variant->copies[1]}, 64};
    if (address->kind == PTX_REGISTER)
        frame->bits = variant->kernel->code.registers[address->index].bits;
    return ptx_lockstep_value(&variant->lockstep, address, frame->bits);
}

/* The vector around a run's first access. */
struct vector {
    const struct ptx_instruction *first;
    struct ptx_value address; /* Of that access, in every copy. */
    unsigned bytes;
    unsigned skipped; /* Bytes before that access. */
};

static bool has_same_base(const struct ptx_instruction *a, const struct ptx_instruction *b)
{
    const struct ptx_operand *first = ptx_address_of(a), *second = ptx_address_of(b);
    return second && first->kind == second->kind && first->index == second->index &&
           a->space == b->space;
}

static uint64_t distance(const struct vector *vector, const struct ptx_instruction *other)
{
    return ptx_address_of(other)->value - ptx_address_of(vector->first)->value;
}

static bool are_apart(const struct ptx_variant *variant, uint32_t a, uint32_t b)
{
    const struct ptx_code *code = &variant->kernel->code;
    enum ptx_space space = ptx_root_space(code, a);
    if (a == b || b == PTX_NONE)
        return false;
    if (space != ptx_root_space(code, b))
        return true;
    if (space == PTX_SHARED)
        return code->symbols[a].kind == PTX_SHARED_ARRAY ||
               code->symbols[b].kind == PTX_SHARED_ARRAY;
    /* Two groups lie in two allocations only where guards say so. */
    return variant->recompiled.pointer_count && a >= code->symbol_count && b >= code->symbol_count;
}

/* The other access may move too, within a run of its own. So it must stay clear of all the aligned
 * 16 bytes around this run. */
static bool may_pass(const struct ptx_variant *variant, const struct vector *vector,
                     const struct ptx_instruction *other)
{
    const struct ptx_instruction *first = vector->first;
    if (!other->effects || (first->opcode == PTX_LD_OP && other->effects == PTX_READS))
        return true;
    if (!ptx_is_plain_access(other) || ptx_access_size(other) > PTX_VECTOR_BYTES)
        return false;
    if (!has_same_base(first, other))
        return are_apart(variant, ptx_root_of(&variant->origins, first, ptx_address_of(first)),
                         ptx_root_of(&variant->origins, other, ptx_address_of(other)));
    if (ptx_low_mask(vector->address.known_bits) >= PTX_VECTOR_BYTES - 1)
        return vector->address.residue % PTX_VECTOR_BYTES + distance(vector, other) >=
               PTX_VECTOR_BYTES;
    return distance(vector, other) + PTX_VECTOR_BYTES >= 2 * (uint64_t)PTX_VECTOR_BYTES;
}

static bool is_member(const struct ptx_variant *variant, const struct vector *vector,
                      uint32_t index)
{
    const struct ptx_instruction *first = vector->first;
    const struct ptx_instruction *other = &variant->kernel->code.instructions[index];
    if (other->opcode != first->opcode || variant->runs[index].bytes ||
        !has_same_base(first, other) ||
        memcmp(&other->type, &first->type, sizeof(first->type)) != 0 ||
        ptx_joinable_space(variant, other) == PTX_GENERIC ||
        !ptx_has_modifiers(other, first->modifiers))
        return false;
    uint64_t offset = vector->skipped + distance(vector, other);
    return offset < vector->bytes && offset % ptx_access_size(other) == 0 &&
           ptx_access_size(other) <= vector->bytes;
}

static bool changes_base(const struct vector *vector, const struct ptx_instruction *other)
{
    const struct ptx_operand *base = ptx_address_of(vector->first);
    for (unsigned i = 0; i < other->result_count; i++)
        if (other->operands[i].kind == base->kind && other->operands[i].index == base->index)
            return true;
    return false;
}

static bool try_run(struct ptx_variant *variant, const struct vector *vector, uint32_t end)
{
    const struct ptx_instruction *instructions = variant->kernel->code.instructions;
    uint32_t first = (uint32_t)(vector->first - instructions), members[MOST_DISTANCE], count = 0;
    uint64_t covered = 0;
    for (uint32_t i = first; i < end && i < first + MOST_DISTANCE; i++) {
        if (is_member(variant, vector, i)) {
            members[count++] = i;
            covered |= ptx_low_mask(ptx_access_size(&instructions[i]))
                       << (vector->skipped + distance(vector, &instructions[i]));
        } else if (!may_pass(variant, vector, &instructions[i])) {
            break;
        }
        if (changes_base(vector, &instructions[i]))
            break;
    }
    if ((unsigned)__builtin_popcountll(covered) <
        ptx_least_wanted(vector->first, ptx_joinable_space(variant, vector->first), vector->bytes))
        return false;
    for (uint32_t i = 0; i < count; i++)
        variant->runs[members[i]] = (struct ptx_run){
            .first = first,
            .bytes = (uint8_t)vector->bytes,
            .offset = (uint8_t)(vector->skipped + distance(vector, &instructions[members[i]])),
            .is_last = i == count - 1,
        };
    return true;
}

static void start_run(struct ptx_variant *variant, const struct ptx_instruction *access,
                      uint32_t end)
{
    struct ptx_frame frame;
    struct vector vector = {.first = access, .address = ptx_address_value(variant, access, &frame)};
    for (int d = 0; d < 2; d++)
        vector.address = ptx_value_without_step(vector.address, d, frame);
    for (vector.bytes = PTX_VECTOR_BYTES; vector.bytes > ptx_access_size(access);
         vector.bytes /= 2) {
        vector.skipped = (unsigned)(vector.address.residue % vector.bytes);
        if (ptx_low_mask(vector.address.known_bits) >= vector.bytes - 1 &&
            vector.skipped % ptx_access_size(access) == 0 && try_run(variant, &vector, end))
            return;
    }
}

void ptx_runs_find(struct ptx_variant *variant)
{
    const struct ptx_flow *flow = &variant->kernel->flow;
    memset(variant->runs, 0, flow->code->instruction_count * sizeof(*variant->runs));
    for (uint32_t b = 0; variant->plan->vectors && b < flow->block_count; b++) {
        for (uint32_t i = flow->blocks[b].first; i < flow->blocks[b].end; i++) {
            const struct ptx_instruction *access = &flow->code->instructions[i];
            if (!variant->runs[i].bytes && ptx_joinable_space(variant, access) != PTX_GENERIC)
                start_run(variant, access, flow->blocks[b].end);
        }
    }
}
