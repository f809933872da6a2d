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

/* Where one of a variant's arguments comes from. */
struct handover {
    const struct expression *value; /* Null for bytes of the original's arguments. */
    uint32_t offset;
    uint16_t parameter;
    uint16_t size; /* Of a value. */
};

/* What every launch reads comes first. */
struct binding {
    CUfunction function;              /* Null for a reshape of the launch's own. */
    const struct handover *handovers; /* Null where the arguments are the original's. */
    unsigned handover_count;
    uint8_t drop;
    bool zeroes;
    bool graphs;
    const struct rule *rule;
    const struct variant *variant; /* The candidate's, simplified for its params and the device. */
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

/* The candidate's geometry, or a sentence as from candidate_shape. */
static inline const char *binding_shape(const struct binding *binding, const struct scope *scope,
                                        struct shape *shape)
{
    return candidate_variant_shape(binding->variant, scope, shape);
}

const char *binding_check_zeroed_buffers(const struct binding *binding, const struct scope *scope);

/* Null, or a sentence on why `zero_before_launch` cannot be done for this launch. */
static inline const char *binding_check_zeroing(const struct binding *binding,
                                                const struct scope *scope)
{
    return binding->zeroes ? binding_check_zeroed_buffers(binding, scope) : NULL;
}

CUresult binding_launch_with_extras(const struct binding *binding, const struct launch *launch,
                                    CUfunction function, const struct shape *shape,
                                    const struct scope *scope);

/* Runs the candidate in place of the launch, with the geometry from binding_shape, once
 * binding_check_zeroing has passed. After a failure the original can still run. Takes no lock and
 * allocates nothing. */
static inline CUresult binding_launch(const struct binding *binding, const struct launch *launch,
                                      const struct shape *shape, const struct scope *scope)
{
    CUfunction function = binding->function ? binding->function : launch->function;
    if (binding->handovers || binding->zeroes)
        return binding_launch_with_extras(binding, launch, function, shape, scope);
    return launch_issue_as(launch, function, shape, launch->arguments, binding->drop);
}

#endif
