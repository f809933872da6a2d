#include "preload/common/placement.h"

#include "preload/common/mapping.h"

/* Fewer are not worth two more pieces. */
#define LEAST_LENT_PAGES 4

/* Each has a piece before it, and two follow the last. */
#define MAX_LENT ((CHANNEL_MAX_DESCRIPTORS - 2) / 2)

/* Asked for each region in turn. Empty for one that is not lent. */
static struct span lend(const struct region *region, uint64_t page, size_t *lent_count)
{
    struct span inner = {round_up(region->address, page),
                         round_down(region->address + region->size, page)};
    if (region->writable || inner.end < inner.start + LEAST_LENT_PAGES * page ||
        *lent_count == MAX_LENT)
        return (struct span){0};
    ++*lent_count;
    return inner;
}

/* The copy lies as far from a multiple of the unit as the region does. */
static uint64_t place_copy(struct capture *capture, const struct region *region, uint64_t unit)
{
    uint64_t offset = round_down(capture->snapshot_bytes, unit) + region->address % unit;
    if (offset < capture->snapshot_bytes)
        offset += unit;
    capture->snapshot_bytes = round_up(offset + region->size, CAPTURE_ALIGNMENT);
    return offset;
}

static void place_after(struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        struct region *region = &capture->regions[i];
        region->after =
            region->writable ? place_copy(capture, region, CAPTURE_ALIGNMENT) : region->before;
    }
}

void placement_for_file(struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++)
        capture->regions[i].before = place_copy(capture, &capture->regions[i], CAPTURE_ALIGNMENT);
    place_after(capture);
}

void placement_for_sandbox(struct capture *capture, uint64_t page)
{
    size_t lent_count = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        struct region *region = &capture->regions[i];
        bool is_lent = lend(region, page, &lent_count).end;
        region->before = place_copy(capture, region, is_lent ? page : CAPTURE_ALIGNMENT);
    }
    capture->snapshot_bytes = round_up(capture->snapshot_bytes, page);
    place_after(capture);
}

static void extend(struct pieces *pieces, uint64_t end, uint64_t lent_at)
{
    const struct piece *last = pieces->count ? &pieces->items[pieces->count - 1] : NULL;
    uint64_t offset = last ? last->offset + last->size : 0;
    if (end > offset)
        pieces->items[pieces->count++] = (struct piece){offset, end - offset, lent_at};
}

void placement_cut(const struct capture *capture, uint64_t page, struct pieces *pieces)
{
    size_t lent_count = 0;
    uint64_t end = 0;
    pieces->count = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        struct span inner = lend(region, page, &lent_count);
        end = region->before + region->size;
        if (inner.end) {
            extend(pieces, region->before + (inner.start - region->address), 0);
            extend(pieces, region->before + (inner.end - region->address), inner.start);
        }
    }
    extend(pieces, round_up(end, page), 0);
    extend(pieces, round_up(capture->snapshot_bytes, page), 0);
}

uint64_t placement_lent_bytes(const struct pieces *pieces)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pieces->count; i++)
        bytes += pieces->items[i].lent_at ? pieces->items[i].size : 0;
    return bytes;
}
