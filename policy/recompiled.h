/* How a recompiled kernel takes the original's place: the guards that a launch must pass, and the
 * shape and arguments that it then gets. Plain data, so a decision can store it. */
#ifndef KTUNE_POLICY_RECOMPILED_H
#define KTUNE_POLICY_RECOMPILED_H

#include "policy/scope.h"

#include <stddef.h>
#include <string.h>

#define RECOMPILED_MAX_VALUES 96
#define RECOMPILED_MAX_POINTERS 48
#define RECOMPILED_MAX_VARIABLES 32

/* `overlap` needs this compute capability, and saves a queued launch about so much. For a longer
 * kernel than the last, that is hardly more than noise. */
#define OVERLAP_LEAST_CC 90
#define OVERLAP_SAVING_US 1
#define OVERLAP_LONGEST_KERNEL_US 40

/* The names that `recompile:` lists. A set of them has the bit 1 << transformation for each. */
enum transformation {
    TRANSFORM_CONSTANTS,
    TRANSFORM_NO_ALIAS,
    TRANSFORM_REGISTERS,
    TRANSFORM_RESHAPE,
    TRANSFORM_MERGE,
    TRANSFORM_VECTORS,
    TRANSFORM_UNROLL,
    TRANSFORM_OVERLAP,
    TRANSFORM_COUNT,
};

#define TRANSFORM_ALL ((1U << TRANSFORM_COUNT) - 1)

extern const char *const transformation_names[TRANSFORM_COUNT];

/* Some bytes of a launch's arguments. */
struct argument_field {
    uint16_t parameter;
    uint16_t offset;
    uint8_t size; /* 1, 2, 4 or 8 */
};

/* Holds where (field & mask) == value: a folded constant, a null pointer or an alignment. */
struct value_guard {
    struct argument_field field;
    uint64_t mask;
    uint64_t value;
};

/* The pointer lies in an allocation, which it shares with just the pointers of its group. Groups
 * are numbered from 0 in the order of their first pointers. */
struct pointer_guard {
    struct argument_field field;
    uint8_t group;
};

struct recompiled {
    /* The guards. */
    uint32_t original_block[3];
    uint32_t least_grid[3];
    uint32_t most_grid[3];
    size_t value_count;
    struct value_guard values[RECOMPILED_MAX_VALUES];
    size_t pointer_count;
    struct pointer_guard pointers[RECOMPILED_MAX_POINTERS];
    /* The launch. A block covers `tile` of the original's threads in each dimension. */
    uint32_t block[3];
    uint32_t tile[3];
    /* Each thread starts with `griddepcontrol.wait`, and no load is non-coherent. So it may get a
     * programmatic dependency on the previous kernel. It is right with an ordinary one too. */
    bool overlaps;
    /* The kernel takes the original's parameters, and then these, in this order. */
    size_t parameter_count; /* The original's. */
    size_t base_count;      /* Pointers that it takes once more, so that it can restrict them. */
    struct argument_field bases[RECOMPILED_MAX_POINTERS];
    size_t variable_count; /* Addresses of the application's variables. */
    bool takes_grid;       /* The original's grid, as three 32-bit numbers in one struct. */
};

/* None of these takes a lock or allocates. */

/* Copies of a fixed size compile to single loads. */
static inline uint64_t recompiled_field_value(void *const *arguments, struct argument_field field)
{
    const unsigned char *bytes = (const unsigned char *)arguments[field.parameter] + field.offset;
    if (field.size == sizeof(uint32_t)) {
        uint32_t word;
        memcpy(&word, bytes, sizeof(word));
        return word;
    }
    if (field.size == sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, bytes, sizeof(word));
        return word;
    }
    return field.size == 1 ? bytes[0] : bytes[0] | (uint64_t)bytes[1] << 8;
}

static inline bool recompiled_keeps_blocks(const struct recompiled *recompiled)
{
    return memcmp(recompiled->tile, recompiled->original_block, sizeof(recompiled->tile)) == 0;
}

/* Whether the launch passes all guards but those in `pointers`, which need the driver's help.
 * Other blocks than the original's also need a launch that is not cooperative and sets no cluster.
 */
static inline bool recompiled_admits(const struct recompiled *recompiled, const struct scope *scope)
{
    const struct shape *shape = scope->shape;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++)
        if (shape->block[i] != recompiled->original_block[i] ||
            shape->grid[i] < recompiled->least_grid[i] || shape->grid[i] > recompiled->most_grid[i])
            return false;
    if ((shape->cooperative || shape->cluster[0]) && !recompiled_keeps_blocks(recompiled))
        return false;
    for (size_t i = 0; i < recompiled->value_count; i++) {
        const struct value_guard *guard = &recompiled->values[i];
        if ((recompiled_field_value(scope->arguments, guard->field) & guard->mask) != guard->value)
            return false;
    }
    return true;
}

/* For a launch that it admits. */
static inline void recompiled_shape(const struct recompiled *recompiled,
                                    const struct shape *original, struct shape *shape)
{
    *shape = *original;
#pragma GCC unroll 3
    for (int i = 0; i < 3; i++) {
        uint32_t tile = recompiled->tile[i];
        /* Where the tile differs, the guards keep the count of threads below 2^31. */
        uint32_t threads = original->grid[i] * original->block[i] + tile - 1;
        if (tile != original->block[i])
            shape->grid[i] = tile & (tile - 1) ? threads / tile : threads >> __builtin_ctz(tile);
        shape->block[i] = recompiled->block[i];
    }
}

static inline size_t recompiled_argument_count(const struct recompiled *recompiled)
{
    return recompiled->parameter_count + recompiled->base_count + recompiled->variable_count +
           recompiled->takes_grid;
}

/* Fills that many pointers. They lead into the scope and into `variables`, the addresses. */
static inline void recompiled_arguments(const struct recompiled *recompiled,
                                        const struct scope *scope, const uint64_t *variables,
                                        void **arguments)
{
    for (size_t i = 0; i < recompiled->parameter_count; i++)
        *arguments++ = scope->arguments[i];
    for (size_t i = 0; i < recompiled->base_count; i++) {
        struct argument_field field = recompiled->bases[i];
        *arguments++ = (char *)scope->arguments[field.parameter] + field.offset;
    }
    for (size_t i = 0; i < recompiled->variable_count; i++)
        *arguments++ = (void *)&variables[i];
    if (recompiled->takes_grid)
        *arguments = (void *)scope->shape->grid;
}

#endif
