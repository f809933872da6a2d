/* Content hashes. */
#ifndef KTUNE_POLICY_BASE_HASH_H
#define KTUNE_POLICY_BASE_HASH_H

#include <inttypes.h>
#include <stddef.h>

#define HASH_FORMAT "%016" PRIx64

/* Both continue from an earlier hash, or from 0. */
uint64_t hash_bytes(uint64_t hash, const void *bytes, size_t size);
uint64_t hash_text(uint64_t hash, const char *text);

#endif
