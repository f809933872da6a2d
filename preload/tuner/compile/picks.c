#include "preload/tuner/compile/picks.h"

#include "policy/chars.h"
#include "preload/common/hash.h"

#include <stdlib.h>
#include <string.h>

#define LAUNCHES 1024
#define CANDIDATES_PER_LAUNCH 64
#define MAX_SIZES 96
#define LARGEST_POWER 20

static const struct device_limits devices[] = {
    {132, 90, 227 << 10}, {108, 80, 163 << 10}, {148, 100, 227 << 10}, {170, 120, 99 << 10},
    {142, 89, 99 << 10},  {84, 86, 99 << 10},   {40, 75, 64 << 10},
};

struct picker {
    const struct rule *rule;
    const struct variant *variant;
    uint64_t random;
    int64_t sizes[MAX_SIZES]; /* What integer arguments and the grid are drawn from. */
    size_t size_count;
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct shape shape;
};

static size_t draw(struct picker *picker, size_t count)
{
    picker->random = hash_bytes(1, &picker->random, sizeof picker->random);
    return picker->random % count;
}

static void add_size(struct picker *picker, int64_t size)
{
    if (picker->size_count < MAX_SIZES)
        picker->sizes[picker->size_count++] = size;
}

/* A condition such as n == 768 holds only for a number that it names. */
static void add_named_sizes(struct picker *picker, const struct expression *when)
{
    for (const char *at = when ? expression_text(when) : ""; (at = strpbrk(at, "0123456789"));) {
        char *end;
        add_size(picker, strtoll(at, &end, 0));
        at = end;
    }
}

static void list_sizes(struct picker *picker)
{
    for (int power = 0; power <= LARGEST_POWER; power++)
        add_size(picker, INT64_C(1) << power);
    for (int64_t uneven = 10; uneven < 1 << LARGEST_POWER; uneven *= 10) {
        add_size(picker, uneven);
        add_size(picker, uneven + 1);
    }
    add_named_sizes(picker, picker->rule->when);
    add_named_sizes(picker, picker->variant->when);
}

/* Mostly aligned, sometimes only as a float is, and sometimes null. */
static int64_t draw_pointer(struct picker *picker, size_t field)
{
    size_t kind = draw(picker, 16);
    return kind ? ((int64_t)(field + 1) << 32) + (kind == 1 ? 4 : 0) : 0;
}

/* A launch has only two sizes, so that conditions such as stride == n often hold. */
static void make_up_launch(struct picker *picker)
{
    int64_t sizes[2];
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        sizes[i] = picker->sizes[draw(picker, picker->size_count)];
    const struct signature *signature = &picker->rule->signature;
    for (size_t i = 0; i < signature->field_count; i++) {
        const struct field *field = &signature->fields[i];
        int64_t value =
            field->kind == FIELD_POINTER ? draw_pointer(picker, i) : sizes[draw(picker, 2)];
        if (field->size <= sizeof value)
            memcpy((char *)picker->arguments[field->parameter] + field->offset, &value,
                   field->size);
    }
    picker->shape = (struct shape){.grid = {1, 1, 1}, .block = {32u << draw(picker, 6), 1, 1}};
    for (size_t i = draw(picker, 2) + 1; i-- > 0;)
        picker->shape.grid[i] = (uint32_t)sizes[draw(picker, 2)];
}

static void draw_candidate(struct picker *picker, struct candidate *candidate)
{
    const struct variant *variant = picker->variant;
    candidate_first(candidate, variant, draw(picker, variant->group_count));
    const struct axis *axes = variant->groups[candidate->group].axes;
    for (size_t i = 0; i < variant->param_count; i++)
        candidate_choose(candidate, i, draw(picker, axes[i].count));
}

static bool add_if_new(struct picks *picks, const struct pick *pick)
{
    for (const struct pick *other = picks->items; other < picks->items + picks->count; other++)
        if (other->cc == pick->cc && other->candidate.group == pick->candidate.group &&
            !memcmp(other->candidate.choices, pick->candidate.choices,
                    sizeof pick->candidate.choices))
            return false;
    picks->items[picks->count++] = *pick;
    return true;
}

static bool add_for_launch(struct picks *picks, struct picker *picker, const struct scope *scope)
{
    struct pick pick = {.cc = scope->device->cc};
    struct shape shape;
    for (size_t i = 0; i < CANDIDATES_PER_LAUNCH; i++) {
        draw_candidate(picker, &pick.candidate);
        if (!candidate_shape(&pick.candidate, scope, &shape) && add_if_new(picks, &pick))
            return true;
    }
    return false;
}

static void add_admitted(struct picks *picks, struct picker *picker,
                         const struct device_limits *device, size_t wanted)
{
    struct scope scope = {
        .arguments = picker->arguments, .shape = &picker->shape, .device = device};
    for (size_t i = 0; wanted && i < LAUNCHES; i++) {
        make_up_launch(picker);
        if (expression_holds(picker->rule->when, &scope))
            wanted -= add_for_launch(picks, picker, &scope);
    }
}

static void add_blindly(struct picks *picks, struct picker *picker, int64_t cc, size_t wanted)
{
    struct pick pick = {.cc = cc};
    picks->are_all = candidate_count(picker->variant) <= wanted;
    candidate_first(&pick.candidate, picker->variant, 0);
    for (size_t i = 0; i < wanted; i++) {
        add_if_new(picks, &pick);
        if (picks->are_all)
            candidate_next(&pick.candidate);
        else
            draw_candidate(picker, &pick.candidate);
    }
    picks->preferred_count = picks->count;
}

static void choose(struct picks *picks, struct picker *picker, int64_t cc, size_t wanted)
{
    struct device_limits preferred = devices[0];
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (devices[i].cc == cc)
            preferred = devices[i];
    preferred.cc = cc;
    uint64_t count = candidate_count(picker->variant);
    add_admitted(picks, picker, &preferred, count < wanted ? count : wanted);
    picks->preferred_count = picks->count;
    for (size_t i = 0; i < COUNT_OF(devices); i++)
        if (devices[i].cc != cc)
            add_admitted(picks, picker, &devices[i], 1);
    picks->are_admitted = picks->count > 0;
    if (!picks->are_admitted)
        add_blindly(picks, picker, cc, wanted);
}

int picks_choose(struct picks *picks, const struct rule *rule, const struct variant *variant,
                 int64_t preferred_cc, size_t wanted)
{
    *picks = (struct picks){.items = calloc(wanted + COUNT_OF(devices), sizeof *picks->items)};
    struct picker picker = {
        .rule = rule, .variant = variant, .random = hash_text(rule->fingerprint, variant->name)};
    const struct signature *signature = &rule->signature;
    bool has_memory = picks->items != NULL;
    for (size_t i = 0; i < signature->parameter_count; i++) {
        picker.arguments[i] = calloc(signature->sizes[i].bytes + sizeof(int64_t), 1);
        has_memory &= picker.arguments[i] != NULL;
    }
    if (has_memory) {
        list_sizes(&picker);
        choose(picks, &picker, preferred_cc, wanted);
    }
    for (size_t i = 0; i < signature->parameter_count; i++)
        free(picker.arguments[i]);
    return has_memory ? 0 : -1;
}
