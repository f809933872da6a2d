/* Whether a cache, which holds code that will run on the GPU, is out of strangers' reach. */
#ifndef KTUNE_CACHE_PERMISSIONS_H
#define KTUNE_CACHE_PERMISSIONS_H

#include "policy/base/error.h"

#include <stdbool.h>

/* Checks the cache's folder and those inside. One that does not exist yet passes. */
int permissions_check_cache(const char *root, struct error *error);

bool permissions_anyone_can_write(const char *path);

#endif
