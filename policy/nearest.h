/* The valid word that is nearest to a misspelt one. */
#ifndef KTUNE_POLICY_NEAREST_H
#define KTUNE_POLICY_NEAREST_H

#include <stdbool.h>
#include <stddef.h>

/* Starts with `word` and `length` set. Strings are borrowed. */
struct nearest {
    const char *word;
    size_t length;
    const char *best; /* Null until something is offered. The earliest wins a tie. */
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *valid);
void nearest_offer_all(struct nearest *nearest, const char *const *valid); /* Ends with null. */

/* Whether the best is near enough to be what was meant. */
bool nearest_is_close(const struct nearest *nearest);

#endif
