#include "tests/fuzz/support/rules.h"

#include "policy/key.h"
#include "policy/match.h"
#include "policy/simplify.h"
#include "preload/cache/build_inputs.h"
#include "preload/cache/decision.h"

#include <stdlib.h>
#include <string.h>

/* A few lines can make thousands of each, and the later ones show nothing new. */
#define RULES_TRIED 8
#define VARIANTS_TRIED 8
#define CANDIDATES_TRIED 4

struct policy *rules_load(void)
{
    char *base = fuzz_path(".");
    char *shipped = fuzz_path("shipped");
    struct error error = {0};
    struct policy *policy = policy_new(RULES_FILE, &(struct policy_places){base, shipped}, &error);
    fuzz_assert(policy || (error.message && !chars_has_control(error.message)));
    error_clear(&error);
    free(shipped);
    free(base);
    return policy;
}

char *rules_quote(const char *text)
{
    json_object *string = json_object_new_string(text);
    fuzz_assert(string);
    char *quoted = strdup(record_print(string));
    fuzz_assert(quoted);
    json_object_put(string);
    return quoted;
}

/* Takes the text over. It will stand in a line of the log. */
static void check_label(char *text)
{
    fuzz_assert(text && !chars_has_control(text));
    free(text);
}

static void check_place(const struct signature *signature, size_t parameter, size_t end)
{
    fuzz_assert(parameter < signature->parameter_count && end <= signature->sizes[parameter].bytes);
}

static void try_pass(const struct rule *rule, const struct candidate *candidate, struct scope scope)
{
    static const uint64_t globals[POLICY_MAX_GLOBALS] = {0x7f0000000100};
    scope.params = candidate->numbers;
    scope.globals = globals;
    for (size_t i = 0; i < candidate->variant->pass_count; i++) {
        const struct passed *passed = &candidate->variant->pass[i];
        if (passed->value)
            expression_holds(passed->value, &scope);
        else
            check_place(&rule->signature, passed->parameter, passed->offset + passed->size);
    }
}

/* Simplified for its params, a variant gives the same shape, or the same reason for none. */
static void try_shape(const struct candidate *candidate, const struct scope *scope)
{
    struct arena arena = {0};
    const struct variant *simplified = simplify_variant(&arena, candidate, scope->device);
    struct shape shape;
    struct shape again;
    const char *obstacle = candidate_shape(candidate, scope, &shape);
    fuzz_assert(simplified && candidate_variant_shape(simplified, scope, &again) == obstacle);
    for (size_t axis = 0; !obstacle && axis < 3; axis++)
        fuzz_assert(shape.grid[axis] && shape.block[axis]);
    fuzz_assert(obstacle || memcmp(&shape, &again, offsetof(struct shape, cooperative)) == 0);
    arena_clear(&arena);
}

static void try_launch(const struct rule *rule, const struct scope *scope)
{
    struct key key;
    expression_holds(rule->when, scope);
    if (key_evaluate(rule, scope, &key))
        check_label(key_text(rule, key.words));
    for (size_t i = 0; i < rule->signature.field_count; i++) {
        const struct field *field = &rule->signature.fields[i];
        uint64_t bytes;
        check_place(&rule->signature, field->parameter, field->offset + field->size);
        if (field->kind == FIELD_POINTER && field_bytes(field, scope, &bytes))
            fuzz_assert(bytes <= INT64_MAX && bytes % field->buffer.element_size == 0);
    }
    for (size_t i = 0; i < rule->variant_count && i < VARIANTS_TRIED; i++) {
        struct candidate candidate;
        candidate_first(&candidate, &rule->variants[i], 0);
        try_shape(&candidate, scope);
        try_pass(rule, &candidate, *scope);
    }
}

/* Each argument has an allocation of just its size, so that a read beyond it shows. */
static void try_arguments(const struct rule *rule, int64_t word)
{
    static const struct shape shape = {.grid = {4, 3, 2}, .block = {256, 2, 1}, .shared = 512};
    static const struct device_limits device = {.sms = 132, .cc = 90, .max_shared = 232448};
    size_t count = rule->signature.parameter_count;
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    size_t sizes[SIGNATURE_MAX_PARAMETERS];
    for (size_t i = 0; i < count; i++) {
        sizes[i] = rule->signature.sizes[i].bytes;
        arguments[i] = calloc(sizes[i] ? sizes[i] : 1, 1);
        fuzz_assert(arguments[i]);
        memcpy(arguments[i], &word, sizes[i] < sizeof word ? sizes[i] : sizeof word);
    }
    struct error error = {0};
    fuzz_assert(signature_fit(&rule->signature, sizes, count, &error) == 0);
    fuzz_assert(!count || signature_fit(&rule->signature, sizes, count - 1, &error) < 0);
    error_clear(&error);
    try_launch(rule, &(struct scope){.arguments = arguments, .shape = &shape, .device = &device});
    for (size_t i = 0; i < count; i++)
        free(arguments[i]);
}

/* The cache must find the same candidate again from what it keeps. */
static void try_candidate(const struct rule *rule, const struct candidate *candidate)
{
    struct candidate_label label = label_of_candidate(candidate);
    struct candidate found;
    fuzz_assert(label_find(label, rule, &found));
    fuzz_assert(found.variant == candidate->variant);
    for (size_t i = 0; i < found.variant->param_count; i++)
        fuzz_assert(found.numbers[i] == candidate->numbers[i]);
    json_object_put(label.params);
    check_label(candidate_text(candidate));
    if (candidate->variant->kernel)
        check_label(candidate_kernel(candidate));
    const struct constant_values values = {{INT64_MIN}};
    if (candidate->variant->kernel)
        check_label(candidate_compiled_kernel(candidate, &values));
    free(candidate_compiled_defines(candidate, &values));
}

static void try_variant(const struct rule *rule, const struct variant *variant)
{
    struct candidate candidate;
    uint64_t count = 0;
    candidate_first(&candidate, variant, 0);
    do
        try_candidate(rule, &candidate);
    while (++count < CANDIDATES_TRIED && candidate_next(&candidate));
    fuzz_assert(count == CANDIDATES_TRIED ? candidate_count(variant) >= count
                                          : candidate_count(variant) == count);
}

/* The rule's name stands in for a kernel's, which lets the fuzzer choose both sides. */
static void try_matching(const struct rule *rule)
{
    struct kernel_names *names = kernel_names_new("_Z1kPfi", rule->name);
    fuzz_assert(names && match_pattern("*", names));
    match_rule(rule, names);
    match_lookalike(rule, names);
    kernel_names_free(names);
}

static void try_rule(const struct rule *rule)
{
    static const int64_t words[] = {1000, -1, INT64_MIN};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        try_arguments(rule, words[i]);
    for (size_t i = 0; i < rule->variant_count && i < VARIANTS_TRIED; i++)
        try_variant(rule, &rule->variants[i]);
    try_matching(rule);
    uint64_t hash;
    struct error error = {0};
    fuzz_assert(source_hash(rule, &hash, &error) == 0 || error.message);
    error_clear(&error);
}

void rules_try(void)
{
    struct policy *policy = rules_load();
    for (size_t i = 0; policy && i < policy->rule_count && i < RULES_TRIED; i++)
        try_rule(&policy->rules[i]);
    policy_free(policy);
}
