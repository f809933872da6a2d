/* A launch whose key has no decision yet. */
#ifndef KTUNE_LIBRARY_TUNING_UNDECIDED_LAUNCH_H
#define KTUNE_LIBRARY_TUNING_UNDECIDED_LAUNCH_H

#include "preload/library/events/events.h"

struct undecided_launch {
    const struct call *call;
    struct loaded_kernel *loaded;
    const struct rule *rule;
    struct key_state *key_state;
    const struct scope *scope;
    const struct subkey_state *subkey; /* Whose state that is, under a rule that recompiles. */
    /* Set if the application's own launch has been made. If not, that is left to the caller. */
    bool launched;
    CUresult result;
    bool is_empty; /* It could not be captured, since it has nothing to write. */
};

/* Makes the application's own launch. False if the driver refused it. */
static inline bool undecided_launch_run(struct undecided_launch *undecided)
{
    undecided->launched = true;
    undecided->result = events_launch_original(undecided->call);
    return undecided->result == CUDA_SUCCESS;
}

#endif
