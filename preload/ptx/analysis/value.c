#include "preload/ptx/analysis/value.h"

static unsigned least(unsigned a, unsigned b)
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

struct ptx_value ptx_value_constant(uint64_t constant, unsigned bits)
{
    struct ptx_value value = ptx_value_uniform(64, constant & ptx_low_mask(bits));
    value.is_natural = ptx_signed(constant, bits) >= 0;
    return value;
}

struct ptx_value ptx_value_varying(struct ptx_frame frame)
{
    return (struct ptx_value){.has_step = {frame.copies[0] == 1, frame.copies[1] == 1}};
}

bool ptx_value_equals(const struct ptx_value *a, const struct ptx_value *b)
{
    return a->is_natural == b->is_natural && a->known_bits == b->known_bits &&
           a->residue == b->residue && a->has_step[0] == b->has_step[0] &&
           a->has_step[1] == b->has_step[1] && a->step[0] == b->step[0] && a->step[1] == b->step[1];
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
    value.known_bits = (uint8_t)least(value.known_bits, frame.bits);
    value.residue &= ptx_low_mask(value.known_bits);
    return value;
}

struct ptx_value ptx_value_without_step(struct ptx_value value, int dimension,
                                        struct ptx_frame frame)
{
    value.known_bits = (uint8_t)least(value.known_bits, trailing_zeros(value.step[dimension]));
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
    return least(value.known_bits, trailing_zeros(value.residue));
}

/* Whether the copies along a dimension differ only in that many low bits, so that no carry and no
 * wrap lies between them. */
static bool stays_within(struct ptx_value value, int dimension, unsigned bits,
                         struct ptx_frame frame)
{
    if (!value.has_step[dimension] || !value.step[dimension])
        return value.has_step[dimension];
    value = ptx_value_without_step(value, !dimension, frame);
    bits = least(least(bits, value.known_bits), least(frame.bits - 1, 31));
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
        (uint8_t)least(least(a.known_bits, b.known_bits), trailing_zeros(a.residue - b.residue));
    a.is_natural &= b.is_natural;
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
    for (int d = 0; d < 2 && bits > frame.bits; d++)
        if (!value.is_natural && !stays_within(value, d, frame.bits, frame))
            value = ptx_value_without_step(value, d, frame);
    value.is_natural = bits > frame.bits && (value.is_natural || !is_signed);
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
    a.known_bits = (uint8_t)least(a.known_bits, b.known_bits);
    a.residue += b.residue;
    a.is_natural = false;
    return tidy(a, frame);
}

struct ptx_value ptx_value_multiply(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    if (ptx_value_is_constant(&a) || ptx_value_is_constant(&b)) {
        uint64_t factor = ptx_value_is_constant(&b) ? b.residue : a.residue;
        struct ptx_value scaled = ptx_value_is_constant(&b) ? a : b;
        scaled.known_bits = (uint8_t)least(scaled.known_bits + trailing_zeros(factor), 64);
        scaled.residue *= factor;
        scaled.step[0] *= factor;
        scaled.step[1] *= factor;
        scaled.is_natural = false;
        return tidy(scaled, frame);
    }
    a = flatten(a, frame);
    b = flatten(b, frame);
    unsigned bits = least(a.known_bits + zero_bits(b, frame), b.known_bits + zero_bits(a, frame));
    struct ptx_value product = ptx_value_uniform(least(bits, 64), a.residue * b.residue);
    for (int d = 0; d < 2; d++)
        product.has_step[d] = a.has_step[d] && b.has_step[d];
    return tidy(product, frame);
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
        (uint8_t)(known < 64 ? least(known + trailing_zeros(mask >> known), 64) : 64);
    result.is_natural |= ptx_signed(mask, frame.bits) >= 0;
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
    bool fills_zeros = !is_signed || a.is_natural;
    if (fills_zeros && count + a.is_natural >= frame.bits)
        return ptx_value_constant(0, frame.bits);
    count = least(count, frame.bits - 1);
    if (fills_zeros && ptx_value_is_constant(&a))
        return ptx_value_constant(a.residue >> count, frame.bits);
    struct ptx_value flat = flatten(a, frame);
    unsigned known = least(flat.known_bits, frame.bits);
    struct ptx_value result =
        ptx_value_uniform(known > count ? known - count : 0, flat.residue >> count);
    for (int d = 0; d < 2; d++)
        result.has_step[d] = stays_within(a, d, count, frame);
    result.is_natural = fills_zeros;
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
    result.is_natural = a.is_natural && b.residue;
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
    result.is_natural |= a.is_natural;
    return result;
}

struct ptx_value ptx_value_less(struct ptx_value a, struct ptx_value b, struct ptx_frame frame)
{
    struct ptx_value after_a = ptx_value_add(a, ptx_value_constant(1, frame.bits), frame);
    struct ptx_value result = ptx_value_uniform(0, 0);
    for (int d = 0; d < 2; d++)
        result.has_step[d] =
            (ptx_value_is_uniform_along(&b, d) && stays_within(a, d, zero_bits(b, frame), frame)) ||
            (ptx_value_is_uniform_along(&a, d) &&
             stays_within(b, d, zero_bits(after_a, frame), frame));
    return result;
}
