/* PTX's types, state spaces, special registers and opcodes, with what each opcode can do. */
#ifndef KTUNE_PTX_OPCODES_H
#define KTUNE_PTX_OPCODES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum ptx_kind {
    PTX_NO_KIND,
    PTX_BITS,
    PTX_UNSIGNED,
    PTX_SIGNED,
    PTX_FLOAT,
    PTX_NARROW_FLOAT, /* Half, bfloat16 and their pairs, which C++ sees as bits. */
    PTX_PREDICATE,
};

struct ptx_type {
    uint8_t kind;
    uint8_t bits;
};

enum ptx_space {
    PTX_GENERIC,
    PTX_GLOBAL,
    PTX_SHARED,
    PTX_LOCAL,
    PTX_CONST,
    PTX_PARAM,
};

/* An instruction without any computes its results from its operands alone. */
enum ptx_effect {
    PTX_READS = 1 << 0,
    PTX_WRITES = 1 << 1,
    PTX_ATOMIC = 1 << 2,
    PTX_ORDERED = 1 << 3,   /* A volatile, relaxed, acquiring or releasing access. */
    PTX_FENCE = 1 << 4,     /* Also an access that acquires or releases. */
    PTX_BARRIER = 1 << 5,   /* Among a block's threads. */
    PTX_WARP = 1 << 6,      /* It exchanges with the warp's threads, or depends on the lane. */
    PTX_HARDWARE = 1 << 7,  /* It depends on the time, or on where and with whom a thread runs. */
    PTX_ELSEWHERE = 1 << 8, /* Its reads or writes reach memory that no operand names. */
    PTX_PRINTS = 1 << 9,
    PTX_DEPENDENCY = 1 << 10, /* It orders this grid with another. */
    PTX_STOPS = 1 << 11,      /* It ends the whole launch with an error. */
    PTX_VOLATILE = 1 << 12,   /* An ordered access that may serve any kind of communication. */
    PTX_HINT = 1 << 13,       /* It changes only the speed. */
};

enum ptx_results {
    PTX_NO_RESULT,
    PTX_RESULT, /* The first operand, or all in the first braces. */
};

/* The name, the text, the results, the fewest operands and the effects. A kernel with any other
 * instruction is declined. Those in brackets are the parser's own. */
#define PTX_OPCODES(X)                                                                             \
    X(LABEL, "(label)", PTX_NO_RESULT, 0, 0)                                                       \
    X(NO_UNROLL, "(nounroll)", PTX_NO_RESULT, 0, 0)                                                \
    X(PRINTF, "(printf)", PTX_RESULT, 3, PTX_PRINTS | PTX_READS | PTX_ELSEWHERE)                   \
    X(ASSERT, "(assert)", PTX_NO_RESULT, 5, PTX_STOPS)                                             \
    X(BRA, "bra", PTX_NO_RESULT, 1, 0)                                                             \
    X(TRAP, "trap", PTX_NO_RESULT, 0, PTX_STOPS)                                                   \
    X(MOV, "mov", PTX_RESULT, 2, 0)                                                                \
    X(CVT, "cvt", PTX_RESULT, 2, 0)                                                                \
    X(CVTA, "cvta", PTX_RESULT, 2, 0)                                                              \
    X(ISSPACEP, "isspacep", PTX_RESULT, 2, 0)                                                      \
    X(ADD, "add", PTX_RESULT, 3, 0)                                                                \
    X(SUB, "sub", PTX_RESULT, 3, 0)                                                                \
    X(MUL, "mul", PTX_RESULT, 3, 0)                                                                \
    X(MAD, "mad", PTX_RESULT, 4, 0)                                                                \
    X(ADDC, "addc", PTX_RESULT, 3, 0)                                                              \
    X(SUBC, "subc", PTX_RESULT, 3, 0)                                                              \
    X(MADC, "madc", PTX_RESULT, 4, 0)                                                              \
    X(MUL24, "mul24", PTX_RESULT, 3, 0)                                                            \
    X(MAD24, "mad24", PTX_RESULT, 4, 0)                                                            \
    X(SAD, "sad", PTX_RESULT, 4, 0)                                                                \
    X(DIV, "div", PTX_RESULT, 3, 0)                                                                \
    X(REM, "rem", PTX_RESULT, 3, 0)                                                                \
    X(ABS, "abs", PTX_RESULT, 2, 0)                                                                \
    X(NEG, "neg", PTX_RESULT, 2, 0)                                                                \
    X(MIN, "min", PTX_RESULT, 3, 0)                                                                \
    X(MAX, "max", PTX_RESULT, 3, 0)                                                                \
    X(POPC, "popc", PTX_RESULT, 2, 0)                                                              \
    X(CLZ, "clz", PTX_RESULT, 2, 0)                                                                \
    X(BFIND, "bfind", PTX_RESULT, 2, 0)                                                            \
    X(FNS, "fns", PTX_RESULT, 4, 0)                                                                \
    X(BREV, "brev", PTX_RESULT, 2, 0)                                                              \
    X(BFE, "bfe", PTX_RESULT, 4, 0)                                                                \
    X(BFI, "bfi", PTX_RESULT, 5, 0)                                                                \
    X(BMSK, "bmsk", PTX_RESULT, 3, 0)                                                              \
    X(SZEXT, "szext", PTX_RESULT, 3, 0)                                                            \
    X(DP4A, "dp4a", PTX_RESULT, 4, 0)                                                              \
    X(DP2A, "dp2a", PTX_RESULT, 4, 0)                                                              \
    X(VADD, "vadd", PTX_RESULT, 3, 0)                                                              \
    X(VSUB, "vsub", PTX_RESULT, 3, 0)                                                              \
    X(VABSDIFF, "vabsdiff", PTX_RESULT, 3, 0)                                                      \
    X(VABSDIFF2, "vabsdiff2", PTX_RESULT, 4, 0)                                                    \
    X(VABSDIFF4, "vabsdiff4", PTX_RESULT, 4, 0)                                                    \
    X(AND, "and", PTX_RESULT, 3, 0)                                                                \
    X(OR, "or", PTX_RESULT, 3, 0)                                                                  \
    X(XOR, "xor", PTX_RESULT, 3, 0)                                                                \
    X(NOT, "not", PTX_RESULT, 2, 0)                                                                \
    X(CNOT, "cnot", PTX_RESULT, 2, 0)                                                              \
    X(LOP3, "lop3", PTX_RESULT, 5, 0)                                                              \
    X(SHL, "shl", PTX_RESULT, 3, 0)                                                                \
    X(SHR, "shr", PTX_RESULT, 3, 0)                                                                \
    X(SHF, "shf", PTX_RESULT, 4, 0)                                                                \
    X(PRMT, "prmt", PTX_RESULT, 4, 0)                                                              \
    X(SET, "set", PTX_RESULT, 3, 0)                                                                \
    X(SETP, "setp", PTX_RESULT, 3, 0)                                                              \
    X(SELP, "selp", PTX_RESULT, 4, 0)                                                              \
    X(SLCT, "slct", PTX_RESULT, 4, 0)                                                              \
    X(FMA, "fma", PTX_RESULT, 4, 0)                                                                \
    X(TESTP, "testp", PTX_RESULT, 2, 0)                                                            \
    X(COPYSIGN, "copysign", PTX_RESULT, 3, 0)                                                      \
    X(RCP, "rcp", PTX_RESULT, 2, 0)                                                                \
    X(SQRT, "sqrt", PTX_RESULT, 2, 0)                                                              \
    X(RSQRT, "rsqrt", PTX_RESULT, 2, 0)                                                            \
    X(SIN, "sin", PTX_RESULT, 2, 0)                                                                \
    X(COS, "cos", PTX_RESULT, 2, 0)                                                                \
    X(LG2, "lg2", PTX_RESULT, 2, 0)                                                                \
    X(EX2, "ex2", PTX_RESULT, 2, 0)                                                                \
    X(TANH, "tanh", PTX_RESULT, 2, 0)                                                              \
    X(LD, "ld", PTX_RESULT, 2, PTX_READS)                                                          \
    X(LDU, "ldu", PTX_RESULT, 2, PTX_READS)                                                        \
    X(ST, "st", PTX_NO_RESULT, 2, PTX_WRITES)                                                      \
    X(ATOM, "atom", PTX_RESULT, 3, PTX_READS | PTX_WRITES | PTX_ATOMIC)                            \
    X(RED, "red", PTX_NO_RESULT, 2, PTX_READS | PTX_WRITES | PTX_ATOMIC)                           \
    X(PREFETCH, "prefetch", PTX_NO_RESULT, 1, PTX_HINT)                                            \
    X(CREATEPOLICY, "createpolicy", PTX_RESULT, 1, 0)                                              \
    X(CP, "cp", PTX_NO_RESULT, 0, PTX_READS | PTX_WRITES | PTX_HARDWARE)                           \
    X(TEX, "tex", PTX_RESULT, 3, PTX_READS | PTX_ELSEWHERE)                                        \
    X(TLD4, "tld4", PTX_RESULT, 3, PTX_READS | PTX_ELSEWHERE)                                      \
    X(SULD, "suld", PTX_RESULT, 3, PTX_READS | PTX_ELSEWHERE)                                      \
    X(SUST, "sust", PTX_NO_RESULT, 3, PTX_WRITES | PTX_ELSEWHERE)                                  \
    X(MEMBAR, "membar", PTX_NO_RESULT, 0, PTX_FENCE)                                               \
    X(FENCE, "fence", PTX_NO_RESULT, 0, PTX_FENCE)                                                 \
    X(BAR, "bar", PTX_NO_RESULT, 1, PTX_BARRIER)                                                   \
    X(BAR_RED, "bar.red", PTX_RESULT, 3, PTX_BARRIER)                                              \
    X(BAR_WARP, "bar.warp", PTX_NO_RESULT, 1, PTX_WARP)                                            \
    X(BARRIER, "barrier", PTX_NO_RESULT, 1, PTX_BARRIER)                                           \
    X(BARRIER_RED, "barrier.red", PTX_RESULT, 3, PTX_BARRIER)                                      \
    X(SHFL, "shfl", PTX_RESULT, 5, PTX_WARP)                                                       \
    X(VOTE, "vote", PTX_RESULT, 3, PTX_WARP)                                                       \
    X(MATCH, "match", PTX_RESULT, 3, PTX_WARP)                                                     \
    X(REDUX, "redux", PTX_RESULT, 3, PTX_WARP)                                                     \
    X(ACTIVEMASK, "activemask", PTX_RESULT, 1, PTX_WARP | PTX_HARDWARE)                            \
    X(MMA, "mma", PTX_RESULT, 4, PTX_WARP)                                                         \
    X(MOVMATRIX, "movmatrix", PTX_RESULT, 2, PTX_WARP)                                             \
    X(LDMATRIX, "ldmatrix", PTX_RESULT, 2, PTX_WARP | PTX_READS)                                   \
    X(STMATRIX, "stmatrix", PTX_NO_RESULT, 2, PTX_WARP | PTX_WRITES)                               \
    X(WMMA_LOAD, "wmma.load", PTX_RESULT, 2, PTX_WARP | PTX_READS)                                 \
    X(WMMA_STORE, "wmma.store", PTX_NO_RESULT, 2, PTX_WARP | PTX_WRITES)                           \
    X(WMMA_MMA, "wmma.mma", PTX_RESULT, 4, PTX_WARP)                                               \
    X(NANOSLEEP, "nanosleep", PTX_NO_RESULT, 1, PTX_HARDWARE)                                      \
    X(GRIDDEPCONTROL, "griddepcontrol", PTX_NO_RESULT, 0, PTX_DEPENDENCY)

enum ptx_opcode {
#define PTX_OPCODE_NAME(name, text, results, operands, effects) PTX_##name##_OP,
    PTX_OPCODES(PTX_OPCODE_NAME)
#undef PTX_OPCODE_NAME
    PTX_OPCODE_COUNT
};

struct ptx_opcode_row {
    const char *text;
    enum ptx_results results;
    unsigned least_operands;
    unsigned effects;
};

extern const struct ptx_opcode_row ptx_opcodes[PTX_OPCODE_COUNT];

/* The first four come once for each dimension. */
enum ptx_special {
    PTX_TID,
    PTX_NTID,
    PTX_CTAID,
    PTX_NCTAID,
    PTX_LANEID,
    PTX_LANEMASK_EQ,
    PTX_LANEMASK_LT,
    PTX_LANEMASK_LE,
    PTX_LANEMASK_GT,
    PTX_LANEMASK_GE,
    PTX_HARDWARE_REGISTER, /* Any other that is understood. It stays in inline PTX. */
};

/* The opcode with the longest text that starts the mnemonic, or -1. */
int ptx_opcode_find(const char *mnemonic, size_t length);

/* These take a word with its dot. They give no kind, and PTX_GENERIC, for other words. */
struct ptx_type ptx_type_find(const char *word, size_t length);
enum ptx_space ptx_space_find(const char *word, size_t length);

/* Adds the effects of a word of the mnemonic. Gives false for one that is not understood. */
bool ptx_modifier_effects(const char *word, size_t length, unsigned *effects);

bool ptx_special_find(const char *word, size_t length, enum ptx_special *special,
                      unsigned *dimension);
unsigned ptx_special_effects(enum ptx_special special);

static inline bool ptx_type_is_integer(struct ptx_type type)
{
    return type.kind == PTX_BITS || type.kind == PTX_UNSIGNED || type.kind == PTX_SIGNED;
}

static inline uint64_t ptx_low_mask(unsigned bits)
{
    return bits >= 64 ? UINT64_MAX : (UINT64_C(1) << bits) - 1;
}

/* Extends the sign of a value of that many bits. */
static inline int64_t ptx_signed(uint64_t value, unsigned bits)
{
    uint64_t mask = ptx_low_mask(bits);
    return (int64_t)(value & (mask ^ mask >> 1) ? value | ~mask : value & mask);
}

#endif
