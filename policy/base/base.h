/* Small macros, and sizes and addresses in whole units. */
#ifndef KTUNE_POLICY_BASE_BASE_H
#define KTUNE_POLICY_BASE_BASE_H

#include <stdint.h>
#include <stdio.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))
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
