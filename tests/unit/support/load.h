/* Policies made from a few lines of YAML. They last until the test ends. */
#ifndef KTUNE_TESTS_LOAD_H
#define KTUNE_TESTS_LOAD_H

#include "policy/candidate.h"
#include "tests/unit/support/unit.h"

#define LOAD_ARGS "float out[n], const float in[n], int n, int m, float *raw, float alpha"

/* Each of these makes the text of a policy file from a part of it. A rule has `match: k`, LOAD_ARGS
 * and a variant, unless its lines say otherwise. The files k.cu and k.ptx lie beside it. */
typedef const char *load_context(const char *part);
load_context in_file, in_rule, in_variant, in_args, in_when;

/* Names are relative to the scratch folder, and its folder "shipped" has the shipped policies. */
const struct policy *load_list(const char *list);
const char *load_list_error(const char *list);

/* From the repository's own kernels/. The caller frees it. Null after printing the error. */
struct policy *load_shipped(const char *name);

const struct policy *load_text(const char *text);
const struct rule *load_rule(const char *lines);
const struct variant *load_variant(const char *lines);
struct candidate load_candidate(const char *lines);

const struct field *load_field(const struct rule *rule, const char *name);

/* The names of the policy's rules, with a space between them. */
const char *load_names(const struct policy *policy);

/* An @ in the part marks the line and column that the error must give, and is not loaded. */
struct refusal {
    const char *part;
    const char *cause;
};

void load_assert_refusals(load_context *context, const struct refusal *rows, size_t count);
#define assert_refusals(context, rows) load_assert_refusals(context, rows, COUNT_OF(rows))

/* The two parts of each pair must make rules with one fingerprint. */
void load_assert_same(load_context *context, const char *const (*pairs)[2], size_t count);
#define assert_same_rules(context, pairs) load_assert_same(context, pairs, COUNT_OF(pairs))

#endif
