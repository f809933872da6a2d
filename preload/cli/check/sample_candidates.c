#include "preload/cli/check/sample_candidates.h"

#include "policy/base/hash.h"

#include <stdlib.h>
#include <string.h>

#define LAUNCHES 1024
#define CANDIDATES_PER_LAUNCH 64
#define MAX_SIZES 96
#define LARGEST_POWER 20

/* A constant may size an array, which a tiny value would leave empty and a huge one make too large.
 */
#define LEAST_MODERATE_SIZE 64
#define MOST_MODERATE_SIZE 1024

static const struct device_limits devices[] = {
    {132, 90, 227 << 10}, {108, 80, 163 << 10}, {148, 100, 227 << 10}, {170, 120, 99 << 10},
    {142, 89, 99 << 10},  {84, 86, 99 << 10},   {40, 75, 64 << 10},
};

struct sampler {
    const struct rule *rule;
    const struct variant *variant;
    uint64_t random;
    int64_t sizes[MAX_SIZES]; /* What integer arguments and the grid are drawn from. */
    size_t size_count;
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct shape shape;
};

static size_t draw(struct sampler *sampler, size_t count)
{
    sampler->random = hash_bytes(1, &sampler->random, sizeof sampler->random);
    return sampler->random % count;
}

static void add_size(struct sampler *sampler, int64_t size)
{
    if (sampler->size_count < MAX_SIZES)
        sampler->sizes[sampler->size_count++] = size;
}

/* A condition such as n == 768 holds only for a number that it names. */
static void add_named_sizes(struct sampler *sampler, const struct expression *when)
{
    for (const char *at = when ? expression_text(when) : ""; (at = strpbrk(at, "0123456789"));) {
        char *end;
        add_size(sampler, strtoll(at, &end, 0));
        at = end;
    }
}

static void list_sizes(struct sampler *sampler, bool only_moderate)
{
    sampler->size_count = 0;
    for (int64_t size = 1; size <= 1 << LARGEST_POWER; size *= 2)
        if (!only_moderate || (size >= LEAST_MODERATE_SIZE && size <= MOST_MODERATE_SIZE))
            add_size(sampler, size);
    for (int64_t uneven = 10; !only_moderate && uneven < 1 << LARGEST_POWER; uneven *= 10) {
        add_size(sampler, uneven);
        add_size(sampler, uneven + 1);
    }
    if (only_moderate)
        return;
    add_named_sizes(sampler, sampler->rule->when);
    add_named_sizes(sampler, sampler->variant->when);
}

/* Mostly aligned, sometimes only as a float is, and sometimes null. */
static int64_t draw_pointer(struct sampler *sampler, size_t field)
{
    size_t kind = draw(sampler, 16);
    return kind ? ((int64_t)(field + 1) << 32) + (kind == 1 ? 4 : 0) : 0;
}

/* A launch has only two sizes, so that conditions such as stride == n often hold. */
static void make_up_launch(struct sampler *sampler)
{
    int64_t sizes[2];
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        sizes[i] = sampler->sizes[draw(sampler, sampler->size_count)];
    const struct signature *signature = &sampler->rule->signature;
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        int64_t value =
            field->kind == FIELD_POINTER ? draw_pointer(sampler, i) : sizes[draw(sampler, 2)];
        if (field->size <= sizeof value)
            memcpy((char *)sampler->arguments[field->parameter] + field->offset, &value,
                   field->size);
    }
    sampler->shape = (struct shape){.grid = {1, 1, 1}, .block = {32u << draw(sampler, 6), 1, 1}};
    for (size_t i = draw(sampler, 2) + 1; i-- > 0;)
        sampler->shape.grid[i] = (uint32_t)sizes[draw(sampler, 2)];
}

static void draw_candidate(struct sampler *sampler, struct candidate *candidate)
{
    const struct variant *variant = sampler->variant;
    candidate_first(candidate, variant, draw(sampler, variant->group_count));
    const struct axis *axes = variant->groups[candidate->group].axes;
    for (size_t i = 0; i < variant->param_count; i++)
        candidate_choose(candidate, i, draw(sampler, axes[i].count));
}

static bool add_if_new(struct sample_candidates *samples, const struct sample_candidate *sample)
{
    for (const struct sample_candidate *other = samples->items;
         other < samples->items + samples->count; other++)
        if (other->cc == sample->cc && other->candidate.group == sample->candidate.group &&
            !memcmp(&other->constants, &sample->constants, sizeof sample->constants) &&
            !memcmp(other->candidate.choices, sample->candidate.choices,
                    sizeof sample->candidate.choices))
            return false;
    samples->items[samples->count++] = *sample;
    return true;
}

static bool add_for_launch(struct sample_candidates *samples, struct sampler *sampler,
                           const struct scope *scope)
{
    struct sample_candidate sample = {.cc = scope->device->cc};
    struct shape shape;
    if (!variant_evaluate_constants(sampler->variant, scope, &sample.constants))
        return false;
    for (size_t i = 0; i < CANDIDATES_PER_LAUNCH; i++) {
        draw_candidate(sampler, &sample.candidate);
        if (!candidate_shape(&sample.candidate, scope, &shape) && add_if_new(samples, &sample))
            return true;
    }
    return false;
}

static void add_admitted(struct sample_candidates *samples, struct sampler *sampler,
                         const struct device_limits *device, size_t wanted)
{
    struct scope scope = {
        .arguments = sampler->arguments, .shape = &sampler->shape, .device = device};
    for (size_t i = 0; wanted && i < LAUNCHES; i++) {
        make_up_launch(sampler);
        if (expression_holds(sampler->rule->when, &scope))
            wanted -= add_for_launch(samples, sampler, &scope);
    }
}

static void add_blindly(struct sample_candidates *samples, struct sampler *sampler, int64_t cc,
                        size_t wanted)
{
    struct sample_candidate sample = {.cc = cc};
    samples->are_all =
        candidate_count(sampler->variant) <= wanted && !sampler->variant->constant_count;
    for (size_t i = 0; i < sampler->variant->constant_count; i++)
        sample.constants.numbers[i] = LEAST_MODERATE_SIZE;
    candidate_first(&sample.candidate, sampler->variant, 0);
    for (size_t i = 0; i < wanted; i++) {
        add_if_new(samples, &sample);
        if (samples->are_all)
            candidate_next(&sample.candidate);
        else
            draw_candidate(sampler, &sample.candidate);
    }
    samples->preferred_count = samples->count;
}

static void choose(struct sample_candidates *samples, struct sampler *sampler, int64_t cc,
                   size_t wanted)
{
    struct device_limits preferred = devices[0];
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (devices[i].cc == cc)
            preferred = devices[i];
    preferred.cc = cc;
    bool has_constants = sampler->variant->constant_count > 0;
    uint64_t count = has_constants ? wanted : candidate_count(sampler->variant);
    list_sizes(sampler, has_constants);
    add_admitted(samples, sampler, &preferred, count < wanted ? count : wanted);
    if (has_constants && !samples->count) {
        list_sizes(sampler, false);
        add_admitted(samples, sampler, &preferred, wanted);
    }
    samples->preferred_count = samples->count;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (devices[i].cc != cc)
            add_admitted(samples, sampler, &devices[i], 1);
    samples->are_admitted = samples->count > 0;
    if (!samples->are_admitted)
        add_blindly(samples, sampler, cc, wanted);
}

int sample_candidates_choose(struct sample_candidates *samples, const struct rule *rule,
                             const struct variant *variant, int64_t preferred_cc, size_t wanted)
{
    *samples = (struct sample_candidates){
        .items = calloc(wanted + COUNT_OF(devices), sizeof *samples->items)};
    struct sampler sampler = {
        .rule = rule, .variant = variant, .random = hash_text(rule->fingerprint, variant->name)};
    const struct signature *signature = &rule->signature;
    bool has_memory = samples->items != NULL;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        sampler.arguments[i] = calloc(signature->sizes[i].bytes + sizeof(int64_t), 1);
        has_memory &= sampler.arguments[i] != NULL;
    }
    if (has_memory)
        choose(samples, &sampler, preferred_cc, wanted);
    for (size_t i = 0; i < signature->parameter_count; i++)
        free(sampler.arguments[i]);
    return has_memory ? 0 : -1;
}
