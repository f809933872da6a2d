/* A kernel's parameters as `args` declares them, and a `key` that pins every one that is no
 * pointer.
 */
#ifndef KTUNE_CLI_INIT_GUESS_ARGS_H
#define KTUNE_CLI_INIT_GUESS_ARGS_H

#include "preload/common/record.h"

#include <stdbool.h>

struct guessed_args {
    char *args; /* Null when out of memory, as is the key. */
    char *key;
    bool has_bits;        /* A floating-point value is declared as an integer. */
    const char *obstacle; /* Why the key cannot tell all launches apart, or null. */
};

/* From the demangled name, and from the sizes and values that the library saw. */
struct guessed_args guess_args(json_object *facts);
void guessed_args_clear(struct guessed_args *parameters);

#endif
