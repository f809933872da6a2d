/* What is known of one integer in a rectangle of threads that run in lockstep: its low bits, and
 * how it changes from one thread to the next. Here such a thread is called a copy. */
#ifndef KTUNE_PTX_ANALYSIS_VALUE_H
#define KTUNE_PTX_ANALYSIS_VALUE_H

#include "preload/ptx/opcodes.h"

/* Along a dimension with a step, neighbours differ by exactly that, modulo the integer's width.
 * The residue is that of every copy that is first along each dimension with a step. */
struct ptx_value {
    bool has_range;
    bool has_step[2];
    uint8_t known_bits; /* Of the residue. 64 for a constant of any width. */
    uint64_t residue;
    uint64_t step[2];
    int64_t least; /* Of all copies, read with a sign. */
    int64_t most;
};

/* The copies along x and y, and the width of the integer in bits. */
struct ptx_frame {
    unsigned copies[2];
    unsigned bits;
};

struct ptx_value ptx_value_constant(uint64_t constant, unsigned bits);
struct ptx_value ptx_value_uniform(unsigned known_bits, uint64_t residue);
struct ptx_value ptx_value_varying(struct ptx_frame frame);

/* A range that does not fit the width is dropped, since the integer may then have wrapped. */
struct ptx_value ptx_value_within(struct ptx_value value, int64_t least, int64_t most,
                                  unsigned bits);
struct ptx_value ptx_value_without_range(struct ptx_value value);

static inline bool ptx_value_is_natural(const struct ptx_value *value)
{
    return value->has_range && value->least >= 0;
}

bool ptx_value_equals(const struct ptx_value *a, const struct ptx_value *b);
bool ptx_value_is_constant(const struct ptx_value *value);
bool ptx_value_is_uniform(const struct ptx_value *value);

static inline bool ptx_value_is_uniform_along(const struct ptx_value *value, int dimension)
{
    return value->has_step[dimension] && value->step[dimension] == 0;
}

/* Forgets the step, and so keeps only the low bits that all copies along the dimension share. */
struct ptx_value ptx_value_without_step(struct ptx_value value, int dimension,
                                        struct ptx_frame frame);

/* The result of any function of the two. */
struct ptx_value ptx_value_from_both(struct ptx_value a, struct ptx_value b);

/* What holds for both. */
struct ptx_value ptx_value_either(struct ptx_value a, struct ptx_value b, struct ptx_frame frame);

/* From the frame's width to another. */
struct ptx_value ptx_value_resize(struct ptx_value value, struct ptx_frame frame, unsigned bits,
                                  bool is_signed);

struct ptx_value ptx_value_add(struct ptx_value a, struct ptx_value b, struct ptx_frame frame);
struct ptx_value ptx_value_multiply(struct ptx_value a, struct ptx_value b, struct ptx_frame frame);
struct ptx_value ptx_value_and(struct ptx_value a, struct ptx_value b, struct ptx_frame frame);
struct ptx_value ptx_value_or(struct ptx_value a, struct ptx_value b, struct ptx_frame frame);

/* By fewer bits than the width. */
struct ptx_value ptx_value_shift_right(struct ptx_value a, unsigned count, bool is_signed,
                                       struct ptx_frame frame);

/* Without signs. */
struct ptx_value ptx_value_divide(struct ptx_value a, struct ptx_value b, struct ptx_frame frame);
struct ptx_value ptx_value_remainder(struct ptx_value a, struct ptx_value b,
                                     struct ptx_frame frame);

/* The truth of a < b. */
struct ptx_value ptx_value_less(struct ptx_value a, struct ptx_value b, bool is_signed,
                                struct ptx_frame frame);

#endif
