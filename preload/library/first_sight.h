/* A launch whose key is not decided: it adopts a cached decision, or is tuned. */
#ifndef KTUNE_LIBRARY_FIRST_SIGHT_H
#define KTUNE_LIBRARY_FIRST_SIGHT_H

#include "preload/library/call.h"
#include "preload/library/site.h"

struct sighting {
    const struct call *call;
    struct site *site;
    const struct rule *rule;
    struct entry *entry;
    const struct scope *scope;
    /* Set if the application's own launch has been made. If not, that is left to the caller. */
    bool launched;
    CUresult result;
};

/* Makes the application's own launch. False if the driver refused it. */
static inline bool sighting_launch(struct sighting *sighting)
{
    sighting->launched = true;
    sighting->result = call_original(sighting->call);
    return sighting->result == CUDA_SUCCESS;
}

void first_sight(struct sighting *sighting);

#endif
