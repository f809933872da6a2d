/* What some rules can tell of a launch. Launches with the same imprint of it agree, on one device,
 * in each rule's `when` and key, and in each candidate's `when` and geometry. They need not agree
 * in `pass` or in the sizes of buffers. */
#ifndef KTUNE_POLICY_FOOTPRINT_H
#define KTUNE_POLICY_FOOTPRINT_H

#include "policy/address.h"
#include "policy/policy.h"

#define FOOTPRINT_MAX_POINTERS 12
#define FOOTPRINT_CLASS_BITS 5
#define FOOTPRINT_MAX_VALUES 28
#define IMPRINT_HEAD_WORDS 4
#define IMPRINT_MAX_WORDS (IMPRINT_HEAD_WORDS + FOOTPRINT_MAX_VALUES)

struct probe {
    uint8_t parameter;
    uint8_t size; /* Of a value: 1, 2, 4 or 8 bytes, or 0 for only its ADDRESS_LOW_BITS. */
    uint16_t offset;
};

/* A pointer whose very address counts is also among the values. */
struct footprint {
    uint8_t pointer_count;
    uint8_t value_count;
    struct probe probes[FOOTPRINT_MAX_POINTERS + FOOTPRINT_MAX_VALUES]; /* Pointers first. */
};

/* The shape and the pointers' classes, and then a word for each of the footprint's values. */
struct imprint {
    uint64_t words[IMPRINT_MAX_WORDS];
};

/* The rules all fit one kernel. False if they read more than a footprint holds. */
bool footprint_fill(struct footprint *footprint, const struct rule *const *rules, size_t count);

static inline bool footprint_read_shape(const struct shape *shape, uint64_t words[3])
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
static inline uint64_t footprint_read_pointers(const struct footprint *footprint,
                                               void *const *arguments)
{
    uint64_t addresses[1 + FOOTPRINT_MAX_POINTERS];
    addresses[0] = 0;
    uint64_t classes = 0;
    for (size_t i = 0, count = footprint->pointer_count; i < count; i++) {
        const struct probe *probe = &footprint->probes[i];
        uint64_t address;
        memcpy(&address, (const char *)arguments[probe->parameter] + probe->offset, sizeof address);
        uint64_t class = address & ADDRESS_LOW_BITS;
        for (size_t earlier = 0; earlier <= i; earlier++)
            if (addresses[earlier] == address)
                class = ADDRESS_LOW_BITS + 1 + earlier;
        addresses[i + 1] = address;
        classes = classes << FOOTPRINT_CLASS_BITS | class;
    }
    return classes;
}

static inline uint64_t footprint_read_value(const unsigned char *bytes, size_t size)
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

/* False for a shape far beyond what GPUs can launch. Takes no lock and allocates nothing. */
__attribute__((always_inline)) static inline bool footprint_read(const struct footprint *footprint,
                                                                 const struct scope *scope,
                                                                 struct imprint *imprint)
{
    void *const *arguments = scope->arguments;
    uint64_t *words = imprint->words;
    if (!footprint_read_shape(scope->shape, words))
        return false;
    words[3] = footprint_read_pointers(footprint, arguments);
    const struct probe *probes = footprint->probes + footprint->pointer_count;
    for (size_t i = 0, count = footprint->value_count; i < count; i++)
        words[IMPRINT_HEAD_WORDS + i] = footprint_read_value(
            (const unsigned char *)arguments[probes[i].parameter] + probes[i].offset,
            probes[i].size);
    return true;
}

#endif
