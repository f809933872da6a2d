/* The GPU that a capture is tuned on. Only the worker opens a context there, so a GPU in
 * exclusive-process mode will do. */
#ifndef KTUNE_TUNER_OFFLINE_MACHINE_H
#define KTUNE_TUNER_OFFLINE_MACHINE_H

#include "preload/common/capture.h"

struct machine {
    CUdevice device;
    CUuuid uuid;
    struct device_limits limits;
    int driver_version;
    char *description; /* As the library has it, for the cache's key. */
};

/* The card with that identity, else one of that description, else the first. The machine needs
 * clearing either way. */
int machine_choose(struct machine *machine, const CUuuid *uuid, const char *description,
                   struct error *error);

/* Whether a sandbox may start there for this capture. */
int machine_check(const struct machine *machine, const struct capture *capture,
                  struct error *error);
void machine_clear(struct machine *machine);

#endif
