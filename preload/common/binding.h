/* A candidate bound to a loaded function. Trials and real launches both go through here, so what
 * was verified is what runs. */
#ifndef KTUNE_COMMON_BINDING_H
#define KTUNE_COMMON_BINDING_H

#include "policy/arena.h"
#include "policy/candidate.h"
#include "preload/common/launch.h"
#include "preload/common/layout.h"
#include "preload/common/text.h"

/* The application's kernel in one context. */
struct original {
    CUfunction function;
    CUmodule module;
    const struct layout *layout;
    const struct device_limits *device;
};

struct binding {
    const struct rule *rule;
    const struct variant *variant; /* The candidate's, simplified for its params and the device. */
    CUfunction function;           /* Null for a reshape of the launch's own. */
    unsigned drop;
    /* The parameters that follow those in `pass`: how many, from which of the original's on. */
    size_t trailing_count;
    size_t trailing_first;
    uint8_t passed_sizes[SIGNATURE_MAX_PARAMETERS]; /* Of the values in `pass`. */
    uint64_t globals[POLICY_MAX_GLOBALS];
    struct arena arena;
};

/* Checks that the function takes what it will be given, and opts it in to what the variant needs.
 * The context is current. After a success the caller ends with binding_clear. */
int binding_fill(struct binding *binding, const struct rule *rule,
                 const struct candidate *candidate, CUfunction function,
                 const struct original *original, struct error *error);

void binding_clear(struct binding *binding);

/* The names are variables of a variant or of the application, and the module is the other's. Fails
 * if it has one of them too, since the two copies would go their own ways. */
int binding_check_variables(CUmodule module, const struct text_list *variables,
                            struct error *error);

/* The candidate's launch in place of the one given, or a sentence as from candidate_shape, with the
 * further conditions of `zero_before_launch`. */
const char *binding_prepare(const struct binding *binding, const struct launch *launch,
                            const struct scope *scope, struct launch *prepared);

/* Runs what binding_prepare gave for this scope. After a failure the original can still run. Takes
 * no lock and allocates nothing. */
CUresult binding_launch(const struct binding *binding, const struct launch *prepared,
                        const struct scope *scope);

#endif
