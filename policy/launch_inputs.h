/* What some rules can tell of a launch. Launches with the same inputs agree, on one device,
 * in each rule's `when` and key, and in each candidate's `when` and shape. They need not agree
 * in `pass` or in the sizes of buffers. */
#ifndef KTUNE_POLICY_LAUNCH_INPUTS_H
#define KTUNE_POLICY_LAUNCH_INPUTS_H

#include "policy/policy.h"

#define ADDRESS_LOW_BITS 15

#define INPUT_PLAN_MAX_POINTERS 12
#define INPUT_PLAN_CLASS_BITS 5
#define INPUT_PLAN_MAX_VALUES 60
#define INPUT_PLAN_MAX_RANKS 2
#define INPUT_PLAN_MAX_CASES 16
#define LAUNCH_INPUTS_HEAD_WORDS 4
#define LAUNCH_INPUTS_MAX_WORDS (LAUNCH_INPUTS_HEAD_WORDS + INPUT_PLAN_MAX_VALUES)

struct input_field {
    uint8_t parameter;
    uint8_t size; /* Of a value: 1, 2, 4 or 8 bytes, or 0 for only its ADDRESS_LOW_BITS. */
    uint16_t offset;
};

/* A pointer whose very address counts is also among the values.
 *
 * An argument that tells extent() or product() how many elements to take is a rank. Elements
 * beyond it may hold anything, so a launch reads only the values that count for its ranks. Those
 * are the digits of its case, in the base `rank_limit`. */
struct input_plan {
    uint8_t pointer_count;
    uint8_t value_count;
    uint8_t rank_count;
    uint8_t rank_limit;
    struct input_field
        fields[INPUT_PLAN_MAX_POINTERS + INPUT_PLAN_MAX_VALUES]; /* Pointers first. */
    struct input_field ranks[INPUT_PLAN_MAX_RANKS];
    /* A bit for each value that counts, or 0 from the first case that has too many. */
    uint64_t values_of_case[INPUT_PLAN_MAX_CASES];
};

/* The shape and the pointers' classes, and then a word for each of the plan's values. */
struct launch_inputs {
    uint64_t words[LAUNCH_INPUTS_MAX_WORDS];
};

/* The rules all fit one kernel. False if they read more than a plan holds. */
bool input_plan_fill(struct input_plan *plan, const struct rule *const *rules, size_t count);

static inline bool launch_inputs_read_shape(const struct shape *shape, uint64_t words[3])
{
    const uint32_t *grid = shape->grid;
    const uint32_t *block = shape->block;
    const uint32_t *cluster = shape->cluster;
    words[0] = (uint64_t)grid[0] << 32 | grid[1] << 16 | grid[2];
    words[1] = (uint64_t)block[0] << 32 | block[1] << 16 | block[2];
    words[2] = (uint64_t)shape->shared << 32 | shape->cooperative;
    uint32_t clustered = cluster[0] | cluster[1] | cluster[2];
    if (__builtin_expect(clustered, 0)) {
        words[2] |= cluster[0] << 24 | cluster[1] << 16 | cluster[2] << 8;
        if (clustered > UINT8_MAX)
            return false;
    }
    return (grid[1] | grid[2] | block[1] | block[2]) <= UINT16_MAX;
}

/* A pointer's class is its low bits, unless it is null or an earlier one has its address. */
static inline uint64_t launch_inputs_read_pointers(const struct input_plan *plan,
                                                   void *const *arguments)
{
    uint64_t addresses[1 + INPUT_PLAN_MAX_POINTERS];
    addresses[0] = 0;
    uint64_t classes = 0;
    for (size_t i = 0, count = plan->pointer_count; i < count; i++) {
        const struct input_field *field = &plan->fields[i];
        uint64_t address;
        memcpy(&address, (const char *)arguments[field->parameter] + field->offset, sizeof address);
        uint64_t class = address & ADDRESS_LOW_BITS;
        for (size_t earlier = 0; earlier <= i; earlier++)
            if (addresses[earlier] == address)
                class = ADDRESS_LOW_BITS + 1 + earlier;
        addresses[i + 1] = address;
        classes = classes << INPUT_PLAN_CLASS_BITS | class;
    }
    return classes;
}

static inline uint64_t launch_inputs_read_value(const unsigned char *bytes, size_t size)
{
    uint16_t two;
    uint32_t four;
    uint64_t eight;
    if (__builtin_expect(size == sizeof four, 1)) {
        memcpy(&four, bytes, sizeof four);
        return four;
    }
    if (size == sizeof eight) {
        memcpy(&eight, bytes, sizeof eight);
        return eight;
    }
    if (size == sizeof two) {
        memcpy(&two, bytes, sizeof two);
        return two;
    }
    return size ? *bytes : *bytes & ADDRESS_LOW_BITS;
}

/* Fills the words of all values, with zeros for those that do not count. */
bool launch_inputs_read_by_rank(const struct input_plan *plan, void *const *arguments,
                                uint64_t *words);

static inline uint64_t launch_inputs_read_field(const struct input_field *field,
                                                void *const *arguments)
{
    return launch_inputs_read_value(
        (const unsigned char *)arguments[field->parameter] + field->offset, field->size);
}

/* False for a shape far beyond what GPUs can launch, and for a rank beyond the plan's. Takes no
 * lock and allocates nothing. */
__attribute__((always_inline)) static inline bool launch_inputs_read(const struct input_plan *plan,
                                                                     const struct scope *scope,
                                                                     struct launch_inputs *inputs)
{
    void *const *arguments = scope->arguments;
    uint64_t *words = inputs->words;
    if (!launch_inputs_read_shape(scope->shape, words))
        return false;
    words[3] = launch_inputs_read_pointers(plan, arguments);
    if (__builtin_expect(plan->rank_count, 0))
        return launch_inputs_read_by_rank(plan, arguments, words + LAUNCH_INPUTS_HEAD_WORDS);
    const struct input_field *fields = plan->fields + plan->pointer_count;
    for (size_t i = 0, count = plan->value_count; i < count; i++)
        words[LAUNCH_INPUTS_HEAD_WORDS + i] = launch_inputs_read_field(&fields[i], arguments);
    return true;
}

#endif
