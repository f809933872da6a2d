/* Loads and stores in C++. */
#ifndef KTUNE_PTX_EMIT_ACCESSES_H
#define KTUNE_PTX_EMIT_ACCESSES_H

#include "preload/ptx/emit/writer.h"

/* Writes the instruction for the current copy, without its guard, or gives false. */
bool ptx_write_access(struct ptx_writer *writer, const struct ptx_instruction *access);

/* Writes a plain access without a guard for the copies in that many rows and columns, and joins
 * what it can. */
void ptx_write_accesses(struct ptx_writer *writer, const struct ptx_instruction *access,
                        const unsigned copies[2]);

/* Declares the vectors of all runs, for the current copy. */
void ptx_declare_runs(struct ptx_writer *writer);

#endif
