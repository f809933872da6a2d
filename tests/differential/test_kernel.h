/* A kernel under test, described well enough to make any number of legal launches of it.
 *
 * A buffer is ROWS rows of `pitch` elements. Each thread has one column, and where it writes it
 * keeps to that column. So the kernel stays free of races when buffers overlap by whole rows. */
#ifndef KTUNE_DIFFERENTIAL_TEST_KERNEL_H
#define KTUNE_DIFFERENTIAL_TEST_KERNEL_H

#include "policy/recompiled.h"

enum {
    ROWS = 6,
    MOST_ROWS_APART = 2,
    MOST_PITCH_PADDING = 8,
    MOST_SHIFT = 4,
    TABLE_LENGTH = 64,
    MOST_BUFFERS = 12,
    MOST_FIELDS = 40,
    MOST_PARAMETER_SIZE = 8 * MOST_FIELDS,
    NAME_SIZE = 48,
};

enum type {
    TYPE_U8,
    TYPE_S8,
    TYPE_U16,
    TYPE_S16,
    TYPE_U32,
    TYPE_S32,
    TYPE_U64,
    TYPE_S64,
    TYPE_F32,
    TYPE_F64,
    TYPE_U32X2,
    TYPE_U32X4,
    TYPE_COUNT,
};

struct type_facts {
    const char *spelling;
    unsigned size;
};

extern const struct type_facts types[TYPE_COUNT];

enum role {
    ROLE_OWNED,    /* A thread reads and writes its own column. */
    ROLE_INPUT,    /* Any thread reads any element. */
    ROLE_TABLE,    /* The same, with TABLE_LENGTH elements. */
    ROLE_COUNTERS, /* TABLE_LENGTH elements that take one commutative atomic operation. */
    ROLE_ZEROS,    /* TABLE_LENGTH elements that start as zero, and overlap nothing. */
    ROLE_ADDRESS,  /* The address of the buffer `other`, and then those of all buffers. */
};

enum storage {
    STORAGE_ALLOCATED,
    STORAGE_WITH_FIRST, /* Always in the allocation of the first buffer. */
    STORAGE_DEVICE,     /* The variable bufferN, where N is the buffer's index. */
    STORAGE_CONSTANT,
};

struct buffer {
    enum role role;
    enum storage storage;
    enum type type;
    unsigned other;
    unsigned operation; /* Counters may overlap only where this is equal. */
    bool may_be_null;
};

enum meaning {
    MEANING_ADDRESS, /* Of the buffer `index`, as are the next four. */
    MEANING_END,     /* The address after the last row. */
    MEANING_LOW_HALF,
    MEANING_HIGH_HALF,
    MEANING_DISTANCE, /* In bytes from the first buffer. */
    MEANING_EXTENT,   /* In the dimension `index`: from 1 to most_grid * block. */
    MEANING_PITCH,
    MEANING_COUNT, /* From 0 to ROWS. */
    MEANING_SHIFT, /* Within MOST_SHIFT of 0. */
    MEANING_NUMBER,
};

/* A parameter, or a member of one. */
struct field {
    enum meaning meaning;
    unsigned index;
    enum type type;
    struct argument_field place;
};

struct test_kernel {
    char symbol[NAME_SIZE];
    char replay[NAME_SIZE + 32]; /* The flag that runs this kernel alone. */
    char plan[2 * NAME_SIZE];    /* The only one to try, or empty. */
    char *source;
    char *own_source; /* Without what it shares with other kernels. */
    uint64_t seed;
    bool is_generated;
    bool threads_cooperate;
    bool needs_gpu;     /* A host build of the source would give other results. */
    bool may_fuse;      /* Built without --fmad=false. */
    bool is_for_turing; /* Its PTX is for compute_75. */
    uint32_t block[3];
    uint32_t most_grid[3];
    bool block_may_halve;
    uint32_t shared;
    unsigned columns; /* The least pitch. */
    bool pitch_is_fixed;
    bool has_distances; /* Some buffer has STORAGE_WITH_FIRST. */
    struct buffer buffers[MOST_BUFFERS];
    unsigned buffer_count;
    struct field fields[MOST_FIELDS];
    unsigned field_count;
};

unsigned test_kernel_add_buffer(struct test_kernel *kernel, struct buffer buffer);
unsigned test_kernel_add_field(struct test_kernel *kernel, enum meaning meaning, unsigned index,
                               enum type type);

/* The elements that a buffer needs, with room for those that overlap it. */
size_t buffer_length(const struct buffer *buffer, size_t pitch);
bool buffer_is_variable(const struct buffer *buffer);

void test_kernel_clear(struct test_kernel *kernel);

/* Ends the process if memory has run out. */
void *required(void *memory) __attribute__((returns_nonnull));

#endif
