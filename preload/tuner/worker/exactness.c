#include "preload/tuner/worker/exactness.h"

#include "preload/tuner/worker/compare.h"

#include <stdlib.h>

/* Of a buffer's magnitude. Beside a wrong reference, any candidate would seem as good as the
 * original. */
#define MOST_ORIGINAL_ERROR 0.125

#define OTHER_KINDS "other elements are NaN or infinite"

static int measure(struct sandbox *sandbox, const struct segment *segment, bool with_tolerance,
                   struct errors *errors, struct error *error)
{
    struct comparison comparison = compare_plan(sandbox, segment, EXPECT_ORIGINAL);
    if (!with_tolerance)
        comparison.rtol = comparison.atol = 0;
    return gpu_ops_measure_errors(&sandbox->ops, comparison, errors, error);
}

/* Takes the finding over. */
static enum status object(const struct sandbox *sandbox, const struct segment *segment,
                          char *finding, struct error *error)
{
    char *name = compare_name_buffer(sandbox, segment->buffer);
    error_format(error, "%s; the reference does not excuse that: in %s, %s", error_text(error),
                 name ? name : "a buffer", text_or_empty(finding));
    free(name);
    free(finding);
    return STATUS_MISMATCH;
}

enum status exactness_admit(struct sandbox *sandbox, struct error *error)
{
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        struct segment *segment = &sandbox->segments.items[i];
        if (!segment->differs)
            continue;
        if (!segment->tolerant)
            return STATUS_MISMATCH;
        struct errors errors;
        if (measure(sandbox, segment, true, &errors, error) < 0)
            return STATUS_DECLINED;
        if (errors.unexpected)
            return object(sandbox, segment, strdup(OTHER_KINDS), error);
        segment->not_finite = errors.not_finite;
    }
    return STATUS_OK;
}

static enum status doubt(const struct sandbox *sandbox, const struct segment *segment,
                         struct error *error)
{
    char *name = compare_name_buffer(sandbox, segment->buffer);
    error_format(
        error,
        "the launch proves nothing: in %s, the original is %.3g away from the "
        "reference, among values up to %.3g; either those are mere rounding errors, or the "
        "rule's `reference` is wrong",
        name ? name : "a buffer", segment->original_errors.largest,
        segment->original_errors.magnitude);
    free(name);
    return STATUS_INCONCLUSIVE;
}

enum status exactness_adopt_reference(struct sandbox *sandbox, struct error *error)
{
    sandbox->kept_state = STATE_NONE;
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        struct segment *segment = &sandbox->segments.items[i];
        struct errors *errors = &segment->original_errors;
        if (!segment->differs)
            continue;
        if (measure(sandbox, segment, false, errors, error) < 0)
            return STATUS_DECLINED;
        if (errors->largest > MOST_ORIGINAL_ERROR * errors->magnitude)
            return doubt(sandbox, segment, error);
        gpu_ops_expect_actual(&sandbox->ops, compare_plan(sandbox, segment, EXPECT_ORIGINAL));
    }
    return STATUS_OK;
}

static double root_mean_square(const struct segment *segment, const struct errors *errors)
{
    return sqrt(errors->squares * segment->element.bytes / (double)segment->size);
}

enum status exactness_judge(struct sandbox *sandbox, struct error *error)
{
    for (size_t i = 0; i < sandbox->segments.count; i++) {
        const struct segment *segment = &sandbox->segments.items[i];
        const struct errors *original = &segment->original_errors;
        if (!segment->differs)
            continue;
        struct errors own;
        if (measure(sandbox, segment, true, &own, error) < 0)
            return STATUS_DECLINED;
        if (own.missing || own.not_finite != segment->not_finite)
            return object(sandbox, segment, strdup(OTHER_KINDS), error);
        if (own.largest > original->largest || own.squares > original->squares)
            return object(sandbox, segment,
                          text_format("its largest and root-mean-square errors are %.3g and %.3g, "
                                      "and the original's %.3g and %.3g",
                                      own.largest, root_mean_square(segment, &own),
                                      original->largest, root_mean_square(segment, original)),
                          error);
    }
    return STATUS_OK;
}
