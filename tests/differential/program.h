/* Compiles all candidates of a kernel as one program, since starting the compiler costs more than
 * most candidates do. Each function that gives an int gives 0 or -1. */
#ifndef KTUNE_DIFFERENTIAL_PROGRAM_H
#define KTUNE_DIFFERENTIAL_PROGRAM_H

#include "tests/differential/candidates.h"

/* For the simulation. g++ takes less advantage of wrong source than NVRTC does: it never moves a
 * restricted access across a barrier, for example. So this has the real NVRTC optimise each
 * candidate, and translates the PTX that results back, unchanged, for the host. */
int program_read_back(struct candidates *candidates, const struct worker *worker,
                      const struct input *input, struct error *error);

/* A comparison has no previous kernel. So for candidates with `overlap`, this looks in the real
 * NVRTC's PTX for anything that could run ahead of the wait. */
int program_check_waits(const struct candidates *candidates, const struct worker *worker,
                        struct error *error);

/* Replaces the module, if there is one. */
int program_load(struct candidates *candidates, const struct worker *worker, enum fusing fusing,
                 struct error *error);

#endif
