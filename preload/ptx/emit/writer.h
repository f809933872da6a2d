/* Lines of source, and the C++ for operands.
 *
 * A register whose origin has roots holds its value without them. An access then adds the offset to
 * the root's own pointer, so that the compiler sees the space and any `__restrict__`. */
#ifndef KTUNE_PTX_EMIT_WRITER_H
#define KTUNE_PTX_EMIT_WRITER_H

#include "policy/base/text.h"
#include "preload/ptx/emit/variant.h"

#define PTX_ONLY_COPY (-1) /* A thread by itself. Its names have no number. */

struct ptx_writer {
    const struct ptx_variant *variant;
    const struct ptx_code *code;
    struct arena *arena; /* Owns the strings that these functions give. */
    struct text_builder text;
    unsigned depth;
    int copy; /* Counted along x first. */
    bool is_in_lockstep;
    const struct ptx_instruction *refused; /* One that has no translation. */
};

#define PTX_U32 ((struct ptx_type){PTX_UNSIGNED, 32})
#define PTX_U64 ((struct ptx_type){PTX_UNSIGNED, 64})
#define PTX_BOOL ((struct ptx_type){PTX_PREDICATE, 1})

/* Never null. A failed allocation shows when the text is finished. */
const char *ptx_format(struct ptx_writer *writer, const char *format, ...) PRINTF_LIKE(2);
void ptx_line(struct ptx_writer *writer, const char *format, ...) PRINTF_LIKE(2);

const char *ptx_type_name(struct ptx_type type);

/* The name in the current copy. */
const char *ptx_own_name(struct ptx_writer *writer, const char *name);
const char *ptx_register_name(struct ptx_writer *writer, uint32_t index);
const char *ptx_index_name(struct ptx_writer *writer, const char *name, int dimension);

/* These give expressions that need no parentheses. */
const char *ptx_root_pointer(struct ptx_writer *writer, uint32_t root);
const char *ptx_field_text(struct ptx_writer *writer, struct argument_field field);
const char *ptx_grid_text(struct ptx_writer *writer, int dimension);
const char *ptx_held(struct ptx_writer *writer, const struct ptx_operand *operand,
                     struct ptx_type type);
const char *ptx_read(struct ptx_writer *writer, const struct ptx_operand *operand,
                     struct ptx_type type);

/* Reads one of the instruction's operands, and hides it from the assembler where that is needed. */
const char *ptx_read_source(struct ptx_writer *writer, const struct ptx_instruction *instruction,
                            const struct ptx_operand *operand, struct ptx_type type);

/* A `char *` to an address in brackets, plus some bytes. */
const char *ptx_pointer(struct ptx_writer *writer, const struct ptx_instruction *instruction,
                        int64_t displacement);

/* Statements that give a result the value of an expression of that type. */
void ptx_hold(struct ptx_writer *writer, const struct ptx_operand *result, const char *expression,
              struct ptx_type type);
void ptx_write(struct ptx_writer *writer, const struct ptx_operand *result, const char *expression,
               struct ptx_type type);

#endif
