#include "preload/tuner/worker/compare.h"

#include <inttypes.h>
#include <stdlib.h>

static double absolute_tolerance(const struct segment *segment)
{
    return segment->tolerance.atol +
           segment->tolerance.mtol * element_value(segment->element, segment->magnitude);
}

struct comparison compare_plan(const struct sandbox *sandbox, const struct segment *segment,
                               enum expectation expectation)
{
    bool with_after = expectation >= EXPECT_AFTER;
    bool tolerant = segment->tolerant && expectation != EXPECT_EXACTLY_AFTER;
    return (struct comparison){
        .actual = segment->address,
        .expected = with_after ? snapshot_view_after(&sandbox->view, segment)
                               : snapshot_view_kept(&sandbox->view, segment),
        .excused = with_after && segment->kind == SEGMENT_UNDECLARED
                       ? snapshot_view_before(&sandbox->view, segment)
                       : 0,
        .size = segment->size,
        .element = segment->element,
        .tolerant = tolerant,
        .rtol = tolerant ? segment->tolerance.rtol : 0,
        .atol = tolerant ? absolute_tolerance(segment) : 0,
    };
}

static bool is_compared(const struct segment *segment, enum expectation expectation)
{
    if (!segment_is_writable(segment))
        return expectation < EXPECT_AFTER && !segment->is_in_place;
    return expectation != EXPECT_BOUNDS && !segment->ignored &&
           !(expectation >= EXPECT_AFTER && segment->is_volatile);
}

char *compare_name_buffer(const struct sandbox *sandbox, const struct buffer_range *buffer)
{
    const struct field *field = segments_field(sandbox->job, buffer);
    return field ? text_format("`%s`", field->name)
                 : text_format("the buffer at %#" PRIx64, buffer->pointer);
}

/* The caller frees it. */
static char *name_place(const struct sandbox *sandbox, const struct segment *segment,
                        uint64_t offset)
{
    if (segment->region->variable)
        return text_format("byte %" PRIu64 " of `%s`", offset, segment->region->variable);
    if (!segment->buffer)
        return text_format("the byte at %#" PRIx64, segment->address + offset);
    const struct field *field = segments_field(sandbox->job, segment->buffer);
    uint64_t distance = segment->address + offset - segment->buffer->pointer;
    size_t element_size = field ? field->buffer.element_size : 0;
    if (element_size)
        return text_format("%s`%s[%" PRIu64 "]`",
                           element_size == segment->element.bytes ? "" : "a part of ", field->name,
                           distance / element_size);
    char *name = compare_name_buffer(sandbox, segment->buffer);
    char *place = name ? text_format("byte %" PRIu64 " of %s", distance, name) : NULL;
    free(name);
    return place;
}

static void describe_overrun(const struct sandbox *sandbox, uint64_t address, struct error *error)
{
    const struct capture *capture = &sandbox->job->capture;
    const struct buffer_range *nearest = capture->buffers;
    uint64_t least = UINT64_MAX;
    for (const struct buffer_range *buffer = nearest;
         buffer < capture->buffers + capture->buffer_count; buffer++) {
        uint64_t distance = address < buffer->address ? buffer->address - address
                                                      : address - buffer->address - buffer->size;
        if (distance < least) {
            least = distance;
            nearest = buffer;
        }
    }
    char *name = compare_name_buffer(sandbox, nearest);
    error_format(error, "it writes %s of %s, at a distance of %" PRIu64 " bytes",
                 address < nearest->address ? "before the start" : "past the end",
                 name ? name : "a buffer", least);
    free(name);
}

static void describe(struct sandbox *sandbox, const struct segment *segment,
                     enum expectation expectation, uint64_t offset, struct error *error)
{
    struct element element = segment->element;
    uint64_t from = compare_plan(sandbox, segment, expectation).expected;
    uint64_t actual = gpu_ops_read(&sandbox->ops, segment->address + offset, element.bytes);
    uint64_t expected = gpu_ops_read(&sandbox->ops, from + offset, element.bytes);
    char *named = name_place(sandbox, segment, offset);
    const char *place = named ? named : "an element";
    bool poisoned = segment->poisoned && sandbox->kept_state == STATE_TRIAL;
    int digits = element.bytes == sizeof(double) ? 17 : 9;
    if (segment->kind == SEGMENT_INPUT)
        error_format(error, "it writes %s, which is declared const", place);
    else if (poisoned && actual == element_poison(element))
        error_format(error, "%s is not written", place);
    else
        error_format(error, "%s is %.*g and should be %.*g", place, digits,
                     element_value(element, actual), digits, element_value(element, expected));
    free(named);
}

enum status compare_with(struct sandbox *sandbox, enum expectation expectation, struct error *error)
{
    struct gpu_ops *ops = &sandbox->ops;
    struct segment *segments = sandbox->segments.items;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        if (!is_compared(&segments[i], expectation))
            continue;
        if (segments[i].kind == SEGMENT_MARGIN)
            gpu_ops_check_pattern(ops, i, segments[i].address, segments[i].size);
        else
            gpu_ops_compare(ops, i, compare_plan(sandbox, &segments[i], expectation));
    }
    if (gpu_ops_collect(ops, error) < 0)
        return STATUS_DECLINED;
    /* Data that must be exact is told of first, since no reference could excuse it. */
    const struct segment *told = NULL;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        segments[i].differs = gpu_ops_found(ops, i);
        if (segments[i].differs && (!told || (told->tolerant && !segments[i].tolerant)))
            told = &segments[i];
    }
    if (!told)
        return STATUS_OK;
    uint64_t offset = ops->differences[told - segments].first;
    if (told->kind == SEGMENT_MARGIN)
        describe_overrun(sandbox, told->address + offset, error);
    else
        describe(sandbox, told, expectation, offset, error);
    return STATUS_MISMATCH;
}

static int note_changes(struct sandbox *sandbox, struct error *error)
{
    struct gpu_ops *ops = &sandbox->ops;
    struct segment *segments = sandbox->segments.items;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        if (!segment_is_writable(&segments[i]))
            continue;
        struct comparison exact = compare_plan(sandbox, &segments[i], EXPECT_ORIGINAL);
        exact.tolerant = false;
        gpu_ops_compare(ops, i, exact);
    }
    if (gpu_ops_collect(ops, error) < 0)
        return -1;
    for (size_t i = 0; i < sandbox->segments.count; i++)
        if (gpu_ops_found(ops, i))
            segments[i].changed =
                (struct range){ops->differences[i].first, ~ops->differences[i].last_inverted + 1};
    return 0;
}

enum status compare_find_changes(struct sandbox *sandbox, struct error *error)
{
    struct gpu_ops *ops = &sandbox->ops;
    if (note_changes(sandbox, error) < 0)
        return STATUS_DECLINED;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        if (!segment->changed.end || segment->ignored)
            continue;
        struct comparison telling = compare_plan(sandbox, segment, EXPECT_ORIGINAL);
        telling.only_telling = segment->element.fraction_bits || segment->poisoned;
        gpu_ops_compare(ops, i, telling);
    }
    if (gpu_ops_collect(ops, error) < 0)
        return STATUS_DECLINED;
    for (size_t i = 0; i < sandbox->segments.count; i++)
        if (gpu_ops_found(ops, i))
            return STATUS_OK;
    error_format(error, "the launch proves nothing: it changes no result, or all its results are "
                        "NaN or within `atol` or `mtol` of zero");
    return STATUS_INCONCLUSIVE;
}

/* Equal scalars of any type repeat after so many bytes. */
#define UNKNOWN_PERIOD 8

/* A shift by so many elements keeps both sides of a comparison aligned alike, which is faster. */
#define HEAD_ELEMENTS 16

/* The bytes after which a uniform input repeats, or 0 for memory that is no input. */
static uint64_t period_of(const struct sandbox *sandbox, const struct segment *segment)
{
    if (!segment->region || (!segment->buffer && !segment->region->variable) || segment->ignored ||
        segment->zeroed || segment->poisoned)
        return 0;
    const struct field *field = segments_field(sandbox->job, segment->buffer);
    size_t size = field ? field->buffer.element_size : 0;
    return size > 1 || (size && field->buffer.count) ? size : UNKNOWN_PERIOD;
}

/* Compares each input's first bytes with those that lie some elements on. */
static int compare_shifted(struct sandbox *sandbox, uint64_t shift, uint64_t most_elements,
                           bool *is_uniform, struct error *error)
{
    struct gpu_ops *ops = &sandbox->ops;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        uint64_t period = period_of(sandbox, segment);
        uint64_t count = period ? segment->size / period : 0;
        if (count <= shift)
            continue;
        count = count - shift < most_elements ? count - shift : most_elements;
        uint64_t start = snapshot_view_before(&sandbox->view, segment);
        gpu_ops_compare(ops, i,
                        (struct comparison){.actual = start,
                                            .expected = start + shift * period,
                                            .size = count * period,
                                            .element = {.bytes = 1}});
    }
    if (gpu_ops_collect(ops, error) < 0)
        return -1;
    for (size_t i = 0; i < sandbox->segments.count; i++)
        *is_uniform &= !gpu_ops_found(ops, i);
    return 0;
}

int compare_inputs_uniform(struct sandbox *sandbox, bool *is_uniform, struct error *error)
{
    *is_uniform = false;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        uint64_t period = period_of(sandbox, segment);
        *is_uniform |= period && segment->size / period > 1;
    }
    /* Most inputs differ within their first elements, and need not be read further. */
    if (*is_uniform && compare_shifted(sandbox, 1, HEAD_ELEMENTS, is_uniform, error) < 0)
        return -1;
    return *is_uniform ? compare_shifted(sandbox, HEAD_ELEMENTS, UINT64_MAX, is_uniform, error) : 0;
}
