/* Whether a cache, which holds code that will run on the GPU, is out of strangers' reach. */
#ifndef KTUNE_COMMON_TRUST_H
#define KTUNE_COMMON_TRUST_H

#include "policy/error.h"

#include <stdbool.h>

/* Checks the cache's folder and those inside. One that does not exist yet passes. */
int trust_check_cache(const char *root, struct error *error);

bool trust_anyone_can_write(const char *path);

#endif
