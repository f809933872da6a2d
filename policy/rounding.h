/* Sizes and addresses in whole units. */
#ifndef KTUNE_POLICY_ROUNDING_H
#define KTUNE_POLICY_ROUNDING_H

#include <stdint.h>

#define CACHE_LINE 64

static inline uint64_t round_down(uint64_t value, uint64_t unit)
{
    return value - value % unit;
}

static inline uint64_t round_up(uint64_t value, uint64_t unit)
{
    return round_down(value + unit - 1, unit);
}

#endif
