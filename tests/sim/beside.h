/* Finds the simulation's files relative to the library or program that asks. */
#ifndef KTUNE_SIM_BESIDE_H
#define KTUNE_SIM_BESIDE_H

#include <limits.h>

/* Writes the absolute path of a file in the folder that holds the calling binary. */
void sim_beside(char path[PATH_MAX], const char *name);

#endif
