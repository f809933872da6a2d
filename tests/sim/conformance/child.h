/* Starts this program again, to run one check or role, and waits for it for a bounded time. */
#ifndef KTUNE_CONFORMANCE_CHILD_H
#define KTUNE_CONFORMANCE_CHILD_H

#include <sys/types.h>

enum {
    CHILD_NOT_STARTED = -1,
    CHILD_TIMED_OUT = -2,
    /* Plus the signal's number. */
    CHILD_KILLED = 128,
};

/* -1 on failure. */
pid_t child_start(const char *name);
/* The exit status or one of the above. A child that is late is killed. */
int child_wait(pid_t child, unsigned limit_ms);

#endif
