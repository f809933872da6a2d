/* A decision's winner, ready to launch at one loaded kernel. */
#ifndef KTUNE_LIBRARY_OBJECTS_WINNER_H
#define KTUNE_LIBRARY_OBJECTS_WINNER_H

#include "preload/cache/decision.h"
#include "preload/library/core/launch_timer.h"
#include "preload/library/objects/loaded_kernel.h"

/* The launches of one round of timing: the winner's, the original's twice, and the winner's. */
#define AUDIT_ROUND_LAUNCHES 4

/* How far a winner's audit has come; see tuning/audit.h. */
struct audit {
    struct message code; /* What the tuner needs to launch the winner. */
    char *key;
    struct key_state *key_state;
    const struct subkey_state *subkey;
    struct winner *partner; /* The other winner of its decision, or null. */
    double original_us;
    double began_ms;
    _Atomic double due_ms;
    atomic_bool is_busy; /* The rest is the busy thread's. */
    unsigned stage;
    bool is_timed; /* In this stage. */
    unsigned pairs;
    unsigned slower_pairs;
    unsigned launches; /* Of this round. A chain counts as one. */
    bool times_chains; /* The pairs are chains of launches. */
    unsigned chained;  /* The launches so far of the chain that is being timed. */
    uint64_t chain_stream;
    unsigned chain_turns; /* The kernel's, when that chain began. */
    struct launch_timer timers[AUDIT_ROUND_LAUNCHES];
};

/* Freed with its loaded kernel, since launches read it without a lock. */
struct winner {
    /* That of the application's module. Null where `module` is. */
    const atomic_size_t *variable_count;
    /* How many of the application's variables `module` is known not to have copies of. */
    atomic_size_t checked_variables;
    atomic_bool withdrawn;
    struct variant_launch prepared;
    const struct loaded_kernel *loaded;
    CUmodule module;        /* Null where the code is the application's. */
    struct winner *general; /* For launches that fail a recompiled winner's guards, or null. */
    struct winner *next;
    double speedup;         /* In the trials, of a launch by itself. */
    double overlap_us;      /* What it saves besides, behind another kernel. */
    double saved_us;        /* By both together. */
    struct audit *audit;    /* Or null. */
    char *interim_plan;     /* Null unless it is an interim winner. */
    _Atomic(char *) traced; /* Its field in the trace, from its first use on. */
};

/* Gives 0 with a null winner where the original runs. The kernel's context has been entered. The
 * subkey is null unless the rule recompiles. */
int winner_new(struct loaded_kernel *loaded, const struct rule *rule, const struct subkey *subkey,
               const struct decision *decision, struct winner **winner, struct error *error);
void winner_free(struct winner *winner);

/* The image of a decision's first or second kernel. Empty where it has none. */
struct blob winner_image(const struct decision *decision, size_t index);

bool winner_needs_loading(const struct loaded_kernel *loaded, const struct decision *decision);

/* Loads a decision's images into the entered context, unless they are there. */
int winner_load(struct context *context, const struct decision *decision, struct error *error);

bool winner_check_again(struct winner *winner);

/* The application may look up a variable long after the tuning, and fill only its own copy. */
static inline bool winner_is_valid(struct winner *winner)
{
    return !atomic_load_explicit(&winner->withdrawn, memory_order_relaxed) &&
           (!winner->variable_count || winner->checked_variables == *winner->variable_count ||
            winner_check_again(winner));
}

#endif
