/* Runs cmocka tests side by side, each in a process of its own. */
#ifndef KTUNE_TESTS_PARALLEL_H
#define KTUNE_TESTS_PARALLEL_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

/* More than there are cores, since tests spend much of their time waiting. */
unsigned parallel_default_jobs(void);

/* The N of an argument `--jobs=N`. Any other argument gives 0. */
unsigned parallel_read_jobs(const char *argument);

/* Starts them in order, and prints each one's output when it ends. Gives the number that failed. */
size_t parallel_run(const char *title, const struct CMUnitTest *tests, size_t count, unsigned jobs);

#endif
