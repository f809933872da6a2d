#include "preload/capture/snapshot_layout.h"

/* Fewer are not worth two more pieces. */
#define LEAST_IN_PLACE_PAGES 4

/* Each has a piece before it, and two follow the last. */
#define MAX_IN_PLACE ((CHANNEL_MAX_DESCRIPTORS - 2) / 2)

/* Asked for each region in turn. Empty for one that is not in place. */
static struct range pages_in_place(const struct region *region, uint64_t page,
                                   size_t *in_place_count)
{
    struct range inner = {round_up(region->address, page),
                          round_down(region->address + region->size, page)};
    if (region->writable || inner.end < inner.start + LEAST_IN_PLACE_PAGES * page ||
        *in_place_count == MAX_IN_PLACE)
        return (struct range){0};
    ++*in_place_count;
    return inner;
}

static bool follows_neighbour(const struct capture *capture, const struct region *region)
{
    return region > capture->regions && region->is_target && region[-1].is_target &&
           region->address - region[-1].address - region[-1].size <= CAPTURE_TARGET_GAP;
}

/* The copy lies as far from a multiple of the unit as the region does. */
static uint64_t place_copy(struct capture *capture, const struct region *region, uint64_t unit,
                           bool is_after)
{
    uint64_t offset = round_down(capture->snapshot_bytes, unit) + region->address % unit;
    if (offset < capture->snapshot_bytes)
        offset += unit;
    if (follows_neighbour(capture, region))
        offset = (is_after ? region[-1].after : region[-1].before) +
                 (region->address - region[-1].address);
    capture->snapshot_bytes = round_up(offset + region->size, CAPTURE_ALIGNMENT);
    return offset;
}

static void place_after(struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++) {
        struct region *region = &capture->regions[i];
        region->after = region->writable ? place_copy(capture, region, CAPTURE_ALIGNMENT, true)
                                         : region->before;
    }
}

void snapshot_layout_for_file(struct capture *capture)
{
    for (size_t i = 0; i < capture->region_count; i++)
        capture->regions[i].before =
            place_copy(capture, &capture->regions[i], CAPTURE_ALIGNMENT, false);
    place_after(capture);
}

void snapshot_layout_for_sandbox(struct capture *capture, uint64_t page)
{
    size_t in_place_count = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        struct region *region = &capture->regions[i];
        bool is_in_place = pages_in_place(region, page, &in_place_count).end;
        region->before = place_copy(capture, region, is_in_place ? page : CAPTURE_ALIGNMENT, false);
    }
    capture->snapshot_bytes = round_up(capture->snapshot_bytes, page);
    place_after(capture);
}

static void extend(struct pieces *pieces, uint64_t end, uint64_t in_place_at)
{
    const struct piece *last = pieces->count ? &pieces->items[pieces->count - 1] : NULL;
    uint64_t offset = last ? last->offset + last->size : 0;
    if (end > offset)
        pieces->items[pieces->count++] = (struct piece){offset, end - offset, in_place_at};
}

void snapshot_layout_cut(const struct capture *capture, uint64_t page, struct pieces *pieces)
{
    size_t in_place_count = 0;
    uint64_t end = 0;
    pieces->count = 0;
    for (size_t i = 0; i < capture->region_count; i++) {
        const struct region *region = &capture->regions[i];
        struct range inner = pages_in_place(region, page, &in_place_count);
        end = region->before + region->size;
        if (inner.end) {
            extend(pieces, region->before + (inner.start - region->address), 0);
            extend(pieces, region->before + (inner.end - region->address), inner.start);
        }
    }
    extend(pieces, round_up(end, page), 0);
    extend(pieces, round_up(capture->snapshot_bytes, page), 0);
}

uint64_t snapshot_layout_in_place_bytes(const struct pieces *pieces)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < pieces->count; i++)
        bytes += pieces->items[i].in_place_at ? pieces->items[i].size : 0;
    return bytes;
}
