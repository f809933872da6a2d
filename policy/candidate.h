/* A candidate: a variant with one value chosen for each of its params. */
#ifndef KTUNE_POLICY_CANDIDATE_H
#define KTUNE_POLICY_CANDIDATE_H

#include "policy/policy.h"

struct candidate {
    const struct variant *variant;
    size_t group;
    size_t choices[POLICY_MAX_PARAMS];  /* An index into each axis; zero past the last. */
    int64_t numbers[POLICY_MAX_PARAMS]; /* For a scope's params. */
};

/* Whether it has a module of its own, and not the application's. */
static inline bool variant_has_code(const struct variant *variant)
{
    return variant->source || variant->recompile;
}

/* Whether it runs the original's own code in other blocks. */
static inline bool variant_is_plain_reshape(const struct variant *variant)
{
    return !variant_has_code(variant) && !variant->kernel && variant->block.count;
}

/* Whether it says which of its code's kernels run. */
static inline bool variant_names_kernels(const struct variant *variant)
{
    return variant->kernel || variant->launch_count;
}

/* How many kernels run for it, one after the other. */
static inline size_t variant_count_kernels(const struct variant *variant)
{
    return variant->launch_count ? variant->launch_count : 1;
}

/* The candidate for one of those alone. */
static inline struct candidate candidate_for_kernel(const struct candidate *candidate, size_t index)
{
    struct candidate part = *candidate;
    if (part.variant->launch_count)
        part.variant = &part.variant->launches[index];
    return part;
}

/* The rule's variants, then its reference if it has one, and then null. */
static inline const struct variant *rule_variant_or_reference(const struct rule *rule, size_t index)
{
    return index < rule->variant_count    ? &rule->variants[index]
           : index == rule->variant_count ? rule->reference
                                          : NULL;
}

/* How many combinations there are, or UINT64_MAX for more than that. */
uint64_t candidate_count(const struct variant *variant);

/* The first combination of a group. */
void candidate_first(struct candidate *candidate, const struct variant *variant, size_t group);

/* Steps through the combinations of this group and the later ones. False after the last. */
bool candidate_next(struct candidate *candidate);

/* The next combination of the same group, or false. */
bool candidate_next_in_group(struct candidate *candidate);

/* -1 where the variant has no such param. */
int variant_find_param(const struct variant *variant, const char *name, size_t length);

void candidate_choose(struct candidate *candidate, size_t param, size_t choice);
const struct param_value *candidate_value(const struct candidate *candidate, size_t param);

/* The shape for the launch in the scope, whose params are not read. Returns null, or a constant
 * sentence on why the candidate is not for this launch: its `when` fails, or a dimension is not
 * from 1 to 2^32 - 1. What only the driver can refuse is left to it. A missing cluster is the
 * launch's, and a cooperative launch stays so. Of several `launches` it checks all and the sizes of
 * their scratch memory, and gives the last one's shape. Takes no lock and allocates nothing. */
const char *candidate_shape(const struct candidate *candidate, const struct scope *scope,
                            struct shape *shape);

/* The same, where the scope has the params or the variant needs none. */
const char *candidate_variant_shape(const struct variant *variant, const struct scope *scope,
                                    struct shape *shape);

/* The bytes of each entry of `scratch`. False if one is negative or they are over the limit. */
bool variant_evaluate_scratch(const struct variant *variant, const struct scope *scope,
                              uint64_t bytes[POLICY_MAX_SCRATCH]);

/* The values of a variant's constants in one launch. Those past the last are zero. */
struct constant_values {
    int64_t numbers[POLICY_MAX_CONSTANTS];
};

/* False where one cannot be evaluated. */
bool variant_evaluate_constants(const struct variant *variant, const struct scope *scope,
                                struct constant_values *values);

enum source_type {
    SOURCE_UNKNOWN,
    SOURCE_CUDA, /* For a compiler. */
    SOURCE_IMAGE,
};

enum source_type source_type_of(const char *path);

/* The caller frees each of these strings. They are null when out of memory. */

/* The text with each $NAME replaced by that param's value. */
char *candidate_expand(const struct candidate *candidate, const char *text);

/* The variant's `kernel`, which it must have, with the params put in. */
char *candidate_kernel(const struct candidate *candidate);

/* A "#define NAME VALUE\n" for each param that no `kernel` names. */
char *candidate_defines(const struct candidate *candidate);

/* The same two with the constants as well, as the compiler needs them. */
char *candidate_compiled_kernel(const struct candidate *candidate,
                                const struct constant_values *values);
char *candidate_compiled_defines(const struct candidate *candidate,
                                 const struct constant_values *values);

/* "persistent BLOCK=128 ITEMS=4" */
char *candidate_text(const struct candidate *candidate);

#endif
