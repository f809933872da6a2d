/* Finds the fastest form of a graph by timing whole replays, in which the forms take turns. */
#ifndef KTUNE_LIBRARY_GRAPHS_COMPARISON_H
#define KTUNE_LIBRARY_GRAPHS_COMPARISON_H

#include "preload/library/core/launch_timer.h"

#define COMPARISON_ROUNDS 7

/* Each must be clearly faster than those before it to win. */
enum form {
    FORM_APPLICATION,
    FORM_WINNERS,
    FORM_OVERLAPPING, /* The winners, with programmatic edges. */
    FORM_COUNT,
};

struct comparison {
    enum form first; /* The earlier ones do not take part. */
    unsigned replays;
    struct launch_timer timers[COMPARISON_ROUNDS * FORM_COUNT];
};

/* The timer for the next replay, and the form that it is to have. Null once all have been made. */
struct launch_timer *comparison_next(struct comparison *comparison, enum form *form);

/* False until they have ended. A form that was not timed has the time 0. */
bool comparison_judge(const struct comparison *comparison, enum form *best, double us[FORM_COUNT]);

void comparison_free(struct comparison *comparison);

#endif
