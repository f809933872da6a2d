#include "preload/tuner/worker/holdings.h"

#include <stdlib.h>

struct mapping *holdings_add(struct holdings *holdings, CUdeviceptr address, uint64_t size,
                             struct error *error)
{
    struct mapping *mappings =
        reallocarray(holdings->mappings, holdings->count + 1, sizeof *mappings);
    if (!mappings) {
        (void)error_no_memory(error);
        return NULL;
    }
    holdings->mappings = mappings;
    mappings[holdings->count] =
        (struct mapping){.device = holdings->device, .size = size, .address = address};
    return &mappings[holdings->count++];
}

int holdings_allocate(struct holdings *holdings, uint64_t size, CUdeviceptr *address,
                      struct error *error)
{
    uint64_t page;
    if (mapping_page_size(holdings->device, &page, error) < 0)
        return -1;
    struct mapping *mapping = holdings_add(holdings, 0, round_up(size, page), error);
    if (!mapping || mapping_create(mapping, error) < 0)
        return -1;
    *address = mapping->address;
    return 0;
}

/* Backwards, so that a reservation is empty when its turn comes. */
bool holdings_release(struct holdings *holdings)
{
    bool released = true;
    while (holdings->count)
        released &= mapping_release(&holdings->mappings[--holdings->count]);
    free(holdings->mappings);
    holdings->mappings = NULL;
    return released;
}
