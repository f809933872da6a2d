/* How a recompiled kernel takes the original's place: the guards that a launch must pass, and the
 * shape and arguments that it then gets. Plain data, so a decision can store it. */
#ifndef KTUNE_POLICY_RECOMPILED_H
#define KTUNE_POLICY_RECOMPILED_H

#include "policy/scope.h"

#include <stddef.h>

#define RECOMPILED_MAX_VALUES 96
#define RECOMPILED_MAX_POINTERS 48
#define RECOMPILED_MAX_VARIABLES 32

/* The names that `recompile:` lists. A set of them has the bit 1 << transformation for each. */
enum transformation {
    TRANSFORM_CONSTANTS,
    TRANSFORM_NO_ALIAS,
    TRANSFORM_REGISTERS,
    TRANSFORM_RESHAPE,
    TRANSFORM_MERGE,
    TRANSFORM_VECTORS,
    TRANSFORM_UNROLL,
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
    /* The kernel takes the original's parameters, and then these, in this order. */
    size_t parameter_count; /* The original's. */
    size_t base_count;      /* Pointers that it takes once more, so that it can restrict them. */
    struct argument_field bases[RECOMPILED_MAX_POINTERS];
    size_t variable_count; /* Addresses of the application's variables. */
    bool takes_grid;       /* The original's grid, as three 32-bit numbers in one struct. */
};

/* None of these takes a lock or allocates. */

uint64_t recompiled_field_value(void *const *arguments, struct argument_field field);

/* Whether the launch passes all guards but those in `pointers`, which need the driver's help.
 * Other blocks than the original's also need a launch that is not cooperative and sets no cluster.
 */
bool recompiled_admits(const struct recompiled *recompiled, const struct scope *scope);

/* For a launch that it admits. */
void recompiled_shape(const struct recompiled *recompiled, const struct shape *original,
                      struct shape *shape);

size_t recompiled_argument_count(const struct recompiled *recompiled);

/* Fills that many pointers. They lead into the scope and into `variables`, the addresses. */
void recompiled_arguments(const struct recompiled *recompiled, const struct scope *scope,
                          const uint64_t *variables, void **arguments);

#endif
