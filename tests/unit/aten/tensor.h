/* Random strided tensors in two copies of one memory: kernels change one, and a model the other. */
#ifndef KTUNE_TESTS_ATEN_TENSOR_H
#define KTUNE_TESTS_ATEN_TENSOR_H

#include "policy/policy.h"

#define LEAST_COUNT (1u << 18) /* Of elements, for any rule to take a launch. */
#define MARGIN 64
#define MAX_DIMS 25
#define PICK(...)                                                                                  \
    ((const unsigned[]){__VA_ARGS__})[random_draw(COUNT_OF(((unsigned[]){__VA_ARGS__})))]

enum type {
    U8 = 0,
    I32 = 3,
    F16 = 5,
    F32 = 6,
    BOOL = 11,
    BF16 = 15,
};

/* Dimension 0 is the innermost. */
struct tensor {
    enum type type;
    int dims;
    unsigned sizes[MAX_DIMS];
    unsigned strides[MAX_DIMS]; /* In bytes. */
    size_t start;
};

/* Seeds the draws, and gives the number of rounds. With TEST_ROUNDS=N, a test tries N times as many
 * launches, and then also other types, ranks and candidates. */
unsigned random_start(void);

void tensor_memory_reset(void);
size_t tensor_memory_used(void);
void *tensor_address(const struct tensor *tensor);
unsigned random_draw(size_t count);
unsigned type_size(enum type type);
unsigned tensor_count(const struct tensor *tensor);
size_t tensor_bytes(const struct tensor *tensor);
struct tensor tensor_draw_shape(int dims);

/* With `first` as the contiguous dimension. A plain tensor has no gaps. */
void tensor_draw_strides(struct tensor *tensor, int first, bool is_plain);

void tensor_broadcast(struct tensor *tensor);
void tensor_reach(const struct tensor *tensor);
void tensor_place(struct tensor *tensor);
void tensor_place_over(struct tensor *tensor, const struct tensor *other);

/* Outputs that overlap themselves or their input. */
void tensor_each_overlap(void (*check)(const struct tensor *out, const struct tensor *input));

/* Which of two NaNs a CPU hands on depends on the compiler, so arithmetic gets none. */
void tensor_memory_fill(bool has_nans);

void tensor_memory_compare(const struct rule *rule, unsigned launch);
float type_to_float(enum type type, uint32_t bits);
uint32_t type_from_float(enum type type, float value);
uint32_t tensor_load(const struct tensor *tensor, unsigned index, enum type as);
void tensor_store(const struct tensor *tensor, unsigned index, enum type from, uint32_t bits);
const char *type_name(enum type type);

#endif
