/* The C declarations in a rule's `args`, parsed into types. */
#ifndef KTUNE_POLICY_PARSE_DECLARATION_H
#define KTUNE_POLICY_PARSE_DECLARATION_H

#include "policy/parse/type.h"
#include "policy/yaml/node.h"

#define DECLARATION_MAX_DEPTH 8
#define DECLARATION_MAX_BYTES 32768 /* All that CUDA lets a kernel's parameters take. */

struct declaration {
    const char *name; /* Null for an unnamed parameter. */
    const struct type *type;
    const struct node *count; /* The size in `T p[n]`. It may name later parameters. */
    const struct node *place;
    const struct node *extents[DECLARATION_MAX_DEPTH]; /* The factors of the count. */
    size_t rank;
};

struct declarations {
    struct declaration *items;
    size_t count;
};

/* The result is in scratch memory. A null node declares nothing. */
int declaration_parse(const struct reader *reader, const struct node *args,
                      struct declarations *declarations);

#endif
