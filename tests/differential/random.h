/* Seeded choices that are the same on every machine. */
#ifndef KTUNE_DIFFERENTIAL_RANDOM_H
#define KTUNE_DIFFERENTIAL_RANDOM_H

#include "policy/base/base.h"

#include <stdbool.h>

struct random {
    uint64_t state;
};

/* SplitMix64. */
static inline uint64_t random_next(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Each stream of a seed is independent of the others, so one choice can change alone. */
static inline struct random random_stream(uint64_t seed, uint64_t stream)
{
    struct random random = {seed};
    random.state = random_next(&random) ^ stream;
    return (struct random){random_next(&random)};
}

static inline unsigned random_below(struct random *random, size_t limit)
{
    return limit ? (unsigned)(random_next(random) % limit) : 0;
}

static inline bool random_chance(struct random *random, unsigned percent)
{
    return random_below(random, 100) < percent;
}

#define RANDOM_ITEM(random, array) ((array)[random_below(random, COUNT_OF(array))])

#endif
