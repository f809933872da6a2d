#include "preload/tuner/worker/address_space.h"

#include <inttypes.h>
#include <stdlib.h>

struct device_memory *address_space_add(struct address_space *space, CUdeviceptr address,
                                        uint64_t size, struct error *error)
{
    struct device_memory *mappings =
        reallocarray(space->mappings, space->count + 1, sizeof *mappings);
    if (!mappings) {
        (void)error_no_memory(error);
        return NULL;
    }
    space->mappings = mappings;
    mappings[space->count] =
        (struct device_memory){.device = space->device, .size = size, .address = address};
    return &mappings[space->count++];
}

int address_space_allocate(struct address_space *space, uint64_t size, CUdeviceptr *address,
                           struct error *error)
{
    uint64_t page;
    if (device_memory_page_size(space->device, &page, error) < 0)
        return -1;
    struct device_memory *memory = address_space_add(space, 0, round_up(size, page), error);
    if (!memory || device_memory_create(memory, error) < 0)
        return -1;
    *address = memory->address;
    return 0;
}

/* Backwards, so that a reservation is empty when its turn comes. */
bool address_space_release(struct address_space *space)
{
    bool released = true;
    while (space->count)
        released &= device_memory_release(&space->mappings[--space->count]);
    free(space->mappings);
    space->mappings = NULL;
    return released;
}

/* The driver ignores a wish for an address that is aligned to less. */
#define RESERVATION_UNIT (UINT64_C(32) << 20)

/* The regions, widened to whole units, and joined where they meet. */
static bool cover(const struct capture *capture, uint64_t unit, struct ranges *ranges)
{
    *ranges = (struct ranges){.items = calloc(capture->region_count, sizeof *ranges->items)};
    for (size_t i = 0; ranges->items && i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        if (region->variable)
            continue;
        uint64_t start = round_down(region->address, unit);
        if (!ranges->count || start > ranges->items[ranges->count - 1].end)
            ranges->items[ranges->count++].start = start;
        ranges->items[ranges->count - 1].end = round_up(region->address + region->size, unit);
    }
    return ranges->items;
}

static bool reserve_exactly(struct address_space *space, uint64_t start, uint64_t size,
                            struct error *error)
{
    struct device_memory *memory = address_space_add(space, 0, size, error);
    if (!memory || driver.address_reserve(&memory->address, size, 0, start, 0) != CUDA_SUCCESS)
        return false;
    memory->reserved = true;
    if (memory->address != start)
        device_memory_release(memory);
    return memory->address == start;
}

static enum status reserve(struct address_space *space, const struct ranges *reservations,
                           struct error *error)
{
    for (size_t i = 0; i < reservations->count; i++) {
        const struct range *range = &reservations->items[i];
        if (!reserve_exactly(space, range->start, range->end - range->start, error)) {
            error_format(error, "the sandbox cannot have the application's address %#" PRIx64,
                         range->start);
            return STATUS_ADDRESS_TAKEN;
        }
    }
    /* Where they can be had, these keep the worker's own memory out of reach of an overrun. */
    for (size_t i = 0; i < reservations->count; i++) {
        reserve_exactly(space, reservations->items[i].start - RESERVATION_UNIT, RESERVATION_UNIT,
                        error);
        reserve_exactly(space, reservations->items[i].end, RESERVATION_UNIT, error);
    }
    return STATUS_OK;
}

enum status address_space_reserve(const struct capture *capture, struct address_space *space,
                                  struct error *error)
{
    struct ranges reservations;
    if (!cover(capture, RESERVATION_UNIT, &reservations))
        return STATUS_DECLINED;
    enum status status = reserve(space, &reservations, error);
    free(reservations.items);
    return status;
}

static int map_range(struct address_space *space, uint64_t start, uint64_t end, struct error *error)
{
    if (start == end)
        return 0;
    struct device_memory *memory = address_space_add(space, start, end - start, error);
    return memory ? device_memory_create(memory, error) : -1;
}

static int map_run(struct address_space *space, struct range run, const struct pieces *pieces,
                   struct error *error)
{
    for (const struct piece *piece = pieces->items; piece < pieces->items + pieces->count;
         piece++) {
        if (piece->in_place_at < run.start || piece->in_place_at >= run.end)
            continue;
        if (map_range(space, run.start, piece->in_place_at, error) < 0)
            return -1;
        run.start = piece->in_place_at + piece->size;
    }
    return map_range(space, run.start, run.end, error);
}

int address_space_map(const struct capture *capture, const struct pieces *pieces,
                      struct address_space *space, struct ranges *runs, struct error *error)
{
    uint64_t page;
    if (device_memory_page_size(space->device, &page, error) < 0)
        return -1;
    if (!cover(capture, page, runs))
        return error_no_memory(error);
    for (size_t i = 0; i < runs->count; i++)
        if (map_run(space, runs->items[i], pieces, error) < 0)
            return -1;
    return 0;
}
