/* Computes random expressions for a rectangle of copies, and checks all that the analysis claims of
 * each result against the numbers. */
#include "preload/ptx/analysis/value.h"

#include <inttypes.h>
#include <stdio.h>

#define ROUNDS 100000
#define POOL 6
#define STEPS 12
#define MOST_COPIES 16

struct sample {
    struct ptx_value claim;
    uint64_t numbers[MOST_COPIES];
};

enum operation {
    ADD,
    MULTIPLY,
    AND,
    OR,
    SHIFT,
    SIGNED_SHIFT,
    DIVIDE,
    REMAINDER,
    EITHER,
    WIDEN,
    SIGNED_WIDEN,
    LESS,
    SIGNED_LESS,
    OPERATION_COUNT,
};

static uint64_t random_bits(void)
{
    static uint64_t state = 1;
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static unsigned random_below(unsigned limit)
{
    return (unsigned)((random_bits() >> 20) % limit);
}

/* Mostly small, or near a power of two, where things wrap. */
static uint64_t random_number(unsigned bits)
{
    uint64_t small = (uint64_t)random_below(9) << random_below(4);
    uint64_t number = random_below(2) ? small : (UINT64_C(1) << random_below(bits)) - small;
    return (random_below(4) ? number : -number) & ptx_low_mask(bits);
}

static unsigned count_of(struct ptx_frame frame)
{
    return frame.copies[0] * frame.copies[1];
}

static struct sample random_sample(struct ptx_frame frame)
{
    uint64_t first = random_number(frame.bits);
    struct sample sample = {.claim = ptx_value_constant(first, frame.bits)};
    if (random_below(3)) {
        sample.claim = ptx_value_uniform(random_below(7), first);
        for (int d = 0; d < 2; d++)
            if (frame.copies[d] > 1 && random_below(2))
                sample.claim.step[d] =
                    random_below(2) ? 1
                                    : (uint64_t)ptx_signed(random_number(frame.bits), frame.bits);
    }
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (unsigned i = 0; i < count_of(frame); i++) {
        uint64_t number = first + i % frame.copies[0] * sample.claim.step[0] +
                          i / frame.copies[0] * sample.claim.step[1];
        int64_t with_sign = ptx_signed(number, frame.bits);
        sample.numbers[i] = number & ptx_low_mask(frame.bits);
        least = with_sign < least ? with_sign : least;
        most = with_sign > most ? with_sign : most;
    }
    if (random_below(2))
        sample.claim = ptx_value_within(sample.claim, least, most, frame.bits);
    return sample;
}

static bool holds(const struct sample *sample, struct ptx_frame frame)
{
    const struct ptx_value *claim = &sample->claim;
    for (unsigned i = 0; i < count_of(frame); i++) {
        unsigned places[] = {i % frame.copies[0], i / frame.copies[0]},
                 pitches[] = {1, frame.copies[0]};
        uint64_t number = sample->numbers[i], first = number;
        int64_t with_sign = ptx_signed(number, frame.bits);
        for (int d = 0; d < 2; d++) {
            if (!claim->has_step[d] || !places[d])
                continue;
            if ((number - sample->numbers[i - pitches[d]] - claim->step[d]) &
                ptx_low_mask(frame.bits))
                return false;
            first -= places[d] * claim->step[d];
        }
        if ((first - claim->residue) & ptx_low_mask(claim->known_bits) & ptx_low_mask(frame.bits) ||
            (claim->has_range && (with_sign < claim->least || with_sign > claim->most)))
            return false;
    }
    return true;
}

static uint64_t compute(enum operation operation, uint64_t a, uint64_t b, unsigned choice,
                        unsigned bits)
{
    switch (operation) {
    case ADD:
        return a + b;
    case MULTIPLY:
        return a * b;
    case AND:
        return a & b;
    case OR:
        return a | b;
    case SHIFT:
        return a >> choice;
    case SIGNED_SHIFT:
        return (uint64_t)(ptx_signed(a, bits) >> choice);
    case DIVIDE:
        return b ? a / b : UINT64_MAX;
    case REMAINDER:
        return b ? a % b : UINT64_MAX;
    case EITHER:
        return choice % 2 ? a : b;
    case WIDEN:
        return a;
    case SIGNED_WIDEN:
        return (uint64_t)ptx_signed(a, bits);
    case LESS:
        return a < b;
    default:
        return ptx_signed(a, bits) < ptx_signed(b, bits);
    }
}

static struct ptx_value analyse(enum operation operation, struct ptx_value a, struct ptx_value b,
                                unsigned choice, struct ptx_frame frame)
{
    switch (operation) {
    case ADD:
        return ptx_value_add(a, b, frame);
    case MULTIPLY:
        return ptx_value_multiply(a, b, frame);
    case AND:
        return ptx_value_and(a, b, frame);
    case OR:
        return ptx_value_or(a, b, frame);
    case SHIFT:
    case SIGNED_SHIFT:
        return ptx_value_shift_right(a, choice, operation == SIGNED_SHIFT, frame);
    case DIVIDE:
        return ptx_value_divide(a, b, frame);
    case REMAINDER:
        return ptx_value_remainder(a, b, frame);
    case EITHER:
        return ptx_value_either(a, b, frame);
    case WIDEN:
    case SIGNED_WIDEN:
        return ptx_value_resize(a, frame, 64, operation == SIGNED_WIDEN);
    default:
        return ptx_value_less(a, b, operation == SIGNED_LESS, frame);
    }
}

/* The result, at the pool's width again, takes a place in the pool. */
static bool try_operation(struct sample pool[POOL], struct ptx_frame frame)
{
    enum operation operation = random_below(OPERATION_COUNT);
    const struct sample *a = &pool[random_below(POOL)], *b = &pool[random_below(POOL)];
    unsigned choice = random_below(2) ? random_below(5) : random_below(frame.bits);
    struct ptx_frame wide = frame;
    if (operation == WIDEN || operation == SIGNED_WIDEN)
        wide.bits = 64;
    struct sample result = {.claim = analyse(operation, a->claim, b->claim, choice, frame)};
    for (unsigned i = 0; i < count_of(frame); i++)
        result.numbers[i] = compute(operation, a->numbers[i], b->numbers[i], choice, frame.bits) &
                            ptx_low_mask(wide.bits);
    bool is_right = holds(&result, wide);
    result.claim = ptx_value_resize(result.claim, wide, frame.bits, choice % 2);
    for (unsigned i = 0; i < count_of(frame); i++)
        result.numbers[i] &= ptx_low_mask(frame.bits);
    if (!is_right || !holds(&result, frame)) {
        printf("The claim is wrong for operation %d of %u bits on %" PRIx64 " and %" PRIx64 ".\n",
               operation, frame.bits, a->numbers[0], b->numbers[0]);
        return false;
    }
    pool[random_below(POOL)] = result;
    return true;
}

int main(void)
{
    for (int round = 0; round < ROUNDS; round++) {
        struct ptx_frame frame = {{1U << random_below(3), 1U << random_below(3)},
                                  8U << random_below(4)};
        struct sample pool[POOL];
        for (int i = 0; i < POOL; i++)
            pool[i] = random_sample(frame);
        for (int step = 0; step < STEPS; step++)
            if (!try_operation(pool, frame))
                return 1;
    }
    return 0;
}
