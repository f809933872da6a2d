#include "preload/tuner/worker/uniform.h"

/* Equal scalars of any type repeat after so many bytes. */
#define UNKNOWN_PERIOD 8

/* A shift by so many elements keeps both sides of a comparison aligned alike, which is faster. */
#define HEAD_ELEMENTS 16

/* The bytes after which a uniform input repeats, or 0 for memory that is no input. */
static uint64_t period_of(const struct bench *bench, const struct segment *segment)
{
    if (!segment->region || (!segment->claim && !segment->region->variable) || segment->ignored ||
        segment->zeroed || segment->poisoned)
        return 0;
    const struct field *field = segments_field(bench->job, segment->claim);
    size_t size = field ? field->buffer.element_size : 0;
    return size > 1 || (size && field->buffer.count) ? size : UNKNOWN_PERIOD;
}

/* Compares each input's first bytes with those that lie some elements on. */
static int compare_shifted(struct bench *bench, uint64_t shift, uint64_t most_elements,
                           bool *is_uniform, struct error *error)
{
    struct toolbox *toolbox = &bench->toolbox;
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        uint64_t period = period_of(bench, segment);
        uint64_t count = period ? segment->size / period : 0;
        if (count <= shift)
            continue;
        count = count - shift < most_elements ? count - shift : most_elements;
        uint64_t start = copies_before(&bench->copies, segment);
        toolbox_compare(toolbox, i,
                        (struct comparison){.actual = start,
                                            .expected = start + shift * period,
                                            .size = count * period,
                                            .element = {.bytes = 1}});
    }
    if (toolbox_collect(toolbox, error) < 0)
        return -1;
    for (size_t i = 0; i < bench->segments.count; i++)
        *is_uniform &= !toolbox_found(toolbox, i);
    return 0;
}

int uniform_check(struct bench *bench, bool *is_uniform, struct error *error)
{
    *is_uniform = false;
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        uint64_t period = period_of(bench, segment);
        *is_uniform |= period && segment->size / period > 1;
    }
    /* Most inputs differ within their first elements, and need not be read further. */
    if (*is_uniform && compare_shifted(bench, 1, HEAD_ELEMENTS, is_uniform, error) < 0)
        return -1;
    return *is_uniform ? compare_shifted(bench, HEAD_ELEMENTS, UINT64_MAX, is_uniform, error) : 0;
}
