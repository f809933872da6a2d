/* The headers that `#include SOME_MACRO` may name, found without a preprocessor.
 *
 * Whichever conditions hold, the name is either a string in the macros that the line leads to, or
 * is joined from their tokens. So a file counts if its path is such a string, or can be cut into
 * such tokens and numbers. */
#ifndef KTUNE_CACHE_MACRO_INCLUDE_H
#define KTUNE_CACHE_MACRO_INCLUDE_H

#include "policy/base/text.h"

/* `operand` is what follows #include, and each definition what follows a #define, both without
 * comments. Adds names that are absolute, or relative to one of the directories. */
void macro_include_list_names(const char *operand, const struct text_list *definitions,
                              const struct text_list *directories, struct text_list *names);

#endif
