#include "preload/ptx/analysis/value.h"

#define MOST_MAGNITUDE (INT64_C(1) << 61) /* Of a range, so that sums of two cannot overflow. */

static unsigned fewer(unsigned a, unsigned b)
{
    return a < b ? a : b;
}

static unsigned trailing_zeros(uint64_t number)
{
    return number ? (unsigned)__builtin_ctzll(number) : 64;
}

struct ptx_value ptx_value_uniform(unsigned known_bits, uint64_t residue)
{
    return (struct ptx_value){
        .has_step = {true, true},
        .known_bits = (uint8_t)known_bits,
        .residue = residue & ptx_low_mask(known_bits),
    };
}

struct ptx_value ptx_value_without_range(struct ptx_value value)
{
    value.has_range = false;
    value.least = value.most = 0;
    return value;
}

struct ptx_value ptx_value_within(struct ptx_value value, int64_t least, int64_t most,
                                  unsigned bits)
{
    int64_t limit = bits < 62 ? INT64_C(1) << (bits - 1) : MOST_MAGNITUDE;
    if (least < -limit || most >= limit)
        return ptx_value_without_range(value);
    value.has_range = true;
    value.least = least;
    value.most = most;
    return value;
}

/* The range of a product is that of the products of its factors' ends. */
static struct ptx_value within_product(struct ptx_value product, const struct ptx_value *a,
                                       const struct ptx_value *b, unsigned bits)
{
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (int i = 0; i < 4; i++) {
        int64_t end;
        if (!a->has_range || !b->has_range ||
            __builtin_mul_overflow(i & 1 ? a->most : a->least, i & 2 ? b->most : b->least, &end))
            return ptx_value_without_range(product);
        least = end < least ? end : least;
        most = end > most ? end : most;
    }
    return ptx_value_within(product, least, most, bits);
}

struct ptx_value ptx_value_constant(uint64_t constant, unsigned bits)
{
    int64_t number = ptx_signed(constant, bits);
    return ptx_value_within(ptx_value_uniform(64, constant & ptx_low_mask(bits)), number, number,
                            bits);
}

struct ptx_value ptx_value_varying(struct ptx_frame frame)
{
    return (struct ptx_value){.has_step = {frame.copies[0] == 1, frame.copies[1] == 1}};
}

bool ptx_value_equals(const struct ptx_value *a, const struct ptx_value *b)
{
    return a->has_range == b->has_range && a->least == b->least && a->most == b->most &&
           a->known_bits == b->known_bits && a->residue == b->residue &&
           a->has_step[0] == b->has_step[0] && a->has_step[1] == b->has_step[1] &&
           a->step[0] == b->step[0] && a->step[1] == b->step[1];
}

bool ptx_value_is_uniform(const struct ptx_value *value)
{
    return ptx_value_is_uniform_along(value, 0) && ptx_value_is_uniform_along(value, 1);
}

bool ptx_value_is_constant(const struct ptx_value *value)
{
    return value->known_bits == 64 && ptx_value_is_uniform(value);
}

/* Gives each value one spelling, so that equal ones compare equal. */
static struct ptx_value tidy(struct ptx_value value, struct ptx_frame frame)
{
    for (int d = 0; d < 2; d++) {
        bool counts = value.has_step[d] && frame.copies[d] > 1;
        value.step[d] = counts ? (uint64_t)ptx_signed(value.step[d], frame.bits) : 0;
        value.has_step[d] |= frame.copies[d] == 1;
    }
    if (value.known_bits >= frame.bits && ptx_value_is_uniform(&value))
        return ptx_value_constant(value.residue, frame.bits);
    value.known_bits = (uint8_t)fewer(value.known_bits, frame.bits);
    value.residue &= ptx_low_mask(value.known_bits);
    return value;
}

struct ptx_value ptx_value_without_step(struct ptx_value value, int dimension,
                                        struct ptx_frame frame)
{
    value.known_bits = (uint8_t)fewer(value.known_bits, trailing_zeros(value.step[dimension]));
    value.has_step[dimension] = false;
    return tidy(value, frame);
}

/* Keeps only the dimensions along which the value is uniform. */
static struct ptx_value flatten(struct ptx_value value, struct ptx_frame frame)
{
    for (int d = 0; d < 2; d++)
        if (value.step[d])
            value = ptx_value_without_step(value, d, frame);
    return value;
}

/* How many low bits are zero in every copy. */
static unsigned zero_bits(struct ptx_value value, struct ptx_frame frame)
{
    value = flatten(value, frame);
    return fewer(value.known_bits, trailing_zeros(value.residue));
}

/* Whether the copies along a dimension differ only in that many low bits, so that no carry and no
 * wrap lies between them. */
static bool stays_within(struct ptx_value value, int dimension, unsigned bits,
                         struct ptx_frame frame)
{
    if (!value.has_step[dimension] || !value.step[dimension])
        return value.has_step[dimension];
    value = ptx_value_without_step(value, !dimension, frame);
    bits = fewer(fewer(bits, value.known_bits), fewer(frame.bits - 1, 31));
    int64_t step = (int64_t)value.step[dimension], size = INT64_C(1) << bits;
    if (step >= size || step <= -size)
        return false;
    int64_t last =
        (int64_t)(value.residue & ptx_low_mask(bits)) + step * (frame.copies[dimension] - 1);
    return last >= 0 && last < size;
}

struct ptx_value ptx_value_from_both(struct ptx_value a, struct ptx_value b)
{
    struct ptx_value result = ptx_value_uniform(0, 0);
    for (int d = 0; d < 2; d++)
        result.has_step[d] = ptx_value_is_uniform_along(&a, d) && ptx_value_is_uniform_along(&b, d);
    return result;
}

struct ptx_value ptx_value_either(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    for (int d = 0; d < 2; d++) {
        if (a.has_step[d] != b.has_step[d] || a.step[d] != b.step[d]) {
            a = ptx_value_without_step(a, d, frame);
            b = ptx_value_without_step(b, d, frame);
        }
    }
    a.known_bits =
        (uint8_t)fewer(fewer(a.known_bits, b.known_bits), trailing_zeros(a.residue - b.residue));
    a = a.has_range && b.has_range ? ptx_value_within(a, a.least < b.least ? a.least : b.least,
                                                      a.most > b.most ? a.most : b.most, frame.bits)
                                   : ptx_value_without_range(a);
    return tidy(a, frame);
}

struct ptx_value ptx_value_resize(struct ptx_value value, struct ptx_frame frame, unsigned bits,
                                  bool is_signed)
{
    if (bits == frame.bits)
        return value;
    if (ptx_value_is_constant(&value))
        return ptx_value_constant(
            is_signed ? (uint64_t)ptx_signed(value.residue, frame.bits) : value.residue, bits);
    /* A step survives widening only if the narrow integer does not wrap between two copies. */
    bool keeps_range = value.has_range && (is_signed || bits < frame.bits || value.least >= 0);
    bool is_narrow =
        keeps_range && value.most - value.least <= (int64_t)ptx_low_mask(frame.bits - 1);
    for (int d = 0; d < 2 && bits > frame.bits; d++)
        if (!is_narrow && !stays_within(value, d, frame.bits, frame))
            value = ptx_value_without_step(value, d, frame);
    if (keeps_range)
        value = ptx_value_within(value, value.least, value.most, bits);
    else if (bits > frame.bits && !is_signed)
        value = ptx_value_within(value, 0, (int64_t)ptx_low_mask(frame.bits), bits);
    else
        value = ptx_value_without_range(value);
    frame.bits = bits;
    return tidy(value, frame);
}

struct ptx_value ptx_value_add(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    for (int d = 0; d < 2; d++) {
        if (a.has_step[d] != b.has_step[d]) {
            a = ptx_value_without_step(a, d, frame);
            b = ptx_value_without_step(b, d, frame);
        }
        a.step[d] += b.step[d];
    }
    a.known_bits = (uint8_t)fewer(a.known_bits, b.known_bits);
    a.residue += b.residue;
    a = a.has_range && b.has_range
            ? ptx_value_within(a, a.least + b.least, a.most + b.most, frame.bits)
            : ptx_value_without_range(a);
    return tidy(a, frame);
}

struct ptx_value ptx_value_multiply(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    if (ptx_value_is_constant(&a) || ptx_value_is_constant(&b)) {
        uint64_t factor = ptx_value_is_constant(&b) ? b.residue : a.residue;
        struct ptx_value scaled = ptx_value_is_constant(&b) ? a : b;
        scaled.known_bits = (uint8_t)fewer(scaled.known_bits + trailing_zeros(factor), 64);
        scaled.residue *= factor;
        scaled.step[0] *= factor;
        scaled.step[1] *= factor;
        return tidy(within_product(scaled, &a, &b, frame.bits), frame);
    }
    a = flatten(a, frame);
    b = flatten(b, frame);
    unsigned bits = fewer(a.known_bits + zero_bits(b, frame), b.known_bits + zero_bits(a, frame));
    struct ptx_value product = ptx_value_uniform(fewer(bits, 64), a.residue * b.residue);
    for (int d = 0; d < 2; d++)
        product.has_step[d] = a.has_step[d] && b.has_step[d];
    return tidy(within_product(product, &a, &b, frame.bits), frame);
}

/* Along one dimension, the copies may differ only in bits that the mask drops, or only in bits
 * that it keeps. */
static struct ptx_value and_constant(struct ptx_value value, uint64_t mask, struct ptx_frame frame)
{
    struct ptx_value result = value;
    for (int d = 0; d < 2; d++) {
        bool differs_above =
            value.has_step[d] && !(mask & ~ptx_low_mask(trailing_zeros(value.step[d])));
        if (differs_above || stays_within(value, d, trailing_zeros(mask), frame))
            result.step[d] = 0;
        else if (!stays_within(value, d, trailing_zeros(~mask), frame))
            result = ptx_value_without_step(result, d, frame);
    }
    unsigned known = result.known_bits;
    result.residue &= mask;
    result.known_bits =
        (uint8_t)(known < 64 ? fewer(known + trailing_zeros(mask >> known), 64) : 64);
    if (ptx_value_is_natural(&value))
        result.least = 0;
    else if (ptx_signed(mask, frame.bits) >= 0)
        result = ptx_value_within(result, 0, (int64_t)mask, frame.bits);
    else
        result = ptx_value_without_range(result);
    return tidy(result, frame);
}

struct ptx_value ptx_value_and(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    if (ptx_value_is_constant(&a) || ptx_value_is_constant(&b))
        return ptx_value_is_constant(&b) ? and_constant(a, b.residue, frame)
                                         : and_constant(b, a.residue, frame);
    return ptx_value_from_both(a, b);
}

struct ptx_value ptx_value_or(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    if (ptx_value_is_constant(&a) && ptx_value_is_constant(&b))
        return ptx_value_constant(a.residue | b.residue, frame.bits);
    /* Compilers write a sum as an `or` where the two have no bit in common. */
    struct ptx_value flat = flatten(a, frame);
    if (ptx_value_is_constant(&b) && !(b.residue & (flat.residue | ~ptx_low_mask(flat.known_bits))))
        return ptx_value_add(a, b, frame);
    return ptx_value_from_both(a, b);
}

struct ptx_value ptx_value_shift_right(struct ptx_value a, unsigned count, bool is_signed,
                                       struct ptx_frame frame)
{
    if (!count)
        return a;
    bool is_natural = ptx_value_is_natural(&a), fills_zeros = !is_signed || is_natural;
    if (is_natural && a.least >> count == a.most >> count)
        return ptx_value_constant((uint64_t)a.least >> count, frame.bits);
    if (fills_zeros && ptx_value_is_constant(&a))
        return ptx_value_constant(a.residue >> count, frame.bits);
    struct ptx_value flat = flatten(a, frame);
    unsigned known = fewer(flat.known_bits, frame.bits);
    struct ptx_value result =
        ptx_value_uniform(known > count ? known - count : 0, flat.residue >> count);
    for (int d = 0; d < 2; d++)
        result.has_step[d] = stays_within(a, d, count, frame);
    if (is_natural)
        result = ptx_value_within(result, a.least >> count, a.most >> count, frame.bits);
    else if (fills_zeros)
        result = ptx_value_within(result, 0, (int64_t)ptx_low_mask(frame.bits - count), frame.bits);
    return tidy(result, frame);
}

struct ptx_value ptx_value_divide(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    if (ptx_value_is_constant(&a) && ptx_value_is_constant(&b) && b.residue)
        return ptx_value_constant(a.residue / b.residue, frame.bits);
    struct ptx_value result = ptx_value_uniform(0, 0);
    for (int d = 0; d < 2; d++)
        result.has_step[d] =
            ptx_value_is_uniform_along(&b, d) && stays_within(a, d, zero_bits(b, frame), frame);
    if (ptx_value_is_natural(&a) && ptx_value_is_natural(&b) && b.least > 0)
        result = ptx_value_within(result, a.least / b.most, a.most / b.least, frame.bits);
    return tidy(result, frame);
}

/* A remainder by zero is one number for all copies, so the divisor must be known not to be zero. */
struct ptx_value ptx_value_remainder(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    struct ptx_value quotient = ptx_value_divide(a, b, frame);
    if (!b.residue || !ptx_value_is_uniform(&b))
        return ptx_value_from_both(a, b);
    struct ptx_value minus_b =
        ptx_value_multiply(b, ptx_value_constant(UINT64_MAX, frame.bits), frame);
    struct ptx_value result = ptx_value_add(a, ptx_value_multiply(quotient, minus_b, frame), frame);
    if (ptx_value_is_natural(&b))
        return tidy(ptx_value_within(result, 0, b.most - 1, frame.bits), frame);
    return result;
}

struct ptx_value ptx_value_less(struct ptx_value a, struct ptx_value b, bool is_signed,
                                struct ptx_frame frame)
{
    if (a.has_range && b.has_range && (is_signed || (a.least >= 0 && b.least >= 0)) &&
        (a.most < b.least || a.least >= b.most))
        return ptx_value_uniform(0, 0);
    struct ptx_value after_a = ptx_value_add(a, ptx_value_constant(1, frame.bits), frame);
    struct ptx_value result = ptx_value_uniform(0, 0);
    for (int d = 0; d < 2; d++)
        result.has_step[d] =
            (ptx_value_is_uniform_along(&b, d) && stays_within(a, d, zero_bits(b, frame), frame)) ||
            (ptx_value_is_uniform_along(&a, d) &&
             stays_within(b, d, zero_bits(after_a, frame), frame));
    return result;
}
