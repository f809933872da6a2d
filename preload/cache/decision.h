/* What a tuning comes to, as the tuner sends it and the cache keeps it. It is a record with either
 *   declined     the reason
 *   inconclusive true where a later launch may prove more
 *   quiet        true where the user has nothing to mend
 * or
 *   winner, params, original_us, winner_us, candidates    as in the trace
 *   function     the winner's symbol, unless it is the original's own function
 *   uniform_inputs  true where all elements of every input were equal, which proves little
 * and in both cases
 *   lasting      true if it may be cached
 *   sources      the hash of the variants' sources when the tuning ended.
 * A winner from a source has its image in the message's blob. */
#ifndef KTUNE_CACHE_DECISION_H
#define KTUNE_CACHE_DECISION_H

#include "policy/candidate.h"
#include "preload/common/record.h"

#define DECISION_ORIGINAL "original"

json_object *decision_declined(const char *reason);

/* Puts the variant's label under that name, and `params`. A null candidate is the original. */
void decision_put_candidate(json_object *record, const char *name,
                            const struct candidate *candidate);

/* The reverse. False where the rule has no such candidate. */
bool decision_get_candidate(json_object *record, const char *name, const struct rule *rule,
                            struct candidate *candidate);

/* The label with its params, for people. The caller frees it. */
char *decision_label(const struct rule *rule, json_object *record, const char *name);

#endif
