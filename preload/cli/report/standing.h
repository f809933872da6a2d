/* What the policies say of a decision in the cache, above all whether it is still in force. */
#ifndef KTUNE_CLI_REPORT_STANDING_H
#define KTUNE_CLI_REPORT_STANDING_H

#include "preload/cache/listing.h"

struct standing {
    bool is_outdated;
    bool is_automatic;     /* It was made under an automatic rule. */
    bool is_plain_reshape; /* Its winner. */
};

/* The file has a record. `memory` is an object that starts empty, and spares loading a policy for
 * each key. */
struct standing standing_find(const struct cache_listing *listing, const struct cache_file *file,
                              json_object *memory);

#endif
