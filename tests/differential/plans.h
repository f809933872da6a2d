/* Seeded plans for a kernel: those that the compiler offers, and some that it never would. */
#ifndef KTUNE_DIFFERENTIAL_PLANS_H
#define KTUNE_DIFFERENTIAL_PLANS_H

#include "preload/ptx/ptx.h"
#include "tests/differential/random.h"

struct ptx_plan plans_choose(const struct ptx_kernel *kernel, const struct ptx_launch *launch,
                             struct random *random);

#endif
