/* Labels, branches and loops. */
#ifndef KTUNE_PTX_EMIT_CONTROL_H
#define KTUNE_PTX_EMIT_CONTROL_H

#include "preload/ptx/emit/writer.h"

#define PTX_RESTART_LABEL "restart"

/* The kernel for all copies in lockstep, and then what each runs by itself where they part. */
void ptx_write_lockstep(struct ptx_writer *writer);

/* The kernel for one thread, which leaves at the end of what is written. */
void ptx_write_alone(struct ptx_writer *writer);

#endif
