#include "preload/common/trace_ring.h"

#include "policy/base/file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define MAPPED_BYTES (TRACE_RING_FILE_BYTES + TRACE_RING_BYTES)

/* The ring is mapped twice in a row, so that one write takes whole lines across its end. */
struct trace_ring *trace_ring_map(int descriptor)
{
    int access = PROT_READ | PROT_WRITE;
    char *start = mmap(NULL, MAPPED_BYTES, access, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (mmap(start + TRACE_RING_FILE_BYTES, TRACE_RING_BYTES, access, MAP_SHARED | MAP_FIXED,
             descriptor, TRACE_RING_HEADER_BYTES) != MAP_FAILED &&
        madvise(start, MAPPED_BYTES, MADV_DONTFORK) == 0)
        return (struct trace_ring *)start;
    munmap(start, MAPPED_BYTES);
    return NULL;
}

static char *place_of(struct trace_ring *ring, uint64_t position)
{
    return (char *)ring + TRACE_RING_HEADER_BYTES + position % TRACE_RING_BYTES;
}

bool trace_ring_put(struct trace_ring *ring, const struct iovec *parts, size_t count, size_t size)
{
    uint64_t start = ring->put;
    if (start + size - ring->written > TRACE_RING_BYTES)
        return false;
    char *end = place_of(ring, start);
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, parts[i].iov_base, parts[i].iov_len);
    ring->put = start + size;
    return true;
}

bool trace_ring_drain(struct trace_ring *ring, int descriptor, bool overtakes)
{
    uint64_t from = overtakes ? ring->claimed : ring->written;
    uint64_t to = ring->put;
    if (from == to || !atomic_compare_exchange_strong(&ring->claimed, &from, to))
        return false;
    if (!ring->cause && file_write(descriptor, place_of(ring, from), to - from) < 0) {
        ring->cause = errno;
        ring->state = TRACE_RING_CLOSED;
    }
    /* What has been overtaken may still be read, so its room is never used again. */
    atomic_compare_exchange_strong(&ring->written, &from, to);
    return true;
}
