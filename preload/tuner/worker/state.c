#include "preload/tuner/worker/state.h"

static bool is_perturbed(const struct segment *segment, enum state state)
{
    return segment_is_writable(segment) && !segment->ignored && !segment->is_volatile &&
           state == (segment->element.fraction_bits ? STATE_PERTURBED : STATE_RESUMED);
}

bool state_is_distinct(const struct bench *bench, enum state state)
{
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        if ((state == STATE_TRIAL && (segment->zeroed || segment->poisoned)) ||
            is_perturbed(segment, state))
            return true;
    }
    return false;
}

static void restore_part(struct bench *bench, const struct segment *segment, enum state state,
                         struct range part)
{
    uint64_t address = segment->address + part.start;
    uint64_t size = part.end - part.start;
    if (segment->is_lent)
        return;
    if (segment->kind == SEGMENT_MARGIN)
        toolbox_fill_pattern(&bench->toolbox, address, size);
    else if (state == STATE_TRIAL && (segment->zeroed || segment->poisoned))
        toolbox_fill(&bench->toolbox, address, segment->zeroed ? 0 : POISON, size);
    else
        toolbox_copy(&bench->toolbox, address, copies_before(&bench->copies, segment) + part.start,
                     size);
}

/* In a buffer that holds other values too, a zero may mean something, so only those change that the
 * launch wrote over. */
static int perturb(struct bench *bench, enum state state, struct error *error)
{
    struct toolbox *toolbox = &bench->toolbox;
    const struct segment *segments = bench->segments.items;
    for (size_t i = 0; i < bench->segments.count; i++)
        if (is_perturbed(&segments[i], state))
            toolbox_compare(
                toolbox, i,
                (struct comparison){.actual = copies_before(&bench->copies, &segments[i]),
                                    .size = segments[i].size,
                                    .element = segments[i].element});
    if (toolbox_collect(toolbox, error) < 0)
        return -1;
    for (size_t i = 0; i < bench->segments.count; i++)
        if (is_perturbed(&segments[i], state))
            toolbox_perturb(toolbox, (struct perturbation){
                                         .buffer = segments[i].address,
                                         .before = copies_before(&bench->copies, &segments[i]),
                                         .size = segments[i].size,
                                         .element = segments[i].element,
                                         .only_changed = toolbox_found(toolbox, i)});
    return 0;
}

bool state_has_after(const struct bench *bench)
{
    return !copies_share_after(&bench->copies) || bench->reference_state == STATE_BEFORE;
}

int state_restore(struct bench *bench, enum state state, struct error *error)
{
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        if (!is_perturbed(segment, state))
            restore_part(bench, segment, state, (struct range){0, segment->size});
        else if (state_has_after(bench))
            toolbox_copy(&bench->toolbox, segment->address, copies_after(&bench->copies, segment),
                         segment->size);
    }
    if (state >= STATE_PERTURBED && perturb(bench, state, error) < 0)
        return -1;
    return toolbox_finish(&bench->toolbox, error);
}

/* Data that fits in the L2 cache is read into it; the halves of a large one may each hold a copy.
 * Larger data is left as the last sample left it. Any sweep would take over that sample's
 * write-back, which in a program falls to the next launch. */
static void settle_cache(struct bench *bench)
{
    const struct capture *capture = &bench->job->capture;
    uint64_t footprint = 0;
    for (size_t i = 0; i < capture->region_count; i++)
        footprint += capture->regions[i].size;
    for (size_t i = 0; footprint <= bench->cache_bytes / 2 && i < capture->region_count; i++)
        if (!capture->regions[i].variable)
            toolbox_sweep(&bench->toolbox, capture->regions[i].address, capture->regions[i].size);
}

void state_refresh(struct bench *bench)
{
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        struct range part = segment->ignored ? (struct range){0, segment->size} : segment->changed;
        if (!segment->poisoned && part.start != part.end)
            restore_part(bench, segment, STATE_TRIAL, part);
    }
    settle_cache(bench);
}

void state_keep(struct bench *bench, enum state origin)
{
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        if (segment_is_writable(segment))
            toolbox_copy(&bench->toolbox, copies_reference(&bench->copies, segment),
                         segment->address, segment->size);
    }
    bench->reference_state = origin;
}
