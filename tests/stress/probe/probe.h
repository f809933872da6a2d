/* What the stress tests add to the simulated driver: it strikes at a chosen call, whichever that
 * is, and counts what is in use.
 *
 *   PROBE_IN        `application`, where only watched calls count, or `worker`
 *   PROBE_AT        the call's number, from 1
 *   PROBE_DO        `fail`; or whom to kill: `itself`, or from a worker `supervisor`, `application`
 *   PROBE_DELAY_US  how much later `itself` is killed
 *
 * It strikes once in a working directory, and leaves the call's name in a file there. */
#ifndef KTUNE_TESTS_PROBE_H
#define KTUNE_TESTS_PROBE_H

#include <stdbool.h>

#define PROBE_FILE "struck"

#pragma GCC visibility push(default)

/* For this thread. */
void probe_watch(bool watching);

/* This thread's launches succeed and run nothing, which makes millions affordable. */
void probe_drop_launches(bool dropping);

/* Events, memory handles, mappings and address ranges that have not been given back. */
long probe_objects(void);

#pragma GCC visibility pop

#endif
