/* One legal launch of a test kernel: its shape, its arguments and all memory that it may touch. */
#ifndef KTUNE_DIFFERENTIAL_INPUT_H
#define KTUNE_DIFFERENTIAL_INPUT_H

#include "tests/differential/test_kernel.h"

/* How an input differs from the one that the candidates were made for. */
enum change {
    CHANGE_NOTHING,
    CHANGE_DATA,
    CHANGE_ONE_SCALAR,
    CHANGE_ALL_SCALARS,
    CHANGE_GRID,
    CHANGE_SIZE,
    CHANGE_BLOCK,
    CHANGE_ALIGNMENT,
    CHANGE_OVERLAP,
    CHANGE_ALLOCATIONS,
    CHANGE_EVERYTHING,
    CHANGE_COUNT,
};

extern const char *const change_names[CHANGE_COUNT];

enum {
    HEAP_SIZE = 16 << 20,
};

struct range {
    uint64_t address;
    size_t size;
};

/* Where memory lies on the device. All allocations are cut from the heap, so that one copy sets
 * them all. */
struct placement {
    uint64_t heap;
    uint64_t variables[MOST_BUFFERS]; /* For each buffer that is one. */
};

struct input {
    enum change change;
    struct shape shape;
    void *arguments[MOST_FIELDS];
    unsigned char parameters[MOST_FIELDS][MOST_PARAMETER_SIZE];
    uint64_t values[MOST_FIELDS];
    size_t pitch;
    struct range buffers[MOST_BUFFERS];
    struct range allocations[MOST_BUFFERS]; /* Variables count as allocations. */
    size_t allocation_count;
    /* The used part of the heap with all its padding, and then each variable. */
    struct range regions[1 + MOST_BUFFERS];
    size_t region_count;
    unsigned char *memory; /* The regions' contents, one after another. */
    size_t memory_size;
    uint64_t data_seed;
};

/* The inputs of a kernel are numbered from 0, which has no change. */
unsigned input_count(void);

/* Chooses all but the memory's contents, which cost the most. */
void input_choose(struct input *input, const struct test_kernel *kernel,
                  const struct placement *placement, unsigned number);

/* `memory` must have HEAP_SIZE bytes. */
void input_fill(struct input *input, const struct test_kernel *kernel, unsigned char *memory);

uint64_t input_field(const struct input *input, struct argument_field field);

/* Numbers the allocations from 1. Gives 0 for an address in none. */
uint64_t input_allocation(const struct input *input, uint64_t address);

/* Convert between a device address and an offset in `memory`. */
size_t input_offset(const struct input *input, uint64_t address);
uint64_t input_address(const struct input *input, size_t offset);

/* The caller frees it. */
char *input_describe(const struct input *input, const struct test_kernel *kernel);

#endif
