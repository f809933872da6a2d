#include "preload/ptx/emit/forms.h"

#include "policy/base/chars.h"
#include "preload/ptx/emit/geometry.h"

#include <string.h>

enum {
    U8 = 1 << 0,
    U16 = 1 << 1,
    U32 = 1 << 2,
    U64 = 1 << 3,
    S8 = 1 << 4,
    S16 = 1 << 5,
    S32 = 1 << 6,
    S64 = 1 << 7,
    F32 = 1 << 8,
    F64 = 1 << 9,
    PRED = 1 << 10,
    NARROW = 1 << 11,
    UNTYPED = 1 << 12,
    UNSIGNED = U8 | U16 | U32 | U64,
    SIGNED = S8 | S16 | S32 | S64,
    INTEGER = UNSIGNED | SIGNED,
    WORDS = U32 | U64 | S32 | S64,
    FLOAT = F32 | F64,
    ANY = INTEGER | FLOAT | PRED | NARROW,
};

/* The signature has a letter for each operand, which gives the type that the text sees:
 *   t  the instruction's          u  that, without a sign        d  a conversion's result
 *   w  unsigned, twice as wide    x  t, and then widened to w    p  bool
 *   4  u32                        8  u64                         a  a pointer to t
 * In the text $1 is operand 1, $c the carry, and $t, $u and $d are those types. */
struct form {
    enum ptx_opcode opcode;
    unsigned types;
    unsigned result_types; /* For a conversion. */
    const char *modifiers;
    const char *signature;
    const char *text;
};

#define FORM(name, modifiers, types, signature, text)                                              \
    {                                                                                              \
        PTX_##name##_OP, types, 0, modifiers, signature, text                                      \
    }
#define CONVERSION(modifiers, to, from, text)                                                      \
    {                                                                                              \
        PTX_CVT_OP, from, to, modifiers, "dt", text                                                \
    }

/* These intrinsics are never fused with their neighbours. */
#define ROUNDED(name, signature, single, double)                                                   \
    FORM(name, ".rn", F32, signature, single), FORM(name, ".rn", F64, signature, double)

#define TO_INTEGERS(modifiers, mode)                                                               \
    CONVERSION(modifiers, S32, F32, "__float2int_" mode "($1)"),                                   \
        CONVERSION(modifiers, U32, F32, "__float2uint_" mode "($1)"),                              \
        CONVERSION(modifiers, S64, F32, "__float2ll_" mode "($1)"),                                \
        CONVERSION(modifiers, U64, F32, "__float2ull_" mode "($1)"),                               \
        CONVERSION(modifiers, S32, F64, "__double2int_" mode "($1)"),                              \
        CONVERSION(modifiers, U32, F64, "__double2uint_" mode "($1)"),                             \
        CONVERSION(modifiers, S64, F64, "__double2ll_" mode "($1)"),                               \
        CONVERSION(modifiers, U64, F64, "__double2ull_" mode "($1)")

#define TO_WHOLE(modifiers, function)                                                              \
    CONVERSION(modifiers, F32, F32, function "f($1)"),                                             \
        CONVERSION(modifiers, F64, F64, function "($1)")

/* Integers are computed without signs, so that they wrap as in PTX. Given a constant, the compiler
 * would make a product of a double's quotient, and a float's sum of a double's that is narrowed.
 * Both could then be fused. It would also take x < 0 ? x : 0 for a minimum, which keeps -0. */
static const struct form forms[] = {
    FORM(MOV, "", ANY, "tt", "$1"),
    FORM(SELP, "", ANY, "tttp", "$3 ? $1 : $2"),
    FORM(ADD, "", INTEGER, "uuu", "$1 + $2"),
    FORM(SUB, "", INTEGER, "uuu", "$1 - $2"),
    FORM(NEG, "", INTEGER, "uu", "0 - $1"),
    FORM(MUL, ".lo", WORDS, "uuu", "$1 * $2"),
    FORM(MAD, ".lo", WORDS, "uuuu", "$1 * $2 + $3"),
    FORM(MUL, ".lo", U16 | S16, "uxx", "$1 * $2"),
    FORM(MAD, ".lo", U16 | S16, "uxxx", "$1 * $2 + $3"),
    FORM(MUL, ".wide", U16 | S16 | U32 | S32, "wxx", "$1 * $2"),
    FORM(MAD, ".wide", U16 | S16 | U32 | S32, "wxxw", "$1 * $2 + $3"),
    FORM(MUL, ".hi", U16 | S16, "uxx", "$1 * $2 >> 16"),
    FORM(MUL, ".hi", WORDS, "utt", "high_product($1, $2)"),
    FORM(MAD, ".hi", WORDS, "uttu", "high_product($1, $2) + $3"),
    FORM(MUL24, ".lo", S32, "ttt", "__mul24($1, $2)"),
    FORM(MUL24, ".lo", U32, "ttt", "__umul24($1, $2)"),
    FORM(DIV, "", UNSIGNED, "ttt", "quotient<$t>($1, $2)"),
    FORM(REM, "", UNSIGNED, "ttt", "remainder_of<$t>($1, $2)"),
    FORM(DIV, "", SIGNED, "ttt", "signed_quotient<$t>($1, $2)"),
    FORM(REM, "", SIGNED, "ttt", "signed_remainder<$t>($1, $2)"),
    FORM(ABS, "", SIGNED, "uu", "($t)$1 < 0 ? 0 - $1 : $1"),
    FORM(MIN, "", INTEGER, "ttt", "$1 < $2 ? $1 : $2"),
    FORM(MAX, "", INTEGER, "ttt", "$1 > $2 ? $1 : $2"),

    FORM(ADD, ".cc", WORDS, "uuu", "add_carrying<$u>($1, $2, false, $c)"),
    FORM(ADDC, ".cc", WORDS, "uuu", "add_carrying<$u>($1, $2, $c, $c)"),
    FORM(ADDC, "", WORDS, "uuu", "$1 + $2 + $c"),
    FORM(SUB, ".cc", WORDS, "uuu", "subtract_borrowing<$u>($1, $2, false, $c)"),
    FORM(SUBC, ".cc", WORDS, "uuu", "subtract_borrowing<$u>($1, $2, $c, $c)"),
    FORM(SUBC, "", WORDS, "uuu", "$1 - $2 - $c"),
    FORM(MAD, ".lo.cc", WORDS, "uuuu", "add_carrying<$u>($1 * $2, $3, false, $c)"),
    FORM(MAD, ".hi.cc", WORDS, "uttu", "add_carrying<$u>(high_product($1, $2), $3, false, $c)"),
    FORM(MADC, ".lo.cc", WORDS, "uuuu", "add_carrying<$u>($1 * $2, $3, $c, $c)"),
    FORM(MADC, ".hi.cc", WORDS, "uttu", "add_carrying<$u>(high_product($1, $2), $3, $c, $c)"),
    FORM(MADC, ".lo", WORDS, "uuuu", "$1 * $2 + $3 + $c"),
    FORM(MADC, ".hi", WORDS, "uttu", "high_product($1, $2) + $3 + $c"),

    FORM(AND, "", INTEGER | PRED, "uuu", "$1 & $2"),
    FORM(OR, "", INTEGER | PRED, "uuu", "$1 | $2"),
    FORM(XOR, "", INTEGER | PRED, "uuu", "$1 ^ $2"),
    FORM(NOT, "", INTEGER, "uu", "~$1"),
    FORM(NOT, "", PRED, "pp", "!$1"),
    FORM(CNOT, "", INTEGER, "uu", "!$1"),
    FORM(SHL, "", INTEGER, "uu4", "shift_left<$u>($1, $2)"),
    FORM(SHR, "", INTEGER, "tt4", "shift_right<$t>($1, $2)"),
    FORM(SHF, ".l.wrap", U32, "tttt", "__funnelshift_l($1, $2, $3)"),
    FORM(SHF, ".r.wrap", U32, "tttt", "__funnelshift_r($1, $2, $3)"),
    FORM(SHF, ".l.clamp", U32, "tttt", "__funnelshift_lc($1, $2, $3)"),
    FORM(SHF, ".r.clamp", U32, "tttt", "__funnelshift_rc($1, $2, $3)"),
    FORM(POPC, "", U32, "4t", "__popc($1)"),
    FORM(POPC, "", U64, "4t", "__popcll($1)"),
    FORM(CLZ, "", U32, "4t", "__clz($1)"),
    FORM(CLZ, "", U64, "4t", "__clzll($1)"),
    FORM(BREV, "", U32, "tt", "__brev($1)"),
    FORM(BREV, "", U64, "tt", "__brevll($1)"),

    FORM(ADD, "", FLOAT, "ttt", "$1 + $2"),
    FORM(SUB, "", FLOAT, "ttt", "$1 - $2"),
    FORM(MUL, "", FLOAT, "ttt", "as_written($1 * $2)"),
    FORM(NEG, "", FLOAT, "tt", "-$1"),
    ROUNDED(ADD, "ttt", "__fadd_rn($1, $2)", "__dadd_rn($1, $2)"),
    ROUNDED(SUB, "ttt", "__fsub_rn($1, $2)", "__dsub_rn($1, $2)"),
    ROUNDED(MUL, "ttt", "__fmul_rn($1, $2)", "__dmul_rn($1, $2)"),
    ROUNDED(DIV, "ttt", "__fdiv_rn($1, $2)", "__ddiv_rn($1, as_written($2))"),
    ROUNDED(FMA, "tttt", "__fmaf_rn($1, $2, $3)", "__fma_rn($1, $2, $3)"),
    ROUNDED(MAD, "tttt", "__fmaf_rn($1, $2, $3)", "__fma_rn($1, $2, $3)"),
    ROUNDED(RCP, "tt", "__frcp_rn($1)", "__drcp_rn($1)"),
    ROUNDED(SQRT, "tt", "__fsqrt_rn($1)", "__dsqrt_rn($1)"),
    FORM(ABS, "", F32, "tt", "fabsf($1)"),
    FORM(ABS, "", F64, "tt", "fabs($1)"),
    FORM(MIN, "", F32, "ttt", "fminf($1, $2)"),
    FORM(MIN, "", F64, "ttt", "fmin($1, $2)"),
    FORM(MAX, "", F32, "ttt", "fmaxf($1, $2)"),
    FORM(MAX, "", F64, "ttt", "fmax($1, $2)"),
    FORM(COPYSIGN, "", F32, "ttt", "copysignf($2, $1)"),
    FORM(COPYSIGN, "", F64, "ttt", "copysign($2, $1)"),

    FORM(SETP, ".eq", INTEGER | FLOAT, "ptt", "$1 == $2"),
    FORM(SETP, ".lt", INTEGER, "ptt", "$1 < $2"),
    FORM(SETP, ".le", INTEGER, "ptt", "$1 <= $2"),
    FORM(SETP, ".gt", INTEGER, "ptt", "$1 > $2"),
    FORM(SETP, ".ge", INTEGER, "ptt", "$1 >= $2"),
    FORM(SETP, ".ne", INTEGER, "ptt", "$1 != $2"),
    FORM(SETP, ".lo", UNSIGNED, "ptt", "$1 < $2"),
    FORM(SETP, ".ls", UNSIGNED, "ptt", "$1 <= $2"),
    FORM(SETP, ".hi", UNSIGNED, "ptt", "$1 > $2"),
    FORM(SETP, ".hs", UNSIGNED, "ptt", "$1 >= $2"),
    FORM(SETP, ".lt", FLOAT, "ptt", "as_written($1) < $2"),
    FORM(SETP, ".le", FLOAT, "ptt", "as_written($1) <= $2"),
    FORM(SETP, ".gt", FLOAT, "ptt", "as_written($1) > $2"),
    FORM(SETP, ".ge", FLOAT, "ptt", "as_written($1) >= $2"),
    FORM(SETP, ".ne", FLOAT, "ptt", "($1 < $2) | ($1 > $2)"),
    FORM(SETP, ".equ", FLOAT, "ptt", "!(($1 < $2) | ($1 > $2))"),
    FORM(SETP, ".neu", FLOAT, "ptt", "$1 != $2"),
    FORM(SETP, ".ltu", FLOAT, "ptt", "!(as_written($1) >= $2)"),
    FORM(SETP, ".leu", FLOAT, "ptt", "!(as_written($1) > $2)"),
    FORM(SETP, ".gtu", FLOAT, "ptt", "!(as_written($1) <= $2)"),
    FORM(SETP, ".geu", FLOAT, "ptt", "!(as_written($1) < $2)"),
    FORM(SETP, ".num", FLOAT, "ptt", "($1 == $1) & ($2 == $2)"),
    FORM(SETP, ".nan", FLOAT, "ptt", "($1 != $1) | ($2 != $2)"),

    CONVERSION("", INTEGER, INTEGER, "$1"),
    CONVERSION(".rn", FLOAT, INTEGER, "($d)$1"),
    CONVERSION("", F64, F32, "($d)$1"),
    CONVERSION(".rn", F32, F64, "($d)as_written($1)"),
    CONVERSION(".sat", F32, F32, "__saturatef($1)"),
    TO_INTEGERS(".rzi", "rz"),
    TO_INTEGERS(".rni", "rn"),
    TO_INTEGERS(".rmi", "rd"),
    TO_INTEGERS(".rpi", "ru"),
    TO_WHOLE(".rzi", "trunc"),
    TO_WHOLE(".rni", "rint"),
    TO_WHOLE(".rmi", "floor"),
    TO_WHOLE(".rpi", "ceil"),

    FORM(ATOM, ".add", U32 | S32 | U64 | FLOAT, "tat", "atomicAdd($1, $2)"),
    FORM(ATOM, ".min", WORDS, "tat", "atomicMin($1, $2)"),
    FORM(ATOM, ".max", WORDS, "tat", "atomicMax($1, $2)"),
    FORM(ATOM, ".inc", U32, "tat", "atomicInc($1, $2)"),
    FORM(ATOM, ".dec", U32, "tat", "atomicDec($1, $2)"),
    FORM(ATOM, ".and", U32 | U64, "tat", "atomicAnd($1, $2)"),
    FORM(ATOM, ".or", U32 | U64, "tat", "atomicOr($1, $2)"),
    FORM(ATOM, ".xor", U32 | U64, "tat", "atomicXor($1, $2)"),
    FORM(ATOM, ".exch", U32 | U64, "tat", "atomicExch($1, $2)"),
    FORM(ATOM, ".cas", U32 | U64, "tatt", "atomicCAS($1, $2, $3)"),
    FORM(MEMBAR, ".cta", UNTYPED, "", "__threadfence_block()"),
    FORM(MEMBAR, ".gl", UNTYPED, "", "__threadfence()"),
    FORM(MEMBAR, ".sys", UNTYPED, "", "__threadfence_system()"),
    FORM(BAR_WARP, ".sync", UNTYPED, "4", "__syncwarp($0)"),
    FORM(VOTE, ".sync.ballot", U32, "4p4", "__ballot_sync($2, $1)"),
    FORM(VOTE, ".sync.any", PRED, "pp4", "__any_sync($2, $1)"),
    FORM(VOTE, ".sync.all", PRED, "pp4", "__all_sync($2, $1)"),
    FORM(ACTIVEMASK, "", U32, "4", "__activemask()"),
    FORM(NANOSLEEP, "", U32, "4", "__nanosleep($0)"),
    FORM(TRAP, "", UNTYPED, "", "__trap()"),
    FORM(PRINTF, "", UNTYPED, "488", "vprintf((const char *)$1, (char *)$2)"),
    FORM(ASSERT, "", UNTYPED, "88488",
         "__assertfail((const char *)$0, (const char *)$1, $2, (const char *)$3, $4)"),
};

/* These need operand 1 of a reduction, or else operand 0, to be the barrier 0. */
static const struct form barrier_forms[] = {
    FORM(BAR, ".sync", UNTYPED, "4", "__syncthreads()"),
    FORM(BARRIER, ".sync.aligned", UNTYPED, "4", "__syncthreads()"),
    FORM(BARRIER, ".sync", UNTYPED, "4", "__barrier_sync(0)"),
    FORM(BAR_RED, ".popc", U32, "44p", "__syncthreads_count($2)"),
    FORM(BAR_RED, ".and", PRED, "p4p", "__syncthreads_and($2)"),
    FORM(BAR_RED, ".or", PRED, "p4p", "__syncthreads_or($2)"),
};

static const struct form unaligned_barrier_form =
    FORM(BARRIER, ".sync", UNTYPED, "4", "__barrier_sync(0)");

/* These need operand 2 to be a constant below the width. */
static const struct form shift_forms[] = {
    FORM(SHL, "", INTEGER, "uu4", "$1 << $2"),
    FORM(SHR, "", INTEGER, "tt4", "$1 >> $2"),
};

/* These need constants that name bits within the width. */
static const struct form field_forms[] = {
    FORM(BFE, "", WORDS, "tu44", "($t)($1 << (sizeof($t) * 8 - $2 - $3)) >> (sizeof($t) * 8 - $3)"),
    FORM(BFI, "", WORDS, "uuu44", "insert_bits<$u>($1, $2, $3, $4)"),
};

/* This needs a constant selector that copies no sign. */
static const struct form permute_form = FORM(PRMT, "", U32, "tttt", "__byte_perm($1, $2, $3)");

/* These are for two addresses with the same roots, which then cancel. */
static const struct form offset_forms[] = {
    FORM(SETP, ".eq", INTEGER, "ptt", "$1 == $2"),
    FORM(SETP, ".ne", INTEGER, "ptt", "$1 != $2"),
};

static unsigned type_bit(struct ptx_type type)
{
    switch (type.kind) {
    case PTX_NO_KIND:
        return UNTYPED;
    case PTX_PREDICATE:
        return PRED;
    case PTX_NARROW_FLOAT:
        return NARROW;
    case PTX_FLOAT:
        return type.bits == 32 ? F32 : F64;
    default:
        return (type.kind == PTX_SIGNED ? S8 : U8) * (type.bits / 8U);
    }
}

/* A reduction is an atomic without its result. */
static unsigned skipped_operands(const struct ptx_instruction *instruction)
{
    return instruction->opcode == PTX_RED_OP;
}

static const struct form *find_in(const struct form *list, size_t count,
                                  const struct ptx_instruction *instruction)
{
    unsigned skipped = skipped_operands(instruction);
    enum ptx_opcode opcode = skipped ? PTX_ATOM_OP : instruction->opcode;
    for (const struct form *form = list; form < list + count; form++)
        if (form->opcode == opcode && form->types & type_bit(instruction->type) &&
            (form->result_types ? form->result_types : form->types) &
                type_bit(instruction->first_type) &&
            ptx_has_modifiers(instruction, form->modifiers) && instruction->result_count <= 1 &&
            strlen(form->signature) == instruction->operand_count + skipped)
            return form;
    return NULL;
}

/* Gives UINT64_MAX for an operand that is not known to be constant. */
static uint64_t constant_of(const struct ptx_writer *writer, const struct ptx_operand *operand)
{
    struct ptx_value value = ptx_lockstep_value(&writer->variant->lockstep, operand, 32);
    return ptx_value_is_constant(&value) ? value.residue : UINT64_MAX;
}

/* Packed blocks may be at different barriers, or gone. An unaligned barrier counts a thread
 * wherever it arrives, and each block gets to one or ends, so it only makes blocks wait longer. */
static bool needs_unaligned_barrier(const struct ptx_variant *variant)
{
    const struct ptx_flow *flow = &variant->kernel->flow;
    for (uint32_t i = 0; variant->packed > 1 && i < flow->block_count; i++)
        if (ptx_block_forks(&flow->blocks[i]) && flow->blocks[i].encloses_barrier)
            return true;
    return ptx_geometry_overshoots(variant, 0);
}

static const struct form *find_form(const struct ptx_writer *writer,
                                    const struct ptx_instruction *instruction)
{
    const struct ptx_operand *operands = instruction->operands;
    unsigned bits = instruction->type.bits, count = instruction->operand_count;
    const struct form *form;
    if (instruction->effects & PTX_BARRIER && needs_unaligned_barrier(writer->variant))
        return &unaligned_barrier_form;
    if ((form = find_in(barrier_forms, COUNT_OF(barrier_forms), instruction)))
        return constant_of(writer, &operands[instruction->result_count]) == 0 ? form : NULL;
    if ((form = find_in(shift_forms, COUNT_OF(shift_forms), instruction)) &&
        operands[2].kind == PTX_INTEGER && operands[2].value < bits)
        return form;
    if ((form = find_in(field_forms, COUNT_OF(field_forms), instruction))) {
        uint64_t start = constant_of(writer, &operands[count - 2]);
        uint64_t length = constant_of(writer, &operands[count - 1]);
        return start < bits && length && length <= bits - start ? form : NULL;
    }
    if ((form = find_in(&permute_form, 1, instruction)))
        return constant_of(writer, &operands[3]) & 0x8888 ? NULL : form;
    return find_in(forms, COUNT_OF(forms), instruction);
}

static struct ptx_type type_for(const struct ptx_instruction *instruction, char letter)
{
    struct ptx_type type = instruction->type;
    switch (letter) {
    case 'u':
        return type.kind == PTX_SIGNED ? (struct ptx_type){PTX_UNSIGNED, type.bits} : type;
    case 'w':
        return (struct ptx_type){PTX_UNSIGNED, (uint8_t)(type.bits * 2)};
    case 'd':
        return instruction->first_type;
    case 'p':
        return PTX_BOOL;
    case '4':
        return PTX_U32;
    case '8':
        return PTX_U64;
    default:
        return type;
    }
}

static const char *operand_text(struct ptx_writer *writer,
                                const struct ptx_instruction *instruction, const struct form *form,
                                unsigned place, bool is_held)
{
    char letter = form->signature[place];
    const struct ptx_operand *operand =
        &instruction->operands[place - skipped_operands(instruction)];
    struct ptx_type type = type_for(instruction, letter);
    if (letter == 'a')
        return ptx_format(writer, "(%s *)(%s)", ptx_type_name(type),
                          ptx_pointer(writer, instruction, 0));
    const char *text = is_held ? ptx_held(writer, operand, type)
                               : ptx_read_source(writer, instruction, operand, type);
    if (letter == 'x')
        return ptx_format(writer, "(%s)%s", ptx_type_name(type_for(instruction, 'w')), text);
    return text;
}

static const char *expand(struct ptx_writer *writer, const struct ptx_instruction *instruction,
                          const struct form *form, bool is_held)
{
    const char *text = "", *rest = form->text;
    for (const char *mark; (mark = strchr(rest, '$')); rest = mark + 2) {
        const char *part;
        if (chars_is_digit(mark[1]))
            part = operand_text(writer, instruction, form, (unsigned)(mark[1] - '0'), is_held);
        else if (mark[1] == 'c')
            part = ptx_own_name(writer, "carry");
        else
            part = ptx_type_name(type_for(instruction, mark[1]));
        text = ptx_format(writer, "%s%.*s%s", text, (int)(mark - rest), rest, part);
    }
    return ptx_format(writer, "%s%s", text, rest);
}

static bool compares_offsets(const struct ptx_writer *writer,
                             const struct ptx_instruction *instruction)
{
    const struct ptx_origins *origins = &writer->variant->origins;
    return find_in(offset_forms, COUNT_OF(offset_forms), instruction) &&
           ptx_origin_equals(ptx_origin_of(origins, &instruction->operands[1]),
                             ptx_origin_of(origins, &instruction->operands[2]));
}

bool ptx_write_form(struct ptx_writer *writer, const struct ptx_instruction *instruction)
{
    const struct form *form = find_form(writer, instruction);
    if (!form)
        return false;
    const struct ptx_operand *result = instruction->operands;
    bool passes_through = ptx_origin_passes_through(&writer->variant->origins, instruction);
    const char *text =
        expand(writer, instruction, form, passes_through || compares_offsets(writer, instruction));
    if (!instruction->result_count || result->kind != PTX_REGISTER)
        ptx_line(writer, "%s;", text);
    else if (passes_through)
        ptx_hold(writer, result, text, type_for(instruction, form->signature[0]));
    else
        ptx_write(writer, result, text, type_for(instruction, form->signature[0]));
    return true;
}
