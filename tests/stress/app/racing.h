/* Threads that meet new keys together, while others load and unload modules, and fork. */
#ifndef KTUNE_TESTS_RACING_H
#define KTUNE_TESTS_RACING_H

void racing_run(long keys);

#endif
