#include "tests/sim/driver/space.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* ThreadSanitizer leaves a program little more than the lowest 512 GiB. */
#ifdef __SANITIZE_THREAD__
#define SPACE_START 0x1000000000ULL
#define SPACE_END 0x8000000000ULL
#define SLOT_SIZE (1ULL << 26)
#define SLOT_COUNT 4096
#else
#define SPACE_START 0x200000000000ULL
#define SPACE_END 0x480000000000ULL
#define SLOT_SIZE (1ULL << 30)
#define SLOT_COUNT 32768
#endif
/* Odd and close to a golden section of the count, which keeps neighbouring processes far apart. */
#define SLOT_STRIDE 12517ULL

static struct sim_span *taken;

void sim_span_insert(struct sim_span **list, struct sim_span *span)
{
    while (*list && (*list)->start < span->start)
        list = &(*list)->next;
    span->next = *list;
    *list = span;
}

void sim_span_remove(struct sim_span **list, struct sim_span *span)
{
    while (*list != span)
        list = &(*list)->next;
    *list = span->next;
}

struct sim_span *sim_span_find(struct sim_span *list, CUdeviceptr address)
{
    while (list && address - list->start >= list->size)
        list = list->next;
    return list;
}

CUdeviceptr sim_span_gap(const struct sim_span *list, CUdeviceptr from, size_t size,
                         size_t alignment)
{
    from = roundup(from, alignment);
    for (; list && list->start < from + size; list = list->next)
        from = MAX(from, roundup(list->start + list->size, alignment));
    return from;
}

static bool take_at(struct sim_span *span, CUdeviceptr start, size_t size, int protection)
{
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;
    void *mapping = mmap((void *)start, size, protection, flags, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    /* Some kernels take the address as a mere hint. */
    if (mapping != (void *)start) {
        munmap(mapping, size);
        errno = EEXIST;
        return false;
    }
    *span = (struct sim_span){.start = start, .size = size};
    sim_span_insert(&taken, span);
    return true;
}

bool sim_space_take(struct sim_span *span, size_t size, size_t alignment, CUdeviceptr hint,
                    int protection)
{
    if (size > SPACE_END - SPACE_START)
        return false;
    if (hint && take_at(span, hint, size, protection))
        return true;
    CUdeviceptr start = SPACE_START + (unsigned)getpid() * SLOT_STRIDE % SLOT_COUNT * SLOT_SIZE;
    for (; (start = sim_span_gap(taken, start, size, alignment)) < SPACE_END; start += SLOT_SIZE) {
        if (take_at(span, start, size, protection))
            return true;
        if (errno != EEXIST)
            break;
    }
    return false;
}

void sim_space_give_back(struct sim_span *span)
{
    munmap((void *)span->start, span->size);
    sim_span_remove(&taken, span);
}
