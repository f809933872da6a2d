/* Scenarios in which `advance` is a graph's node. */
#ifndef KTUNE_TESTS_REPLAYING_H
#define KTUNE_TESTS_REPLAYING_H

/* Prints what ran last, after `refused` for each call that the driver refused. */
void replaying_run(long count);

/* Threads make, update, replay and destroy so many graphs each. */
void replaying_race(long count);

/* Replaces a graph so many times, and expects the process not to grow. */
void replaying_soak(long count);

#endif
