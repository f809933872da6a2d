#include "preload/tuner/worker/addresses.h"

#include <inttypes.h>
#include <stdlib.h>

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

static bool reserve_exactly(struct holdings *holdings, uint64_t start, uint64_t size,
                            struct error *error)
{
    struct mapping *mapping = holdings_add(holdings, 0, size, error);
    if (!mapping || driver.address_reserve(&mapping->address, size, 0, start, 0) != CUDA_SUCCESS)
        return false;
    mapping->reserved = true;
    if (mapping->address != start)
        mapping_release(mapping);
    return mapping->address == start;
}

static enum status reserve(struct holdings *holdings, const struct ranges *reservations,
                           struct error *error)
{
    for (size_t i = 0; i < reservations->count; i++) {
        const struct range *range = &reservations->items[i];
        if (!reserve_exactly(holdings, range->start, range->end - range->start, error)) {
            error_format(error, "the sandbox cannot have the application's address %#" PRIx64,
                         range->start);
            return STATUS_ADDRESS_TAKEN;
        }
    }
    /* Where they can be had, these keep the worker's own memory out of reach of an overrun. */
    for (size_t i = 0; i < reservations->count; i++) {
        reserve_exactly(holdings, reservations->items[i].start - RESERVATION_UNIT, RESERVATION_UNIT,
                        error);
        reserve_exactly(holdings, reservations->items[i].end, RESERVATION_UNIT, error);
    }
    return STATUS_OK;
}

enum status addresses_reserve(const struct capture *capture, struct holdings *holdings,
                              struct error *error)
{
    struct ranges reservations;
    if (!cover(capture, RESERVATION_UNIT, &reservations))
        return STATUS_DECLINED;
    enum status status = reserve(holdings, &reservations, error);
    free(reservations.items);
    return status;
}

static int map_range(struct holdings *holdings, uint64_t start, uint64_t end, struct error *error)
{
    if (start == end)
        return 0;
    struct mapping *mapping = holdings_add(holdings, start, end - start, error);
    return mapping ? mapping_create(mapping, error) : -1;
}

static int map_run(struct holdings *holdings, struct range run, const struct pieces *pieces,
                   struct error *error)
{
    for (const struct piece *piece = pieces->items; piece < pieces->items + pieces->count;
         piece++) {
        if (piece->lent_at < run.start || piece->lent_at >= run.end)
            continue;
        if (map_range(holdings, run.start, piece->lent_at, error) < 0)
            return -1;
        run.start = piece->lent_at + piece->size;
    }
    return map_range(holdings, run.start, run.end, error);
}

int addresses_map(const struct capture *capture, const struct pieces *pieces,
                  struct holdings *holdings, struct ranges *runs, struct error *error)
{
    uint64_t page;
    if (mapping_page_size(holdings->device, &page, error) < 0)
        return -1;
    if (!cover(capture, page, runs))
        return error_no_memory(error);
    for (size_t i = 0; i < runs->count; i++)
        if (map_run(holdings, runs->items[i], pieces, error) < 0)
            return -1;
    return 0;
}
