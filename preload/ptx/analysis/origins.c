#include "preload/ptx/analysis/origins.h"

#define MOST_PASSES 50
#define SMALL_MASK 4096 /* Low bits of an address, which say how it is aligned. */

static const struct ptx_origin integer = {PTX_LINEAR, false, PTX_NONE, PTX_NONE, 0};
static const struct ptx_origin obscure = {PTX_OBSCURE, false, PTX_NONE, PTX_NONE, 0};
static const struct ptx_origin unseen = {PTX_UNSEEN, false, PTX_NONE, PTX_NONE, 0};

static struct ptx_origin rooted(uint32_t root)
{
    return (struct ptx_origin){PTX_LINEAR, false, root, PTX_NONE, 0};
}

static struct ptx_origin with_loaded(struct ptx_origin origin, unsigned loaded)
{
    origin.loaded = (uint8_t)loaded;
    return origin;
}

static unsigned negate_loaded(unsigned loaded)
{
    return (loaded & PTX_ADDS_LOADED ? PTX_SUBTRACTS_LOADED : 0) |
           (loaded & PTX_SUBTRACTS_LOADED ? PTX_ADDS_LOADED : 0);
}

bool ptx_origin_equals(struct ptx_origin a, struct ptx_origin b)
{
    return a.state == b.state && a.is_generic == b.is_generic && a.plus == b.plus &&
           a.minus == b.minus;
}

struct ptx_origin ptx_origin_of(const struct ptx_origins *origins,
                                const struct ptx_operand *operand)
{
    if (operand->kind == PTX_REGISTER)
        return origins->registers[operand->index];
    return operand->kind == PTX_SYMBOL ? rooted(operand->index) : integer;
}

enum ptx_space ptx_root_space(const struct ptx_code *code, uint32_t root)
{
    return root < code->symbol_count ? ptx_symbol_space(&code->symbols[root]) : PTX_GLOBAL;
}

static bool has_window(enum ptx_space space)
{
    return space == PTX_SHARED || space == PTX_LOCAL;
}

static bool is_pointer(struct ptx_origin origin)
{
    return origin.state == PTX_LINEAR && origin.plus != PTX_NONE && origin.minus == PTX_NONE;
}

static struct ptx_origin either(struct ptx_origin a, struct ptx_origin b)
{
    if (a.state == PTX_UNSEEN || b.state == PTX_UNSEEN)
        return a.state == PTX_UNSEEN ? b : a;
    return with_loaded(ptx_origin_equals(a, b) ? a : obscure, a.loaded | b.loaded);
}

static void cancel(uint32_t *plus, uint32_t *minus)
{
    if (*plus == *minus)
        *plus = *minus = PTX_NONE;
}

/* A pointer from memory may cancel a root, as in q + (p - start), where q and start are loaded. And
 * offsets from a null pointer are whole addresses. */
static bool may_leave_root(const struct ptx_origins *origins, struct ptx_origin origin)
{
    uint32_t group = origin.plus - origins->code->symbol_count;
    bool is_null = group < RECOMPILED_MAX_POINTERS && origins->is_null[group];
    return origin.plus != PTX_NONE &&
           (is_null ? origin.loaded : origin.loaded & PTX_SUBTRACTS_LOADED);
}

/* Compilers rewrite q as p + (q - p), so a difference must remember both of its roots. */
static struct ptx_origin sum(const struct ptx_origins *origins, struct ptx_origin a,
                             struct ptx_origin b, bool subtracts)
{
    const struct ptx_code *code = origins->code;
    if (a.state != PTX_LINEAR || b.state != PTX_LINEAR)
        return a.state == PTX_OBSCURE || b.state == PTX_OBSCURE
                   ? with_loaded(obscure, a.loaded | b.loaded)
                   : unseen;
    if (ptx_origin_has_roots(a) && ptx_origin_has_roots(b) && a.is_generic != b.is_generic)
        return obscure;
    if (subtracts)
        b = (struct ptx_origin){PTX_LINEAR, b.is_generic, b.minus, b.plus,
                                (uint8_t)negate_loaded(b.loaded)};
    cancel(&a.plus, &b.minus);
    cancel(&b.plus, &a.minus);
    if ((a.plus != PTX_NONE && b.plus != PTX_NONE) || (a.minus != PTX_NONE && b.minus != PTX_NONE))
        return obscure;
    struct ptx_origin total = rooted(a.plus != PTX_NONE ? a.plus : b.plus);
    total.minus = a.minus != PTX_NONE ? a.minus : b.minus;
    total.is_generic = total.plus != PTX_NONE && (a.is_generic || b.is_generic);
    total.loaded = a.loaded | b.loaded;
    if (may_leave_root(origins, total))
        return with_loaded(obscure, total.loaded);
    bool has_symbol = total.plus < code->symbol_count || total.minus < code->symbol_count;
    return total.minus != PTX_NONE && has_symbol ? obscure : total;
}

/* What any computation gives from the instruction's sources, from the first of them on. */
static struct ptx_origin mixed(const struct ptx_origins *origins,
                               const struct ptx_instruction *instruction, unsigned count)
{
    const struct ptx_operand *sources = instruction->operands + instruction->result_count;
    for (unsigned i = 0; i < count; i++) {
        struct ptx_origin source = ptx_origin_of(origins, &sources[i]);
        if (!ptx_is_address(&sources[i]) &&
            (source.state == PTX_OBSCURE || ptx_origin_has_roots(source)))
            return obscure;
    }
    return integer;
}

static struct ptx_origin mixed_from_all(const struct ptx_origins *origins,
                                        const struct ptx_instruction *instruction)
{
    return mixed(origins, instruction, instruction->operand_count - instruction->result_count);
}

static struct ptx_origin convert_space(const struct ptx_code *code,
                                       const struct ptx_instruction *cvta, struct ptx_origin source)
{
    if (!ptx_origin_has_roots(source))
        return source;
    bool leaves_generic = ptx_has_modifiers(cvta, ".to");
    enum ptx_space space = ptx_root_space(code, source.plus);
    if (!has_window(space) && !has_window(cvta->space))
        return source;
    if (space != cvta->space || source.is_generic != leaves_generic)
        return obscure;
    source.is_generic = !leaves_generic;
    return source;
}

static unsigned bits_of(const struct ptx_code *code, const struct ptx_operand *operand)
{
    return operand->kind == PTX_REGISTER ? code->registers[operand->index].bits : 64;
}

/* Only an address in a window survives in 32 bits. */
static struct ptx_origin keep_if_whole(const struct ptx_code *code,
                                       const struct ptx_instruction *instruction,
                                       struct ptx_origin origin)
{
    const struct ptx_operand *operands = instruction->operands;
    unsigned bits = instruction->first_type.bits;
    if (ptx_has_modifiers(instruction, ".wide"))
        bits *= 2;
    else if (instruction->type.bits < bits)
        bits = instruction->type.bits;
    if (!ptx_origin_has_roots(origin))
        return bits == 64 ? origin : with_loaded(origin, 0);
    bool is_short = has_window(ptx_root_space(code, origin.plus)) && !origin.is_generic;
    bool is_plain = code->registers[operands[0].index].kind == PTX_UNSIGNED &&
                    bits <= bits_of(code, &operands[0]) &&
                    (instruction->opcode == PTX_CVT_OP || bits == bits_of(code, &operands[0]));
    return is_plain && (bits == 64 || (bits == 32 && is_short)) ? origin : obscure;
}

static bool is_linear(const struct ptx_instruction *instruction)
{
    if (instruction->operands[0].kind != PTX_REGISTER ||
        instruction->operand_count != ptx_opcodes[instruction->opcode].least_operands)
        return false;
    switch (instruction->opcode) {
    case PTX_MOV_OP:
    case PTX_CVT_OP:
    case PTX_ADD_OP:
    case PTX_SUB_OP:
    case PTX_SELP_OP:
        return ptx_is_integer_form(instruction, "");
    case PTX_CVTA_OP:
        return ptx_is_integer_form(instruction, "") || ptx_is_integer_form(instruction, ".to");
    case PTX_MAD_OP:
        return ptx_is_integer_form(instruction, ".lo") || ptx_is_integer_form(instruction, ".wide");
    default:
        return false;
    }
}

static struct ptx_origin derive_linear(const struct ptx_origins *origins,
                                       const struct ptx_instruction *instruction)
{
    const struct ptx_code *code = origins->code;
    const struct ptx_operand *operands = instruction->operands;
    struct ptx_origin origin = ptx_origin_of(origins, &operands[1]);
    if (instruction->opcode == PTX_CVTA_OP)
        origin = convert_space(code, instruction, origin);
    else if (instruction->opcode == PTX_SELP_OP)
        origin = either(origin, ptx_origin_of(origins, &operands[2]));
    else if (instruction->opcode == PTX_MAD_OP)
        origin = sum(origins, mixed(origins, instruction, 2), ptx_origin_of(origins, &operands[3]),
                     false);
    else if (instruction->opcode == PTX_ADD_OP || instruction->opcode == PTX_SUB_OP)
        origin = sum(origins, origin, ptx_origin_of(origins, &operands[2]),
                     instruction->opcode == PTX_SUB_OP);
    return keep_if_whole(code, instruction, origin);
}

/* A mask either aligns an address, or takes the bits that say how it is aligned. */
static struct ptx_origin derive_masked(const struct ptx_origins *origins,
                                       const struct ptx_instruction *instruction)
{
    struct ptx_origin source = ptx_origin_of(origins, &instruction->operands[1]);
    uint64_t all = ptx_low_mask(instruction->type.bits),
             mask = instruction->operands[2].value & all;
    if (instruction->opcode == PTX_AND_OP && mask < SMALL_MASK)
        return integer;
    uint64_t changed = instruction->opcode == PTX_AND_OP ? ~mask & all : mask;
    if (changed < SMALL_MASK && (is_pointer(source) || source.state == PTX_UNSEEN))
        return keep_if_whole(origins->code, instruction, source);
    return with_loaded(mixed_from_all(origins, instruction), source.loaded);
}

static struct ptx_origin derive_argument(const struct ptx_origins *origins,
                                         const struct ptx_instruction *load)
{
    for (size_t i = 0; i < origins->pointer_count; i++)
        if (ptx_same_field(origins->pointers[i].field, ptx_loaded_field(load)))
            return keep_if_whole(origins->code, load,
                                 rooted(origins->code->symbol_count + origins->pointers[i].group));
    return integer;
}

static unsigned spaces_reached(const struct ptx_origins *origins,
                               const struct ptx_instruction *instruction)
{
    const struct ptx_operand *address = ptx_address_of(instruction);
    uint32_t root = address ? ptx_root_of(origins, instruction, address) : PTX_NONE;
    enum ptx_space space =
        root == PTX_NONE ? instruction->space : ptx_root_space(origins->code, root);
    return space == PTX_GENERIC ? ~0U : 1U << space;
}

/* What a computation that is not linear keeps of a pointer from memory. Only scaling makes an
 * integer of it. One that comes in halves is put together by a move, an insertion or a shift. */
static unsigned keep_loaded(const struct ptx_origins *origins,
                            const struct ptx_instruction *instruction)
{
    if (instruction->result_count != 1 || instruction->type.bits != 64)
        return 0;
    unsigned loaded = 0;
    for (unsigned i = instruction->result_count; i < instruction->operand_count; i++)
        loaded |= ptx_origin_of(origins, &instruction->operands[i]).loaded;
    switch (instruction->opcode) {
    case PTX_MOV_OP:
    case PTX_BFI_OP:
        return PTX_ADDS_LOADED;
    case PTX_SHL_OP:
        return instruction->operands[2].value == 32 ? PTX_ADDS_LOADED : 0;
    case PTX_SHR_OP:
    case PTX_MUL_OP:
    case PTX_DIV_OP:
    case PTX_REM_OP:
    case PTX_CVT_OP:
        return 0;
    case PTX_NEG_OP:
    case PTX_NOT_OP:
        return negate_loaded(loaded);
    default:
        return loaded;
    }
}

static struct ptx_origin derive(const struct ptx_origins *origins,
                                const struct ptx_instruction *instruction)
{
    const struct ptx_operand *operands = instruction->operands;
    if (ptx_loads_argument(origins->code, instruction))
        return derive_argument(origins, instruction);
    /* What comes back from memory may be an address or a difference that the kernel put there. */
    if (instruction->effects & PTX_READS)
        return with_loaded(spaces_reached(origins, instruction) & origins->spaces_with_addresses
                               ? obscure
                               : integer,
                           instruction->type.bits >= 64 ? PTX_ADDS_LOADED : 0);
    if (instruction->opcode == PTX_SETP_OP || instruction->opcode == PTX_ISSPACEP_OP)
        return integer;
    if (is_linear(instruction))
        return derive_linear(origins, instruction);
    if ((instruction->opcode == PTX_AND_OP || instruction->opcode == PTX_OR_OP) &&
        ptx_is_integer_form(instruction, "") && instruction->operand_count == 3 &&
        operands[0].kind == PTX_REGISTER && operands[2].kind == PTX_INTEGER)
        return derive_masked(origins, instruction);
    return with_loaded(mixed_from_all(origins, instruction), keep_loaded(origins, instruction));
}

static bool update(struct ptx_origins *origins, const struct ptx_instruction *instruction)
{
    unsigned spaces = origins->spaces_with_addresses;
    if (instruction->effects & PTX_WRITES &&
        mixed_from_all(origins, instruction).state != PTX_LINEAR)
        origins->spaces_with_addresses |= spaces_reached(origins, instruction);
    bool has_changed = spaces != origins->spaces_with_addresses;
    struct ptx_origin derived = instruction->result_count ? derive(origins, instruction) : unseen;
    for (unsigned i = 0; i < instruction->result_count; i++) {
        if (instruction->operands[i].kind != PTX_REGISTER)
            continue;
        struct ptx_origin *known = &origins->registers[instruction->operands[i].index];
        struct ptx_origin joined = either(*known, derived);
        has_changed |= !ptx_origin_equals(*known, joined) || known->loaded != joined.loaded;
        *known = joined;
    }
    return has_changed;
}

int ptx_origins_find(struct ptx_origins *origins, struct arena *arena)
{
    const struct ptx_code *code = origins->code;
    origins->registers = arena_array(arena, code->register_count, sizeof(*origins->registers));
    if (!origins->registers)
        return -1;
    for (uint32_t i = 0; i < code->register_count; i++)
        origins->registers[i] = unseen;
    bool has_changed = true;
    for (int pass = 0; has_changed && pass < MOST_PASSES; pass++) {
        has_changed = false;
        for (uint32_t i = 0; i < code->instruction_count; i++)
            has_changed |= update(origins, &code->instructions[i]);
    }
    for (uint32_t i = 0; has_changed && i < code->register_count; i++)
        origins->registers[i] = obscure;
    return 0;
}

bool ptx_origin_passes_through(const struct ptx_origins *origins,
                               const struct ptx_instruction *instruction)
{
    if (!instruction->result_count || !is_linear(instruction))
        return false;
    bool has_roots = false;
    for (unsigned i = 1; i < instruction->operand_count; i++)
        has_roots |= ptx_origin_has_roots(ptx_origin_of(origins, &instruction->operands[i]));
    struct ptx_origin result = ptx_origin_of(origins, &instruction->operands[0]);
    return has_roots && result.state == PTX_LINEAR &&
           ptx_origin_equals(derive_linear(origins, instruction), result);
}

uint32_t ptx_root_of(const struct ptx_origins *origins, const struct ptx_instruction *instruction,
                     const struct ptx_operand *address)
{
    struct ptx_origin origin = ptx_origin_of(origins, address);
    if (!is_pointer(origin) || instruction->effects & PTX_ELSEWHERE)
        return PTX_NONE;
    enum ptx_space space = ptx_space_of(instruction, address);
    enum ptx_space root_space = ptx_root_space(origins->code, origin.plus);
    if (!has_window(root_space))
        return has_window(space) ? PTX_NONE : origin.plus;
    if (space == PTX_GENERIC)
        return origin.is_generic || address->kind == PTX_SYMBOL ? origin.plus : PTX_NONE;
    /* A call's parameter whose address is taken lies in local memory. */
    bool fits = space == root_space || (space == PTX_PARAM && root_space == PTX_LOCAL);
    return fits && !origin.is_generic ? origin.plus : PTX_NONE;
}

static void add_usage(struct ptx_usage *usage, unsigned effects, unsigned loaded)
{
    usage->has_loaded_term |= loaded != 0;
    usage->is_read |= (effects & PTX_READS) != 0;
    usage->is_written |= (effects & PTX_WRITES) != 0;
}

struct ptx_usage *ptx_origins_usage(const struct ptx_origins *origins, struct arena *arena,
                                    struct ptx_usage *elsewhere)
{
    const struct ptx_code *code = origins->code;
    struct ptx_usage *usages =
        arena_array(arena, code->symbol_count + RECOMPILED_MAX_POINTERS, sizeof(*usages));
    *elsewhere = (struct ptx_usage){0};
    for (uint32_t i = 0; usages && i < code->instruction_count; i++) {
        const struct ptx_instruction *instruction = &code->instructions[i];
        if (instruction->effects & PTX_ELSEWHERE)
            add_usage(elsewhere, instruction->effects, 0);
        for (unsigned k = 0; k < instruction->operand_count; k++) {
            const struct ptx_operand *address = &instruction->operands[k];
            if (!ptx_is_address(address))
                continue;
            unsigned effects = instruction->effects;
            if (instruction->opcode == PTX_CP_OP)
                effects = k ? PTX_READS : PTX_WRITES;
            uint32_t root = ptx_root_of(origins, instruction, address);
            unsigned loaded = ptx_origin_of(origins, address).loaded;
            if (root != PTX_NONE)
                add_usage(&usages[root], effects, loaded);
            else if (ptx_space_of(instruction, address) <= PTX_GLOBAL)
                add_usage(elsewhere, effects, loaded);
        }
    }
    return usages;
}
