/* Turns the parameters of inlined calls into registers, and finds the fixed places that loads of
 * the kernel's parameters mean. Addresses can then be followed through both. */
#ifndef KTUNE_PTX_PARSE_PARAMETERS_H
#define KTUNE_PTX_PARSE_PARAMETERS_H

#include "preload/ptx/parse/builder.h"

/* A new register as large as the parameter, and a load or store between the two. */
int ptx_parameter_register(struct ptx_builder *builder, struct ptx_operand parameter,
                           struct ptx_operand *operand);
int ptx_parameter_access(struct ptx_builder *builder, enum ptx_opcode opcode,
                         struct ptx_operand parameter, struct ptx_operand value);

/* For finished code. It also marks the symbols that stay in use. */
int ptx_parameters_simplify(struct ptx_builder *builder);

#endif
