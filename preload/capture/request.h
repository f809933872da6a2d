/* What the library or `ktune tune` asks of the tuner. The message's blob is the module's image, its
 * descriptors are the snapshot's pieces, and its record has
 *   capture         the manifest
 *   policy, base    the list of policies, and the directory that it is relative to
 *   rule            the rule's fingerprint
 *   deterministic   true to ignore tolerances
 *   budget_ms       how long the search may take
 *   linger_ms       how long the tuner then waits for another request; without it, it ends
 *   application     the process that is waiting
 *   driver          the file of its driver
 *   driver_version  as cuDriverGetVersion gives it
 *   snapshot_offset where the descriptor is a capture's file instead: the memory's place in it
 *   after_is_lost   from the supervisor to a worker, if an earlier one has written over "after"
 *   packages        the Python package folders that it has loaded libraries from. */
#ifndef KTUNE_CAPTURE_REQUEST_H
#define KTUNE_CAPTURE_REQUEST_H

#include <stdint.h>

/* Variables that the tuner does not inherit. Preloaded libraries and profilers are meant for the
 * application, and blocking launches would spoil the times. */
#define REQUEST_WITHHELD                                                                           \
    "LD_PRELOAD", "KTUNE_MODE", "CUDA_INJECTION64_PATH", "CUDA_LAUNCH_BLOCKING",                   \
        "CUDA_MODULE_LOADING", "CUDA_ENABLE_COREDUMP_ON_EXCEPTION",                                \
        "CUDA_DEVICE_WAITS_ON_EXCEPTION"

/* The subcommand of ktune that answers each request with a decision. For all but the first, an
 * empty record comes at once as a receipt. */
#define REQUEST_COMMAND "internal-supervisor"

/* What a worker takes beside its copies: a context, code, and the rest of partly used pages. */
#define REQUEST_WORKER_BYTES (768u << 20)

/* At most: the worker's copies, which are the trials' memory and a reference, equal the snapshot.
 */
static inline uint64_t request_memory(uint64_t snapshot_bytes)
{
    return 2 * snapshot_bytes + REQUEST_WORKER_BYTES;
}

#define REQUEST_MIB(bytes) ((unsigned long long)(((bytes) + (1 << 20) - 1) >> 20))

/* For wherever no sandbox can start. */
#define REQUEST_CAPTURE_ADVICE "run with KTUNE_MODE=capture, and afterwards `ktune tune`"

#endif
