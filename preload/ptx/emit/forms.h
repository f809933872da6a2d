/* The instructions that have a form in C++ or among CUDA's intrinsics. The compiler can reason
 * about these, while it must take inline PTX as it is. */
#ifndef KTUNE_PTX_EMIT_FORMS_H
#define KTUNE_PTX_EMIT_FORMS_H

#include "preload/ptx/emit/writer.h"

/* Writes the instruction for the current copy, without its guard, or gives false. */
bool ptx_write_form(struct ptx_writer *writer, const struct ptx_instruction *instruction);

#endif
