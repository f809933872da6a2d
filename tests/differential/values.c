#include "tests/differential/values.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

enum {
    /* A prime, so that no stride in a kernel meets the same value again. */
    PERIOD = 509,
};

static uint64_t real_bits(double value, enum type type)
{
    uint64_t bits = 0;
    float narrow = (float)value;
    memcpy(&bits, type == TYPE_F32 ? (void *)&narrow : (void *)&value, types[type].size);
    return bits;
}

static uint64_t choose_real(struct random *random, enum type type)
{
    static const double edges[] = {0,   -0.0,    1,        -1,        0.5, 2.5,   -1.5,
                                   3e9, FLT_MAX, INFINITY, -INFINITY, NAN, 1e-40, 1e-310};
    if (random_chance(random, 12))
        return real_bits(RANDOM_ITEM(random, edges), type);
    return real_bits((double)(int64_t)random_next(random) * 0x1p-60, type);
}

static uint64_t choose_integer(struct random *random, unsigned bits)
{
    unsigned exponent = random_chance(random, 50) ? bits - 1 : random_below(random, bits);
    switch (random_below(random, 5)) {
    case 0:
        return random_below(random, 5);
    case 1:
        return 0 - (uint64_t)random_below(random, 5);
    case 2:
        return (1ULL << exponent % 64) - random_below(random, 2);
    default:
        return random_next(random);
    }
}

uint64_t values_choose(struct random *random, enum type type)
{
    if (type == TYPE_F32 || type == TYPE_F64)
        return choose_real(random, type);
    return choose_integer(random, 8 * MIN(types[type].size, 8));
}

/* Runs of one value make neighbouring threads agree at branches on data. */
void values_fill(struct random *random, enum type type, unsigned char *bytes, size_t size)
{
    size_t width = MIN(types[type].size, 8), filled = MIN(size, PERIOD * width);
    unsigned repeat_percent = random_chance(random, 25) ? 85 : 0;
    uint64_t value = values_choose(random, type);
    for (size_t at = 0; at < filled; at += width) {
        memcpy(bytes + at, &value, MIN(width, filled - at));
        if (!random_chance(random, repeat_percent))
            value = values_choose(random, type);
    }
    for (; filled < size; filled *= 2)
        memcpy(bytes + filled, bytes, MIN(filled, size - filled));
}
