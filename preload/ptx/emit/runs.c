#include "preload/ptx/emit/runs.h"

#include <string.h>

#define MOST_DISTANCE 128 /* In instructions. */

bool ptx_may_join(const struct ptx_variant *variant, const struct ptx_instruction *access)
{
    return ptx_is_plain_access(access) && !access->guard.kind &&
           ptx_access_size(access) < PTX_VECTOR_BYTES &&
           !ptx_kernel_needs_volatile(variant->kernel, access);
}

enum ptx_space ptx_joinable_space(const struct ptx_variant *variant,
                                  const struct ptx_instruction *access)
{
    const struct ptx_code *code = &variant->kernel->code;
    if (!ptx_may_join(variant, access))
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

    unsigned bytes;
    unsigned skipped; /* Bytes before that access. */
    bool is_unaligned;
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

/* The bytes of the vector that another instruction may touch, as a bit for each. Runs of loads are
 * found first, so a load may by now stand for its whole run, or for no access at all. */
static uint64_t touched_bytes(const struct ptx_variant *variant, const struct vector *vector,
                              uint32_t index)
{
    const struct ptx_instruction *first = vector->first;
    const struct ptx_instruction *other = &variant->kernel->code.instructions[index];
    struct ptx_run run = other->opcode == PTX_LD_OP ? variant->runs[index] : (struct ptx_run){0};
    if (!other->effects || (first->opcode == PTX_LD_OP && other->effects == PTX_READS) ||
        (run.bytes && run.first != index))
        return 0;
    if (!ptx_is_plain_access(other))
        return UINT64_MAX;
    if (!has_same_base(first, other))
        return are_apart(variant, ptx_root_of(&variant->origins, first, ptx_address_of(first)),
                         ptx_root_of(&variant->origins, other, ptx_address_of(other)))
                   ? 0
                   : UINT64_MAX;
    uint64_t start = vector->skipped + distance(vector, other) - run.offset, touched = 0;
    for (uint64_t i = 0; i < (run.bytes ? run.bytes : ptx_access_size(other)); i++)
        touched |= start + i < vector->bytes ? UINT64_C(1) << (start + i) : 0;
    return touched;
}

/* Like touched_bytes, for an access that could join the run. */
static uint64_t member_bytes(const struct ptx_variant *variant, const struct vector *vector,
                             uint32_t index)
{
    const struct ptx_instruction *first = vector->first;
    const struct ptx_instruction *other = &variant->kernel->code.instructions[index];
    if (other->opcode != first->opcode || variant->runs[index].bytes ||
        !has_same_base(first, other) ||
        memcmp(&other->type, &first->type, sizeof(first->type)) != 0 ||
        ptx_joinable_space(variant, other) == PTX_GENERIC ||
        !ptx_has_modifiers(other, first->modifiers))
        return 0;
    uint64_t offset = vector->skipped + distance(vector, other);
    unsigned size = ptx_access_size(other);
    return offset < vector->bytes && offset % size == 0 && size <= vector->bytes
               ? ptx_low_mask(size) << offset
               : 0;
}

static bool changes_base(const struct vector *vector, const struct ptx_instruction *other)
{
    const struct ptx_operand *base = ptx_address_of(vector->first);
    for (unsigned i = 0; i < other->result_count; i++)
        if (other->operands[i].kind == base->kind && other->operands[i].index == base->index)
            return true;
    return false;
}

/* A run of loads may go on through blocks that can be entered only from its own, and left only
 * forward. Gives the instruction at which it must end. */
static uint32_t find_reach(const struct ptx_flow *flow, uint32_t first)
{
    uint32_t last = first, limit = flow->blocks[first].end + MOST_DISTANCE;
    for (; last + 1 < flow->exit && flow->blocks[last].end < limit; last++) {
        const struct ptx_block *next = &flow->blocks[last + 1];
        if (flow->blocks[last].taken <= last ||
            (next->is_target && (next->sources[0] < first || next->sources[1] > last)))
            break;
    }
    return flow->blocks[last].end;
}

static bool try_run(struct ptx_variant *variant, const struct vector *vector, uint32_t end)
{
    const struct ptx_instruction *instructions = variant->kernel->code.instructions;
    uint32_t first = (uint32_t)(vector->first - instructions), members[MOST_DISTANCE], count = 0;
    uint64_t covered = 0, overwritten = 0;
    uint32_t skipped_until = 0; /* What a branch can skip is no part of the run. */
    bool is_load = vector->first->opcode == PTX_LD_OP;
    for (uint32_t i = first; i < end && i < first + MOST_DISTANCE; i++) {
        if (instructions[i].opcode == PTX_BRA_OP &&
            instructions[i].operands[0].index > skipped_until)
            skipped_until = instructions[i].operands[0].index;
        uint64_t own = i < skipped_until ? 0 : member_bytes(variant, vector, i);
        uint64_t touched = own ? 0 : touched_bytes(variant, vector, i);
        /* No load may move above a store of its bytes, and no store below an access of its. */
        if (own && !(is_load && own & overwritten)) {
            members[count++] = i;
            covered |= own;
        }
        overwritten |= touched;
        if ((!is_load && touched & covered) || changes_base(vector, &instructions[i]))
            break;
    }
    enum ptx_space space = ptx_joinable_space(variant, vector->first);
    unsigned wanted = vector->is_unaligned ? vector->bytes
                                           : ptx_least_wanted(vector->first, space, vector->bytes);
    if ((unsigned)__builtin_popcountll(covered) < wanted)
        return false;
    for (uint32_t i = 0; i < count; i++)
        variant->runs[members[i]] = (struct ptx_run){
            .first = first,
            .bytes = (uint8_t)vector->bytes,
            .offset = (uint8_t)(vector->skipped + distance(vector, &instructions[members[i]])),
            .is_unaligned = vector->is_unaligned,
            .is_last = i == count - 1,
        };
    return true;
}

/* Many small loads of any alignment become a few of the aligned words that they lie in. */
static void start_unaligned_run(struct ptx_variant *variant, const struct ptx_instruction *load,
                                uint32_t end)
{
    const struct ptx_instruction *instructions = variant->kernel->code.instructions;
    struct vector vector = {.first = load, .is_unaligned = true};
    unsigned size = ptx_access_size(load);
    if (load->opcode != PTX_LD_OP || size > 2 || ptx_joinable_space(variant, load) != PTX_GLOBAL)
        return;
    for (const struct ptx_instruction *other = load;
         other < instructions + end && other < load + MOST_DISTANCE; other++) {
        if (other->opcode != PTX_LD_OP || !has_same_base(load, other) ||
            variant->runs[other - instructions].bytes)
            continue;
        uint64_t before = -distance(&vector, other);
        if (before < PTX_VECTOR_BYTES && before > vector.skipped && before % size == 0)
            vector.skipped = (unsigned)before;
    }
    for (vector.bytes = PTX_VECTOR_BYTES; vector.bytes >= sizeof(uint64_t); vector.bytes /= 2) {
        vector.skipped %= vector.bytes;
        if (try_run(variant, &vector, end))
            return;
    }
}

static void start_run(struct ptx_variant *variant, const struct ptx_instruction *access,
                      uint32_t end)
{
    struct ptx_frame frame;
    struct ptx_value address = ptx_address_value(variant, access, &frame);
    struct vector vector = {.first = access};
    for (int d = 0; d < 2; d++)
        address = ptx_value_without_step(address, d, frame);
    for (vector.bytes = PTX_VECTOR_BYTES; vector.bytes > ptx_access_size(access);
         vector.bytes /= 2) {
        vector.skipped = (unsigned)(address.residue % vector.bytes);
        if (ptx_low_mask(address.known_bits) >= vector.bytes - 1 &&
            vector.skipped % ptx_access_size(access) == 0 && try_run(variant, &vector, end))
            return;
    }
    start_unaligned_run(variant, access, end);
}

static void find_runs_of(struct ptx_variant *variant, enum ptx_opcode opcode)
{
    const struct ptx_flow *flow = &variant->kernel->flow;
    for (uint32_t b = 0; b < flow->block_count; b++) {
        for (uint32_t i = flow->blocks[b].first; i < flow->blocks[b].end; i++) {
            const struct ptx_instruction *access = &flow->code->instructions[i];
            if (access->opcode == opcode && !variant->runs[i].bytes &&
                ptx_joinable_space(variant, access) != PTX_GENERIC)
                start_run(variant, access,
                          opcode == PTX_LD_OP ? find_reach(flow, b) : flow->blocks[b].end);
        }
    }
}

void ptx_runs_find(struct ptx_variant *variant)
{
    if (!variant->plan->vectors)
        return;
    memset(variant->runs, 0, variant->kernel->code.instruction_count * sizeof(*variant->runs));
    find_runs_of(variant, PTX_LD_OP);
    find_runs_of(variant, PTX_ST_OP);
}
