/* Reads one instruction that does not change the flow of control. */
#ifndef KTUNE_PTX_PARSE_INSTRUCTION_H
#define KTUNE_PTX_PARSE_INSTRUCTION_H

#include "preload/ptx/parse/builder.h"

/* A register, a constant or a symbol, with any `!` before it and any offset after it. */
int ptx_read_operand(struct ptx_builder *builder, struct ptx_operand *operand);

/* From the mnemonic up to the semicolon. */
int ptx_read_instruction(struct ptx_builder *builder, struct ptx_operand guard);

#endif
