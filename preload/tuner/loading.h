/* Loads the driver into a process of the ktune program. */
#ifndef KTUNE_TUNER_LOADING_H
#define KTUNE_TUNER_LOADING_H

#include "preload/common/driver.h"

/* Fills `driver` from that file, or else from the system's, and initialises it. */
int loading_start_driver(const char *path, struct error *error);

#endif
