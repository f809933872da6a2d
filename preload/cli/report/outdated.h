/* Tells decisions that are in force from those for earlier versions of their rule or its sources.
 */
#ifndef KTUNE_CLI_REPORT_OUTDATED_H
#define KTUNE_CLI_REPORT_OUTDATED_H

#include "preload/cache/listing.h"

/* Asks the policy that the item was made under, and the one that is in force here. Where the first
 * no longer loads, the latest version counts. The item has a record. `memory` is an object that
 * starts empty, and spares loading a policy for each key. */
bool is_outdated(const struct cache_listing *listing, const struct cache_file *file,
                 json_object *memory);

#endif
