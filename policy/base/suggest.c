#include "policy/base/suggest.h"

#include "policy/base/chars.h"

#include <string.h>

#define COMPARED_LENGTH 96

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static bool same(char a, char b)
{
    return chars_lower(a) == chars_lower(b);
}

/* Insertions, deletions, replacements and swaps of neighbours. Case is free. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char rows[3][COMPARED_LENGTH + 1] = {{0}};
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = (unsigned char)j;
    for (size_t i = 1; i <= a_length; i++) {
        unsigned char *row = rows[i % 3];
        const unsigned char *above = rows[(i + 2) % 3];
        const unsigned char *two_above = rows[(i + 1) % 3];
        row[0] = (unsigned char)i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t cost = smaller(above[j], row[j - 1]) + 1;
            cost = smaller(cost, (size_t)above[j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                cost = smaller(cost, (size_t)two_above[j - 2] + 1);
            row[j] = (unsigned char)cost;
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *nearest, const char *valid)
{
    size_t distance = edit_distance(nearest->word, smaller(nearest->length, COMPARED_LENGTH), valid,
                                    strnlen(valid, COMPARED_LENGTH));
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = valid;
        nearest->distance = distance;
    }
}

void suggestion_offer_all(struct suggestion *nearest, const char *const *valid)
{
    for (; *valid; valid++)
        suggestion_offer(nearest, *valid);
}

bool suggestion_is_close(const struct suggestion *nearest)
{
    return nearest->best && nearest->distance <= 1 + nearest->length / 3;
}
