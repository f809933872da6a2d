/* Runs what the shipped `pytorch` policy has for a launch of ATen's, on the simulation and without
 * a tuning. So a test can try many launches that share a key. */
#ifndef KTUNE_TESTS_ATEN_REPLACE_H
#define KTUNE_TESTS_ATEN_REPLACE_H

#include "policy/policy.h"

#define ATEN_MAX_PARAMETERS 8

struct aten_launch {
    const char *name; /* Demangled. */
    void *arguments[ATEN_MAX_PARAMETERS];
    size_t sizes[ATEN_MAX_PARAMETERS]; /* Zero after the last. */
    unsigned grid_y;
};

/* For cmocka, around a group of tests. */
int aten_set_up(void **state);
int aten_tear_down(void **state);

/* Gives the rule that took the launch, or null. `choice` picks among the valid candidates. The
 * pointers lead to the host's memory, which the simulation can reach. */
const struct rule *aten_replace(const struct aten_launch *launch, unsigned choice);

/* The size that the rule gives to its buffer with this number. */
uint64_t aten_buffer_bytes(const struct rule *rule, const struct aten_launch *launch,
                           size_t buffer);

#endif
