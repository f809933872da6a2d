/* Lines of the trace on their way to its file, in memory that an application shares with its
 * trace writer. The application puts lines in, and either of the two writes them out. */
#ifndef KTUNE_COMMON_TRACE_RING_H
#define KTUNE_COMMON_TRACE_RING_H

#include "policy/base/base.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* The subcommand of ktune that is the trace writer. It takes two messages, whose descriptors are
 * the ring's and the trace's. */
#define TRACE_WRITER_COMMAND "internal-scribe"

#define TRACE_RING_BYTES ((size_t)4 << 20)

/* A whole number of pages on any host. */
#define TRACE_RING_HEADER_BYTES ((size_t)64 << 10)
#define TRACE_RING_FILE_BYTES (TRACE_RING_HEADER_BYTES + TRACE_RING_BYTES)

enum trace_ring_state {
    TRACE_RING_NO_WRITER,
    TRACE_RING_OPEN, /* A writer has come. */
    TRACE_RING_CLOSED,
};

/* The three positions count bytes from the start, and are at the ends of lines. */
struct trace_ring {
    alignas(CACHE_LINE) _Atomic uint64_t put;     /* Apart from the rest, which changes seldom. */
    alignas(CACHE_LINE) _Atomic uint64_t claimed; /* Past `written` while somebody is writing. */
    _Atomic uint64_t written;
    pid_t application;
    atomic_int state;
    atomic_int cause; /* The errno of a write that failed. */
};

/* Maps a file of TRACE_RING_FILE_BYTES for good. A forked child does not get it. Null on failure.
 */
struct trace_ring *trace_ring_map(int descriptor);

/* Adds a line that has `size` bytes in those parts. False without room. One caller at a time. */
bool trace_ring_put(struct trace_ring *ring, const struct iovec *parts, size_t count, size_t size);

/* Writes what is waiting, and closes the ring if that fails. False if nothing is waiting, or if
 * somebody else is writing, unless this one `overtakes`. */
bool trace_ring_drain(struct trace_ring *ring, int descriptor, bool overtakes);

#endif
