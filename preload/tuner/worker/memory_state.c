#include "preload/tuner/worker/memory_state.h"

#include <sys/param.h>

static bool is_perturbed(const struct segment *segment, enum memory_state state)
{
    return segment_is_writable(segment) && !segment->ignored && !segment->is_volatile &&
           state == (segment->element.fraction_bits ? STATE_PERTURBED : STATE_RESUMED);
}

bool memory_state_is_distinct(const struct sandbox *sandbox, enum memory_state state)
{
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        if ((state == STATE_TRIAL && (segment->zeroed || segment->poisoned || segment->nudged)) ||
            is_perturbed(segment, state))
            return true;
    }
    return false;
}

static void restore_part(struct sandbox *sandbox, const struct segment *segment,
                         enum memory_state state, struct range part)
{
    bool is_nudged = state == STATE_TRIAL && segment->nudged;
    if (is_nudged)
        part = (struct range){round_down(part.start, sizeof(uint64_t)),
                              MIN(round_up(part.end, sizeof(uint64_t)), segment->size)};
    uint64_t address = segment->address + part.start;
    uint64_t size = part.end - part.start;
    if (segment->is_in_place)
        return;
    if (segment->kind == SEGMENT_MARGIN)
        gpu_ops_fill_pattern(&sandbox->ops, address, size);
    else if (state == STATE_TRIAL && (segment->zeroed || segment->poisoned))
        gpu_ops_fill(&sandbox->ops, address, segment->zeroed ? 0 : POISON, size);
    else
        gpu_ops_copy(&sandbox->ops, address,
                     snapshot_view_before(&sandbox->view, segment) + part.start, size);
    if (is_nudged)
        gpu_ops_nudge(&sandbox->ops, address, size);
}

bool memory_state_nudge_targets(struct sandbox *sandbox)
{
    bool has_targets = false;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        struct segment *segment = &sandbox->segments.items[i];
        segment->nudged = segment->region && segment->region->is_target;
        has_targets |= segment->nudged;
    }
    if (has_targets)
        sandbox->kept_state = STATE_NONE;
    return has_targets;
}

/* In a buffer that holds other values too, a zero may mean something, so only those change that the
 * launch wrote over. */
static int perturb(struct sandbox *sandbox, enum memory_state state, struct error *error)
{
    struct gpu_ops *ops = &sandbox->ops;
    const struct segment *segments = sandbox->segments.items;
    for (size_t i = 0; i < sandbox->segments.count; i++)
        if (is_perturbed(&segments[i], state))
            gpu_ops_compare(
                ops, i,
                (struct comparison){.actual = snapshot_view_before(&sandbox->view, &segments[i]),
                                    .size = segments[i].size,
                                    .element = segments[i].element});
    if (gpu_ops_collect(ops, error) < 0)
        return -1;
    for (size_t i = 0; i < sandbox->segments.count; i++)
        if (is_perturbed(&segments[i], state))
            gpu_ops_perturb(ops, (struct perturbation){
                                     .buffer = segments[i].address,
                                     .before = snapshot_view_before(&sandbox->view, &segments[i]),
                                     .size = segments[i].size,
                                     .element = segments[i].element,
                                     .magnitude = segments[i].real_magnitude,
                                     .only_changed = gpu_ops_found(ops, i)});
    return 0;
}

bool memory_state_has_after(const struct sandbox *sandbox)
{
    return !snapshot_view_share_after(&sandbox->view) || sandbox->kept_state == STATE_BEFORE;
}

int memory_state_restore(struct sandbox *sandbox, enum memory_state state, struct error *error)
{
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        if (!is_perturbed(segment, state))
            restore_part(sandbox, segment, state, (struct range){0, segment->size});
        else if (memory_state_has_after(sandbox))
            gpu_ops_copy(&sandbox->ops, segment->address,
                         snapshot_view_after(&sandbox->view, segment), segment->size);
    }
    if (state >= STATE_PERTURBED && perturb(sandbox, state, error) < 0)
        return -1;
    return gpu_ops_finish(&sandbox->ops, error);
}

/* Data that fits in the L2 cache is read into it; the halves of a large one may each hold a copy.
 * Larger data is left as the last sample left it. Any sweep would take over that sample's
 * write-back, which in a program falls to the next launch. */
static void settle_cache(struct sandbox *sandbox)
{
    const struct capture *capture = &sandbox->job->capture;
    uint64_t footprint = 0;
    for (size_t i = 0; i < capture->region_count; i++)
        footprint += capture->regions[i].size;
    for (size_t i = 0; footprint <= sandbox->cache_bytes / 2 && i < capture->region_count; i++)
        if (!capture->regions[i].variable)
            gpu_ops_sweep(&sandbox->ops, capture->regions[i].address, capture->regions[i].size);
}

void memory_state_refresh(struct sandbox *sandbox)
{
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        struct range part = segment->ignored ? (struct range){0, segment->size} : segment->changed;
        if (!segment->poisoned && part.start != part.end)
            restore_part(sandbox, segment, STATE_TRIAL, part);
    }
    settle_cache(sandbox);
}

static bool needs_magnitude(const struct segment *segment)
{
    return segment->tolerant && segment->tolerance.mtol > 0 && !segment->ignored;
}

static int measure_magnitudes(struct sandbox *sandbox, struct error *error)
{
    const struct segments *segments = &sandbox->segments;
    bool is_needed = false;
    for (size_t i = 0; i < segments->count; i++) {
        const struct segment *segment = &segments->items[i];
        if (!needs_magnitude(segment))
            continue;
        /* A buffer may have gaps with any leftovers. A result that is overwritten or summed anew
         * may equal the last, though. */
        struct comparison results = {
            .actual = segment->address, .size = segment->size, .element = segment->element};
        if (!segment->poisoned && !segment->zeroed)
            results.excused = snapshot_view_before(&sandbox->view, segment);
        gpu_ops_find_magnitude(&sandbox->ops, segments_first_of_buffer(segments, i), results);
        is_needed = true;
    }
    if (is_needed && gpu_ops_collect(&sandbox->ops, error) < 0)
        return -1;
    for (size_t i = 0; i < segments->count; i++) {
        struct segment *segment = &segments->items[i];
        if (!needs_magnitude(segment))
            continue;
        segment->magnitude =
            gpu_ops_magnitude(&sandbox->ops, segments_first_of_buffer(segments, i));
        if (sandbox->kept_state == STATE_BEFORE)
            segment->real_magnitude = segment->magnitude;
    }
    return 0;
}

int memory_state_keep(struct sandbox *sandbox, enum memory_state origin, struct error *error)
{
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        if (segment_is_writable(segment))
            gpu_ops_copy(&sandbox->ops, snapshot_view_kept(&sandbox->view, segment),
                         segment->address, segment->size);
    }
    sandbox->kept_state = origin;
    return measure_magnitudes(sandbox, error);
}
