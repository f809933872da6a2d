/* The scratch memory of winners with several launches, in blocks of device memory.
 *
 * An event marks the end of a block's last use. Its stream may use it again at once, and any other
 * once the event is reached. A block that a recorded launch uses belongs to its graph until
 * the driver says that the graph and its last launch are gone. Its launches each get a part of
 * their own, since branches may run at once. Only scratch_pool_give_back waits. */
#ifndef KTUNE_LIBRARY_OBJECTS_SCRATCH_POOL_H
#define KTUNE_LIBRARY_OBJECTS_SCRATCH_POOL_H

#include "preload/cuda/variant_launch.h"

/* As variant_launch_issue, for a variant with `launches`. Fails if it gets no scratch memory. */
CUresult scratch_pool_launch(const struct variant_launch *prepared, const struct launch *launch,
                             const struct scope *scope);

/* Frees the blocks that no graph holds, of one context or with null of all. It waits a little for
 * those that queued launches still need. False if there was none. */
bool scratch_pool_give_back(CUcontext context);

/* These two surround a call that may end the context. The blocks would outlive that. */
void scratch_pool_suspend(CUcontext context);
void scratch_pool_resume(CUcontext context, bool has_ended);

#endif
