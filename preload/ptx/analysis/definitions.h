/* Where each register is defined, and walks from a register back to what it is computed from. */
#ifndef KTUNE_PTX_ANALYSIS_DEFINITIONS_H
#define KTUNE_PTX_ANALYSIS_DEFINITIONS_H

#include "preload/ptx/code.h"

struct ptx_definitions {
    const struct ptx_code *code;
    uint32_t *starts;       /* A register's lie from its start up to the next register's. */
    uint32_t *instructions; /* In the order of the code. */
    bool *is_read;
};

/* Gives -1 when out of memory, as do all analyses that take an arena and no error. */
int ptx_definitions_find(const struct ptx_code *code, struct arena *arena,
                         struct ptx_definitions *definitions);

/* Null unless the operand is a register that just one instruction, without a guard, defines. */
const struct ptx_instruction *ptx_only_definition(const struct ptx_definitions *definitions,
                                                  const struct ptx_operand *operand);

bool ptx_is_defined_between(const struct ptx_definitions *definitions, uint32_t index,
                            uint32_t first, uint32_t last);

/* A set of marks for each register. */
struct ptx_marks {
    const struct ptx_definitions *definitions;
    uint8_t *of;
    uint32_t *pending;
    bool *is_pending;
    uint32_t pending_count;
};

int ptx_marks_start(const struct ptx_definitions *definitions, struct arena *arena,
                    struct ptx_marks *marks);
void ptx_marks_add(struct ptx_marks *marks, const struct ptx_operand *operand, unsigned added);

/* Calls `follow` for each definition of a register whose marks have grown, until none has. */
void ptx_marks_spread(struct ptx_marks *marks,
                      void (*follow)(struct ptx_marks *marks,
                                     const struct ptx_instruction *definition, unsigned marked));

#endif
