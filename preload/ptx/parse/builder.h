/* The code while it is being read: its growing arrays, and the scopes that give names a meaning. */
#ifndef KTUNE_PTX_PARSE_BUILDER_H
#define KTUNE_PTX_PARSE_BUILDER_H

#include "preload/ptx/parse/module.h"

struct ptx_scope {
    struct ptx_scope *outer;     /* Null for a function's parameters. */
    struct name_table *operands; /* Registers and symbols. */
    struct name_table *ranges;   /* The types of registers declared as %r<9>. */
    struct name_table *labels;   /* Their operands. */
    struct name_table *tables;   /* Scanners at the lists of .branchtargets. */
};

struct ptx_builder {
    struct ptx_code *code;
    struct arena *arena;   /* For what the code keeps. */
    struct arena *scratch; /* For the rest. */
    struct error *error;
    struct ptx_module module;
    struct name_table *variables; /* Their operands, by the place of the declaration. */
    struct ptx_scope *scope;
    struct ptx_scanner scanner;
};

/* Appends an instruction of the parser's own making. It takes a copy of the operands. */
int ptx_builder_add(struct ptx_builder *builder, const struct ptx_instruction *instruction);

int ptx_builder_new_register(struct ptx_builder *builder, struct ptx_type type,
                             struct ptx_operand *operand);

/* Adds a copy of the value to one of a scope's tables. */
int ptx_builder_name(struct ptx_builder *builder, struct name_table **table, const char *name,
                     size_t length, const void *value, size_t size);

/* Both read a declaration from its first directive on, and add it to the current scope. */
int ptx_builder_declare_registers(struct ptx_builder *builder);
int ptx_builder_declare_variable(struct ptx_builder *builder, struct ptx_operand *operand);

/* Takes the name of a register, a variable or a special register. */
int ptx_builder_resolve(struct ptx_builder *builder, struct ptx_operand *operand);

#endif
