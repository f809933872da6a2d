/* A kernel as one array of instructions, with every device function inlined. */
#ifndef KTUNE_PTX_CODE_H
#define KTUNE_PTX_CODE_H

#include "policy/base/arena.h"
#include "policy/recompiled.h"
#include "preload/ptx/opcodes.h"

#define PTX_NONE UINT32_MAX

enum ptx_operand_kind {
    PTX_ABSENT, /* No guard, or the result `_`. */
    PTX_REGISTER,
    PTX_INTEGER,
    PTX_FLOAT_BITS, /* Of as many bits as its index says. */
    PTX_SYMBOL,
    PTX_SPECIAL, /* Its index is the enum ptx_special, and its value the dimension. */
    PTX_TARGET,  /* Its index is that of the label among the instructions. */
};

/* Operands lie in one flat list. These say how the text grouped them. */
enum ptx_punctuation {
    PTX_OPENS_BRACKET = 1 << 0,
    PTX_OPENS_BRACE = 1 << 1,
    PTX_CLOSES_BRACE = 1 << 2,
    PTX_CLOSES_BRACKET = 1 << 3,
    PTX_AFTER_BAR = 1 << 4,
};

struct ptx_operand {
    uint8_t kind;
    uint8_t punctuation;
    bool is_negated;
    uint32_t index;
    uint64_t value;   /* A constant, or what is added to a register or a symbol. */
    const char *text; /* Of a special register or a target. */
};

struct ptx_instruction {
    enum ptx_opcode opcode;
    unsigned effects;
    const char *mnemonic;
    const char *modifiers;      /* The mnemonic without its opcode, types, space and vector size. */
    struct ptx_type type;       /* The last in the mnemonic. */
    struct ptx_type first_type; /* The result's, in a conversion. */
    enum ptx_space space;       /* The first in the mnemonic. */
    struct ptx_operand guard;
    struct ptx_operand *operands; /* The results come first. */
    unsigned operand_count;
    unsigned result_count;
};

enum ptx_symbol_kind {
    PTX_KERNEL_PARAMETER, /* These are the first symbols, in their order. */
    PTX_CALL_PARAMETER,   /* The parser leaves none in use. */
    PTX_LOCAL_ARRAY,
    PTX_SHARED_ARRAY,
    PTX_DYNAMIC_SHARED,
    PTX_TABLE, /* Constant data that the compiler made. */
    PTX_GLOBAL_VARIABLE,
    PTX_CONST_VARIABLE,
};

struct ptx_symbol {
    enum ptx_symbol_kind kind;
    const char *name;
    size_t size;
    unsigned alignment;
    bool is_used;
    const unsigned char *bytes; /* A table's. */
};

struct ptx_code {
    const char *name;
    unsigned target; /* 90 for sm_90. */
    bool requires_block;
    unsigned least_blocks;
    struct ptx_instruction *instructions; /* The last is the label at which every thread ends. */
    uint32_t instruction_count;
    struct ptx_type *registers;
    uint32_t register_count;
    struct ptx_symbol *symbols;
    uint32_t symbol_count;
    uint32_t parameter_count;
};

static inline bool ptx_is_address(const struct ptx_operand *operand)
{
    return operand->punctuation & PTX_OPENS_BRACKET;
}

/* The first operand in brackets, or null. Loads, stores and atomics always have one. */
const struct ptx_operand *ptx_address_of(const struct ptx_instruction *instruction);

/* The space of an address among the instruction's operands. */
enum ptx_space ptx_space_of(const struct ptx_instruction *instruction,
                            const struct ptx_operand *address);
enum ptx_space ptx_symbol_space(const struct ptx_symbol *symbol);

bool ptx_has_modifiers(const struct ptx_instruction *instruction, const char *modifiers);

/* Whether it has integer types, one result, and no modifiers but these. */
bool ptx_is_integer_form(const struct ptx_instruction *instruction, const char *modifiers);

/* A mov that neither packs nor unpacks. */
bool ptx_is_copy(const struct ptx_instruction *instruction);

/* A load or store with no ordering and no hint for the caches, but perhaps `.nc`. */
bool ptx_is_plain_access(const struct ptx_instruction *instruction);

/* Whether it loads a field of the kernel's arguments at a fixed place. */
bool ptx_loads_argument(const struct ptx_code *code, const struct ptx_instruction *instruction);

struct argument_field ptx_loaded_field(const struct ptx_instruction *load);

static inline bool ptx_same_field(struct argument_field a, struct argument_field b)
{
    return a.parameter == b.parameter && a.offset == b.offset && a.size == b.size;
}

/* Of all the values that a load or store moves. */
unsigned ptx_access_size(const struct ptx_instruction *access);

bool ptx_reads_carry(const struct ptx_instruction *instruction);
bool ptx_writes_carry(const struct ptx_instruction *instruction);

/* Whether it is a branch to an earlier place. */
bool ptx_branches_back(const struct ptx_code *code, uint32_t index);

#endif
