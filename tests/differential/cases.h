/* Hand-written kernels that are hard for the compiler, from cases.cu. */
#ifndef KTUNE_DIFFERENTIAL_CASES_H
#define KTUNE_DIFFERENTIAL_CASES_H

#include "tests/differential/test_kernel.h"

unsigned cases_count(void);
bool cases_find(const char *name, unsigned *index);

/* The seed chooses its plans and inputs. */
void cases_make(struct test_kernel *kernel, unsigned index, uint64_t seed);

#endif
