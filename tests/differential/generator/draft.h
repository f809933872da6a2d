/* A kernel while it is being generated, and the steps that write it. */
#ifndef KTUNE_DIFFERENTIAL_DRAFT_H
#define KTUNE_DIFFERENTIAL_DRAFT_H

#include "policy/base/text.h"
#include "tests/differential/random.h"
#include "tests/differential/test_kernel.h"

/* Each kernel has only a few of these. With all of them, no transformation would be allowed. */
enum feature {
    FLOATS = 1 << 0,
    DOUBLES = 1 << 1,
    LONGS = 1 << 2,
    INTRINSICS = 1 << 3,
    INDICES = 1 << 4, /* threadIdx and its kin on their own. */
    BRANCHES = 1 << 5,
    LOOPS = 1 << 6,
    RETURNS = 1 << 7,
    CALLS = 1 << 8,
    LOCAL_ARRAYS = 1 << 9,
    POINTER_TRICKS = 1 << 10,
    MIXED_WIDTHS = 1 << 11,
    GATHERS = 1 << 12,
    ATOMICS = 1 << 13,
    VOLATILES = 1 << 14,
    SHARED = 1 << 15,
    BARRIERS = 1 << 16,
    WARPS = 1 << 17,
    STRUCTS = 1 << 18,
    VARIABLES = 1 << 19,
    ODD_ADDRESSES = 1 << 20, /* Buffers that are not passed as plain pointers. */
    /* Without this, all results are atomic, and several threads may have the same column. */
    COLUMNS = 1 << 21,
    PLACES = 1 << 22, /* Arithmetic on a thread's place, of which strides and ranges are known. */
    /* These follow from other choices. */
    HAS_WEIGHTS = 1 << 23,
    HAS_OPTIONAL = 1 << 24,
    HAS_TABLE = 1 << 25,
    WORD_ELEMENTS = 1 << 26, /* The main type is a 32-bit integer. */
    FOUR_COLUMNS = 1 << 27,  /* A thread has the columns from i to i + 3. */
    NESTS = 1 << 28,         /* The depth allows another level. */
};

/* The sets of buffers that the grammar picks from. */
enum use {
    USE_OWNED,
    USE_WRITTEN,
    USE_MAIN, /* Written, and of the main type. */
    USE_OPTIONAL,
    USE_INPUT,
    USE_TABLE,
    USE_COUNTERS,
    USE_COUNT,
};

struct draft {
    struct test_kernel *kernel;
    struct random random;
    unsigned features;
    unsigned dimensions;
    unsigned depth;
    unsigned uses[MOST_BUFFERS]; /* For each buffer, the bit 1 << use of its sets. */
    char field_names[MOST_FIELDS][NAME_SIZE];
    char field_types[MOST_FIELDS][NAME_SIZE];
    struct text_builder declarations; /* Ahead of the kernel. */
    struct text_builder parameters;
    struct text_builder pointers; /* Defines pN for the buffer N. */
    struct text_builder body;
};

static inline bool draft_has(const struct draft *draft, unsigned features)
{
    return (draft->features & features) == features;
}

/* Null spells the type as it is. */
void draft_add_field(struct draft *draft, struct field field, const char *spelling,
                     const char *name);

void draft_add_buffers(struct draft *draft);
void draft_add_scalars(struct draft *draft);

/* Places the fields, and starts the body with a local variable for each member of a struct. */
void draft_write_parameters(struct draft *draft);

/* Appends the text to the body, with each $symbol replaced by one of its rules. */
void draft_expand(struct draft *draft, const char *text);

#endif
