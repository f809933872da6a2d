/* Finds a moment to load a winner's code without the risk of a hang. Loading waits for every
 * running kernel and holds up all launches meanwhile, and a kernel may be waiting for the host. So
 * code is loaded only into a context that has been seen to be idle, and no wait for that is long.
 */
#ifndef KTUNE_LIBRARY_TUNING_IDLE_CONTEXT_H
#define KTUNE_LIBRARY_TUNING_IDLE_CONTEXT_H

#include "preload/library/core/call.h"
#include "preload/library/objects/context.h"

/* Ahead of a launch, during a visit to its context. `gain_ms` is what the code would save that
 * launch. After true, other threads' launches wait until idle_context_end. */
bool idle_context_begin(struct context *context, const struct call *call, double gain_ms);
void idle_context_end(void);

/* That wait. It comes before any work is queued on the slow path. */
void idle_context_await_loading(void);

#endif
