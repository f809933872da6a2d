/* Writes any instruction as inline PTX, with its effects declared. */
#ifndef KTUNE_PTX_EMIT_INLINE_PTX_H
#define KTUNE_PTX_EMIT_INLINE_PTX_H

#include "preload/ptx/emit/writer.h"

/* For the current copy, and without the guard. */
void ptx_write_inline(struct ptx_writer *writer, const struct ptx_instruction *instruction);

#endif
