#include "preload/tuner/worker/compare.h"

#include <inttypes.h>
#include <stdlib.h>

static struct comparison comparison_of(const struct bench *bench, const struct segment *segment,
                                       enum standard standard)
{
    bool with_after = standard >= STANDARD_AFTER;
    bool tolerant = segment->tolerant && standard != STANDARD_EXACTLY_AFTER;
    return (struct comparison){
        .actual = segment->address,
        .expected = with_after ? copies_after(&bench->copies, segment)
                               : copies_reference(&bench->copies, segment),
        .excused = with_after && segment->kind == SEGMENT_UNDECLARED
                       ? copies_before(&bench->copies, segment)
                       : 0,
        .size = segment->size,
        .element = segment->element,
        .tolerant = tolerant,
        .rtol = tolerant ? segment->tolerance.rtol : 0,
        .atol = tolerant ? segment->tolerance.atol : 0,
    };
}

static bool is_compared(const struct segment *segment, enum standard standard)
{
    if (!segment_is_writable(segment))
        return standard < STANDARD_AFTER && !segment->is_lent;
    return standard != STANDARD_BOUNDS && !segment->ignored &&
           !(standard >= STANDARD_AFTER && segment->is_volatile);
}

/* The caller frees it, as the next. */
static char *name_claim(const struct bench *bench, const struct claim *claim)
{
    const struct field *field = segments_field(bench->job, claim);
    return field ? text_format("`%s`", field->name)
                 : text_format("the buffer at %#" PRIx64, claim->pointer);
}

static char *name_place(const struct bench *bench, const struct segment *segment, uint64_t offset)
{
    if (segment->region->variable)
        return text_format("byte %" PRIu64 " of `%s`", offset, segment->region->variable);
    if (!segment->claim)
        return text_format("the byte at %#" PRIx64, segment->address + offset);
    const struct field *field = segments_field(bench->job, segment->claim);
    uint64_t distance = segment->address + offset - segment->claim->pointer;
    size_t element_size = field ? field->buffer.element_size : 0;
    if (element_size)
        return text_format("%s`%s[%" PRIu64 "]`",
                           element_size == segment->element.bytes ? "" : "a part of ", field->name,
                           distance / element_size);
    char *buffer = name_claim(bench, segment->claim);
    char *place = buffer ? text_format("byte %" PRIu64 " of %s", distance, buffer) : NULL;
    free(buffer);
    return place;
}

static void describe_trespass(const struct bench *bench, uint64_t address, struct error *error)
{
    const struct capture *capture = &bench->job->capture;
    const struct claim *nearest = capture->claims;
    uint64_t least = UINT64_MAX;
    for (const struct claim *claim = nearest; claim < capture->claims + capture->claim_count;
         claim++) {
        uint64_t distance = address < claim->address ? claim->address - address
                                                     : address - claim->address - claim->size;
        if (distance < least) {
            least = distance;
            nearest = claim;
        }
    }
    char *buffer = name_claim(bench, nearest);
    error_format(error, "it writes %s of %s, at a distance of %" PRIu64 " bytes",
                 address < nearest->address ? "before the start" : "past the end",
                 buffer ? buffer : "a buffer", least);
    free(buffer);
}

static void describe(struct bench *bench, const struct segment *segment, enum standard standard,
                     uint64_t offset, struct error *error)
{
    struct element element = segment->element;
    uint64_t from = comparison_of(bench, segment, standard).expected;
    uint64_t actual = toolbox_read(&bench->toolbox, segment->address + offset, element.bytes);
    uint64_t expected = toolbox_read(&bench->toolbox, from + offset, element.bytes);
    char *named = name_place(bench, segment, offset);
    const char *place = named ? named : "an element";
    bool poisoned = segment->poisoned && bench->reference_state == STATE_TRIAL;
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

enum status compare_with(struct bench *bench, enum standard standard, struct error *error)
{
    struct toolbox *toolbox = &bench->toolbox;
    const struct segment *segments = bench->segments.items;
    for (size_t i = 0; i < bench->segments.count; i++) {
        if (!is_compared(&segments[i], standard))
            continue;
        if (segments[i].kind == SEGMENT_MARGIN)
            toolbox_check_pattern(toolbox, i, segments[i].address, segments[i].size);
        else
            toolbox_compare(toolbox, i, comparison_of(bench, &segments[i], standard));
    }
    if (toolbox_collect(toolbox, error) < 0)
        return STATUS_DECLINED;
    for (size_t i = 0; i < bench->segments.count; i++) {
        if (!toolbox_found(toolbox, i))
            continue;
        uint64_t offset = toolbox->findings[i].first;
        if (segments[i].kind == SEGMENT_MARGIN)
            describe_trespass(bench, segments[i].address + offset, error);
        else
            describe(bench, &segments[i], standard, offset, error);
        return STATUS_MISMATCH;
    }
    return STATUS_OK;
}

static int note_changes(struct bench *bench, struct error *error)
{
    struct toolbox *toolbox = &bench->toolbox;
    struct segment *segments = bench->segments.items;
    for (size_t i = 0; i < bench->segments.count; i++) {
        if (!segment_is_writable(&segments[i]))
            continue;
        struct comparison exact = comparison_of(bench, &segments[i], STANDARD_REFERENCE);
        exact.tolerant = false;
        toolbox_compare(toolbox, i, exact);
    }
    if (toolbox_collect(toolbox, error) < 0)
        return -1;
    for (size_t i = 0; i < bench->segments.count; i++)
        if (toolbox_found(toolbox, i))
            segments[i].changed =
                (struct range){toolbox->findings[i].first, ~toolbox->findings[i].last_inverted + 1};
    return 0;
}

enum status compare_survey(struct bench *bench, struct error *error)
{
    struct toolbox *toolbox = &bench->toolbox;
    if (note_changes(bench, error) < 0)
        return STATUS_DECLINED;
    for (size_t i = 0; i < bench->segments.count; i++) {
        const struct segment *segment = &bench->segments.items[i];
        if (!segment->changed.end || segment->ignored)
            continue;
        struct comparison telling = comparison_of(bench, segment, STANDARD_REFERENCE);
        telling.only_telling = segment->element.fraction_bits || segment->poisoned;
        toolbox_compare(toolbox, i, telling);
    }
    if (toolbox_collect(toolbox, error) < 0)
        return STATUS_DECLINED;
    for (size_t i = 0; i < bench->segments.count; i++)
        if (toolbox_found(toolbox, i))
            return STATUS_OK;
    error_format(error, "the launch proves nothing: it changes no result, or all its results are "
                        "NaN or within `atol` of zero; if its output already holds the answer, "
                        "name that in `write_only`");
    return STATUS_INCONCLUSIVE;
}
