/* A candidate bound to a loaded function. Trials and real launches both go through here, so what
 * was verified is what runs. */
#ifndef KTUNE_CUDA_VARIANT_LAUNCH_H
#define KTUNE_CUDA_VARIANT_LAUNCH_H

#include "policy/base/arena.h"
#include "policy/candidate.h"
#include "preload/cuda/recompiled_code.h"

/* The application's kernel in one context. */
struct original {
    CUfunction function;
    CUmodule module;
    const struct parameter_layout *layout;
    const struct device_limits *device;
};

/* Where one of a variant's arguments comes from. */
struct argument_source {
    const struct expression *value; /* Null for bytes of the original's arguments. */
    uint32_t offset;
    uint16_t parameter;
    uint16_t size; /* Of a value. */
};

/* What every launch reads comes first. */
struct variant_launch {
    CUfunction function;                   /* Null for a reshape of the launch's own. */
    const struct argument_source *sources; /* Null where the arguments are the original's. */
    const struct recompiled *recompiled;   /* Null for any other variant, as is the next. */
    const uint64_t *variables;
    uint16_t source_count;
    uint8_t launch_count; /* Of a variant with `launches`, whose `function` is the first one's. */
    bool has_extras;      /* It has sources, zeroes, or is recompiled. */
    uint8_t drop;
    bool zeroes;
    bool checks_limits; /* It may need more than the application has allowed `borrowed`. */
    const struct rule *rule;
    const struct variant *variant; /* The candidate's, simplified for its params and the device. */
    struct variant_launch *launches;
    uint64_t globals[POLICY_MAX_GLOBALS];
    struct arena arena;
    CUfunction borrowed; /* The function that runs, if it is the application's. */
    int most_dynamic_shared;
};

/* Checks that each function takes what it will be given, and opts it in to what the variant needs.
 * There is one for each of the variant's kernels, and it is null for a reshape.
 * `code` is for a recompiled one. The context is current. After a success the caller ends with
 * variant_launch_clear. */
int variant_launch_fill(struct variant_launch *prepared, const struct rule *rule,
                        const struct candidate *candidate, const CUfunction *functions,
                        const struct recompiled_code *code, const struct original *original,
                        struct error *error);

void variant_launch_clear(struct variant_launch *prepared);

/* The names are the application's variables. Fails if the variant's module has one of them too,
 * since the two copies would go their own ways. */
int variant_check_variables(CUmodule module, const struct text_list *variables,
                            struct error *error);

/* The candidate's shape, or a sentence as from candidate_shape. The guards on a recompiled one's
 * pointers are the caller's to check. */
__attribute__((always_inline)) static inline const char *
variant_launch_shape(const struct variant_launch *prepared, const struct scope *scope,
                     struct shape *shape)
{
    if (!prepared->recompiled)
        return candidate_variant_shape(prepared->variant, scope, shape);
    if (!expression_holds(prepared->variant->when, scope) ||
        !recompiled_admits(prepared->recompiled, scope))
        return "its `when` or its guards do not hold";
    recompiled_shape(prepared->recompiled, scope->shape, shape);
    return NULL;
}

/* Whether its kernel waits for the previous one by itself, and so may be started early. */
static inline bool variant_launch_overlaps(const struct variant_launch *prepared)
{
    return prepared->recompiled && prepared->recompiled->overlaps;
}

const char *variant_launch_check_zeroed_buffers(const struct variant_launch *prepared,
                                                const struct scope *scope);

/* Null, or a sentence on why `zero_before_launch` cannot be done for this launch. */
static inline const char *variant_launch_check_zeroing(const struct variant_launch *prepared,
                                                       const struct scope *scope)
{
    return prepared->zeroes ? variant_launch_check_zeroed_buffers(prepared, scope) : NULL;
}

/* The application may lower its function's limits at any time. They are raised ahead of the launch,
 * since one that the driver refuses may ruin a graph capture. False if that fails. */
bool variant_launch_restore_limits(const struct variant_launch *prepared,
                                   const struct launch *launch, const struct shape *shape);

CUresult variant_launch_with_extras(const struct variant_launch *prepared,
                                    const struct launch *launch, CUfunction function,
                                    const struct shape *shape, const struct scope *scope,
                                    const uint64_t *globals);

/* Runs a variant's `launches` in place of the launch, once variant_launch_shape
 * and variant_launch_check_zeroing have passed. `scratch` has an address for each of its entries.
 * The tuner has made sure that the original can still run after any but the last. */
CUresult variant_launch_issue_several(const struct variant_launch *prepared,
                                      const struct launch *launch, const struct scope *scope,
                                      const uint64_t *scratch);

/* Runs any other candidate in place of the launch, with the shape from variant_launch_shape, once
 * variant_launch_check_zeroing has passed. After a failure the original can still run. Takes no
 * lock and allocates nothing. */
__attribute__((always_inline)) static inline CUresult
variant_launch_issue(const struct variant_launch *prepared, const struct launch *launch,
                     const struct shape *shape, const struct scope *scope)
{
    CUfunction function = prepared->function ? prepared->function : launch->function;
    if (prepared->checks_limits && (shape->shared || launch_has_cluster(shape)) &&
        !variant_launch_restore_limits(prepared, launch, shape))
        return CUDA_ERROR_INVALID_VALUE;
    if (prepared->has_extras)
        return variant_launch_with_extras(prepared, launch, function, shape, scope,
                                          prepared->globals);
    return launch_issue_as(launch, function, shape, launch->arguments, prepared->drop);
}

#endif
