/* A hash of the files that a rule's variants are made from, found without a compiler. */
#ifndef KTUNE_CACHE_SOURCE_HASH_H
#define KTUNE_CACHE_SOURCE_HASH_H

#include "policy/policy.h"

/* Covers each source and every header of the user's that it may include, whatever the conditions
 * around the #include. Where the files lie does not count. Fails where they cannot all be known. */
int source_hash(const struct rule *rule, uint64_t *hash, struct error *error);

#endif
