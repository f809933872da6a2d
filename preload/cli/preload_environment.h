/* Makes this process's environment the one for the application. */
#ifndef KTUNE_CLI_PRELOAD_ENVIRONMENT_H
#define KTUNE_CLI_PRELOAD_ENVIRONMENT_H

#include "policy/base/error.h"

/* Adds the library to LD_PRELOAD, and makes the variables' paths absolute, so that they also hold
 * for a process that starts in another directory. */
int preload_environment_set(struct error *error);

#endif
