/* Launches that no trial can stand for. They run the original, and leave their key open for
 * others. */
#ifndef KTUNE_LIBRARY_TUNING_OBSTACLES_H
#define KTUNE_LIBRARY_TUNING_OBSTACLES_H

#include "preload/library/core/call.h"
#include "preload/library/objects/loaded_kernel.h"

bool obstacles_exist(const struct call *call, const struct loaded_kernel *loaded,
                     const struct rule *rule, const struct scope *scope);

/* The same, but the first of each key is reported as declined. */
bool obstacles_decline(const struct call *call, const struct loaded_kernel *loaded,
                       struct key_state *key_state, const struct scope *scope);

#endif
