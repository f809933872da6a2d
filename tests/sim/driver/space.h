/* The device address space: a part of the host's that libraries, heaps and ASan leave alone, so
 * that a second process can take the same addresses. */
#ifndef KTUNE_SIM_SPACE_H
#define KTUNE_SIM_SPACE_H

#include <cuda.h>
#include <stdbool.h>

#define SIM_PAGE_SIZE ((size_t)2 << 20)

/* A member of a list that is sorted by address. */
struct sim_span {
    struct sim_span *next;
    CUdeviceptr start;
    size_t size;
};

void sim_span_insert(struct sim_span **list, struct sim_span *span);
void sim_span_remove(struct sim_span **list, struct sim_span *span);
struct sim_span *sim_span_find(struct sim_span *list, CUdeviceptr address);
/* The lowest aligned address, from `from` on, at which `size` bytes are free. */
CUdeviceptr sim_span_gap(const struct sim_span *list, CUdeviceptr from, size_t size,
                         size_t alignment);

/* Takes addresses, at the hint if that is free, and maps zeros there. False if there are none. */
bool sim_space_take(struct sim_span *span, size_t size, size_t alignment, CUdeviceptr hint,
                    int protection);
void sim_space_give_back(struct sim_span *span);

#endif
