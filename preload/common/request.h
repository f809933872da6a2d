/* What the library asks of the tuner. The message's blob is the module's image, its descriptor is
 * the snapshot's, and its record has
 *   capture         the manifest
 *   policy, base    the list of policies, and the directory that it is relative to
 *   rule            the rule's fingerprint
 *   deterministic   true to ignore tolerances
 *   budget_ms       how long the search may take
 *   application     the process that is waiting
 *   driver          the file of its driver
 *   driver_version  as cuDriverGetVersion gives it
 *   packages        the Python package folders that it has loaded libraries from. */
#ifndef KTUNE_COMMON_REQUEST_H
#define KTUNE_COMMON_REQUEST_H

/* The subcommand of ktune that takes one request and answers with a decision. */
#define REQUEST_COMMAND "internal-supervisor"

/* What a worker takes beside its copies: a context, and a buffer to clear the L2 cache with. */
#define REQUEST_WORKER_BYTES (768u << 20)

#endif
