/* The parts of a demangled C++ function name, and one spelling for comparing such names. */
#ifndef KTUNE_POLICY_NAME_PARTS_H
#define KTUNE_POLICY_NAME_PARTS_H

#include <stdbool.h>
#include <stddef.h>

/* Offsets into the name, each at or after the one before:
 *
 *     void at::native::fill<float, 4>(int, float*)
 *          ^qualified  ^plain        ^parameters
 *                          ^plain_end
 */
struct name_parts {
    size_t qualified;
    size_t plain;
    size_t plain_end;
    size_t parameters;
};

struct name_parts name_split(const char *name);

/* Whether the name shows a parameter of just that type at that index. */
bool name_has_parameter(const char *name, size_t index, const char *type);

/* These two change the text in place, and never lengthen it. */

/* Drops spaces, and the casts and suffixes of numbers among template arguments. */
void name_normalize(char *text);

/* Drops what source code does not spell: anonymous namespaces and ABI tags. */
void name_drop_unspelt(char *text);

#endif
