/* A kernel's parameters as `args` declares them, and a `key` that pins every one that is no
 * pointer.
 */
#ifndef KTUNE_LAUNCHER_PARAMETERS_H
#define KTUNE_LAUNCHER_PARAMETERS_H

#include "preload/common/record.h"

struct parameters {
    char *args; /* Null when out of memory, as is the key. */
    char *key;
    bool has_bits;        /* A floating-point value is declared as an integer. */
    const char *obstacle; /* Why the key cannot tell all launches apart, or null. */
};

/* From the demangled name, and from the sizes and values that the library saw. */
struct parameters parameters_describe(json_object *facts);
void parameters_clear(struct parameters *parameters);

#endif
