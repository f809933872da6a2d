#include "preload/common/spool.h"

#include "preload/common/file.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define MAPPED_BYTES (SPOOL_FILE_BYTES + SPOOL_BYTES)

/* The ring is mapped twice in a row, so that one write takes whole lines across its end. */
struct spool *spool_map(int descriptor)
{
    int access = PROT_READ | PROT_WRITE;
    char *start = mmap(NULL, MAPPED_BYTES, access, MAP_SHARED, descriptor, 0);
    if (start == MAP_FAILED)
        return NULL;
    if (mmap(start + SPOOL_FILE_BYTES, SPOOL_BYTES, access, MAP_SHARED | MAP_FIXED, descriptor,
             SPOOL_HEADER_BYTES) != MAP_FAILED &&
        madvise(start, MAPPED_BYTES, MADV_DONTFORK) == 0)
        return (struct spool *)start;
    munmap(start, MAPPED_BYTES);
    return NULL;
}

static char *place_of(struct spool *spool, uint64_t position)
{
    return (char *)spool + SPOOL_HEADER_BYTES + position % SPOOL_BYTES;
}

bool spool_put(struct spool *spool, const struct iovec *parts, size_t count, size_t size)
{
    uint64_t start = spool->put;
    if (start + size - spool->written > SPOOL_BYTES)
        return false;
    char *end = place_of(spool, start);
    for (size_t i = 0; i < count; i++)
        end = mempcpy(end, parts[i].iov_base, parts[i].iov_len);
    spool->put = start + size;
    return true;
}

bool spool_drain(struct spool *spool, int descriptor, bool overtakes)
{
    uint64_t from = overtakes ? spool->claimed : spool->written;
    uint64_t to = spool->put;
    if (from == to || !atomic_compare_exchange_strong(&spool->claimed, &from, to))
        return false;
    if (!spool->cause && file_write(descriptor, place_of(spool, from), to - from) < 0) {
        spool->cause = errno;
        spool->state = SPOOL_CLOSED;
    }
    /* What has been overtaken may still be read, so its room is never used again. */
    atomic_compare_exchange_strong(&spool->written, &from, to);
    return true;
}
