/* Numbers and truth values as people spell them, whatever the application's locale. */
#ifndef KTUNE_POLICY_BASE_NUMBER_H
#define KTUNE_POLICY_BASE_NUMBER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum number_status {
    NUMBER_OK,
    NUMBER_MALFORMED,
    NUMBER_LEADING_ZERO,
    NUMBER_OUT_OF_RANGE,
    NUMBER_NO_MEMORY,
};

/* Wide enough for both signed and unsigned 64-bit values. */
struct integer {
    uint64_t magnitude;
    bool negative;
};

/* Decimal, 0x, 0o or 0b, with an optional sign, and _ or ' between digits. */
enum number_status number_integer(const char *text, size_t length, struct integer *value);
enum number_status number_signed(const char *text, size_t length, int64_t *value);

/* A finite decimal number, with or without a point, an exponent and C's suffix f. */
enum number_status number_real(const char *text, double *value);

/* An integer, also where it is written as 1e4 or 64.0. */
enum number_status number_whole(const char *text, struct integer *value);

/* Returned by value, to be used within the expression. */
struct spelled_real {
    char text[32];
};

/* The fewest digits that tell it from every other double, or with `is_single` every other float. */
struct spelled_real number_spell_real(double value, bool is_single);

/* true, yes and on, or their opposites, in any case. */
bool number_truth(const char *text, bool *value);

/* What is wrong with a number that is no malformed one: "'010' " goes in front. */
const char *number_problem(enum number_status status);

#endif
