/* A decision's winner, ready to launch at one loaded kernel. */
#ifndef KTUNE_LIBRARY_OBJECTS_WINNER_H
#define KTUNE_LIBRARY_OBJECTS_WINNER_H

#include "preload/cache/decision.h"
#include "preload/library/objects/loaded_kernel.h"

/* Freed with its loaded kernel, since launches read it without a lock. */
struct winner {
    /* That of the application's module. Null where `module` is. */
    const atomic_size_t *variable_count;
    /* How many of the application's variables `module` is known not to have copies of. */
    atomic_size_t checked_variables;
    struct variant_launch prepared;
    const struct loaded_kernel *loaded;
    CUmodule module;        /* Null where the code is the application's. */
    struct winner *general; /* For launches that fail a recompiled winner's guards, or null. */
    struct winner *next;
    atomic_bool withdrawn;
    _Atomic(char *) traced; /* Its field in the trace, from its first use on. */
};

/* Gives 0 with a null winner where the original runs. The kernel's context has been entered. The
 * subkey is null unless the rule recompiles. */
int winner_new(struct loaded_kernel *loaded, const struct rule *rule, const struct subkey *subkey,
               const struct decision *decision, struct winner **winner, struct error *error);
void winner_free(struct winner *winner);

bool winner_needs_loading(const struct loaded_kernel *loaded, const struct decision *decision);

/* Loads a decision's images into the entered context, unless they are there. */
int winner_load(struct context *context, const struct decision *decision, struct error *error);

bool winner_check_again(struct winner *winner);

/* The application may look up a variable long after the tuning, and fill only its own copy. */
static inline bool winner_is_valid(struct winner *winner)
{
    return !winner->variable_count || winner->checked_variables == *winner->variable_count ||
           winner_check_again(winner);
}

#endif
