/* uthash, set up so that a failed allocation leaves an element's hh.tbl null, and does not exit. */
#ifndef KTUNE_POLICY_BASE_HASH_TABLE_H
#define KTUNE_POLICY_BASE_HASH_TABLE_H

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

#endif
