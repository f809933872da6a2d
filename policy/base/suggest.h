/* The valid word that is nearest to a misspelt one. */
#ifndef KTUNE_POLICY_BASE_SUGGEST_H
#define KTUNE_POLICY_BASE_SUGGEST_H

#include <stdbool.h>
#include <stddef.h>

/* Starts with `word` and `length` set. Strings are borrowed. */
struct suggestion {
    const char *word;
    size_t length;
    const char *best; /* Null until something is offered. The earliest wins a tie. */
    size_t distance;
};

void suggestion_offer(struct suggestion *nearest, const char *valid);
void suggestion_offer_all(struct suggestion *nearest,
                          const char *const *valid); /* Ends with null. */

/* Whether the best is near enough to be what was meant. */
bool suggestion_is_close(const struct suggestion *nearest);

#endif
