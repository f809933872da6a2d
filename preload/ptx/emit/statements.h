/* The statements for one instruction that does not branch. */
#ifndef KTUNE_PTX_EMIT_STATEMENTS_H
#define KTUNE_PTX_EMIT_STATEMENTS_H

#include "preload/ptx/emit/writer.h"

/* For all copies if the writer is in lockstep, and otherwise for the current one. */
void ptx_write_instruction(struct ptx_writer *writer, const struct ptx_instruction *instruction);

/* How many copies along x and y carry out the instruction in lockstep. */
void ptx_count_working_copies(const struct ptx_writer *writer,
                              const struct ptx_instruction *instruction, unsigned copies[2]);

#endif
