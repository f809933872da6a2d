/* Makes this process's environment the one for the application. */
#ifndef KTUNE_LAUNCHER_ENVIRONMENT_H
#define KTUNE_LAUNCHER_ENVIRONMENT_H

#include "policy/error.h"

/* Adds the library to LD_PRELOAD, and makes the variables' paths absolute, so that they also hold
 * for a process that starts in another directory. */
int environment_prepare(struct error *error);

#endif
