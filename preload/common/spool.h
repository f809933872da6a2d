/* Lines of the trace on their way to its file, in memory that an application shares with its
 * scribe. The application puts lines in, and either of the two writes them out. */
#ifndef KTUNE_COMMON_SPOOL_H
#define KTUNE_COMMON_SPOOL_H

#include "policy/rounding.h"

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>

/* The subcommand of ktune that is the scribe. It takes two messages, whose descriptors are the
 * spool's and the trace's. */
#define SPOOL_COMMAND "internal-scribe"

#define SPOOL_BYTES ((size_t)4 << 20)

/* A whole number of pages on any host. */
#define SPOOL_HEADER_BYTES ((size_t)64 << 10)
#define SPOOL_FILE_BYTES (SPOOL_HEADER_BYTES + SPOOL_BYTES)

enum spool_state {
    SPOOL_UNATTENDED,
    SPOOL_OPEN, /* A scribe has come. */
    SPOOL_CLOSED,
};

/* The three positions count bytes from the start, and are at the ends of lines. */
struct spool {
    alignas(CACHE_LINE) _Atomic uint64_t put;     /* Apart from the rest, which changes seldom. */
    alignas(CACHE_LINE) _Atomic uint64_t claimed; /* Past `written` while somebody is writing. */
    _Atomic uint64_t written;
    pid_t application;
    atomic_int state;
    atomic_int cause; /* The errno of a write that failed. */
};

/* Maps a file of SPOOL_FILE_BYTES for good. A forked child does not get it. Null on failure. */
struct spool *spool_map(int descriptor);

/* Adds a line that has `size` bytes in those parts. False without room. One caller at a time. */
bool spool_put(struct spool *spool, const struct iovec *parts, size_t count, size_t size);

/* Writes what is waiting, and closes the spool if that fails. False if nothing is waiting, or if
 * somebody else is writing, unless this one `overtakes`. */
bool spool_drain(struct spool *spool, int descriptor, bool overtakes);

#endif
