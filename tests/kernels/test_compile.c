/* Compiles the shipped variants with NVIDIA's own NVRTC, which needs no GPU. */
#include "preload/tuner/compile/translate.h"

#include <cuda.h>
#include <glob.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

/* Few long rows, many short ones, an odd length. An argument's name says which of the two it gets.
 */
static const struct {
    int64_t rows, length;
} launches[] = {{8, 131072}, {4096, 100}, {33, 1001}};
static const struct device_limits devices[] = {{132, 90, 227 << 10}, {40, 75, 64 << 10}};

static struct nvrtc nvrtc;

struct sample {
    int64_t values[SIGNATURE_MAX_PARAMETERS];
    void *arguments[SIGNATURE_MAX_PARAMETERS];
    struct shape shape;
    struct scope scope;
};

static void fill_sample(struct sample *sample, const struct rule *rule, size_t launch,
                        size_t device)
{
    for (size_t i = 0; i < rule->signature.field_count; i++) {
        const struct field *field = &rule->signature.fields[i];
        int64_t number =
            strcmp(field->name, "rows") ? launches[launch].length : launches[launch].rows;
        sample->values[field->parameter] =
            field->kind == FIELD_POINTER ? (int64_t)(i + 1) << 32 : number;
        sample->arguments[field->parameter] = &sample->values[field->parameter];
    }
    sample->shape = (struct shape){.grid = {4096, 4096, 1}, .block = {32, 8, 1}};
    sample->scope = (struct scope){
        .arguments = sample->arguments, .shape = &sample->shape, .device = &devices[device]};
}

static void compile(const struct rule *rule, const struct candidate *candidate, int64_t cc)
{
    struct recipe recipe;
    assert_int_equal(recipe_fill(&recipe, rule, candidate), 0);
    struct kernel_names *names = kernel_names_new(rule->patterns[0], rule->patterns[0]);
    struct message code = {.record = json_object_new_object(), .descriptor = -1};
    struct error error = {0};
    if (translate(&(struct translation){&nvrtc, candidate, &recipe, names, cc}, &code, &error) < 0)
        fail_msg("%s: %s", candidate_text(candidate), error_text(&error));
    assert_memory_equal(code.blob.data, "\177ELF", 4);
    assert_non_null(record_text(code.record, "function"));
    message_clear(&code);
    kernel_names_free(names);
    recipe_clear(&recipe);
}

/* For the first device the first candidate that a launch admits, and for the second the last. */
static size_t compile_extremes(const struct rule *rule, const struct variant *variant,
                               size_t launch)
{
    size_t compiled = 0;
    for (size_t device = 0; device < sizeof devices / sizeof *devices; device++) {
        static struct sample sample;
        fill_sample(&sample, rule, launch, device);
        struct candidate candidate;
        struct candidate chosen = {0};
        struct shape shape;
        candidate_first(&candidate, variant, 0);
        do {
            if (!candidate_shape(&candidate, &sample.scope, &shape) && (device || !chosen.variant))
                chosen = candidate;
        } while (candidate_next(&candidate));
        if (chosen.variant) {
            compile(rule, &chosen, devices[device].cc);
            compiled++;
        }
    }
    return compiled;
}

/* The rules that one `for` makes differ only in their words, so they share the launches out. */
static bool is_repeat(const struct policy *policy, const struct rule *rule)
{
    return rule > policy->rules && rule[-1].line == rule->line;
}

static void test_policy(void **state)
{
    char *base = realpath(".", NULL);
    struct error error = {0};
    struct policy *policy = policy_new(*state, &(struct policy_places){.base = base}, &error);
    free(base);
    if (!policy) {
        fail_msg("%s", error_text(&error));
        return;
    }
    for (const struct rule *rule = policy->rules; rule < policy->rules + policy->rule_count;
         rule++) {
        for (size_t i = 0; i < rule->variant_count; i++) {
            if (!rule->variants[i].source)
                continue;
            size_t compiled = 0;
            size_t count = sizeof launches / sizeof *launches;
            for (size_t turn = 0; turn < count && !(compiled && is_repeat(policy, rule)); turn++)
                compiled += compile_extremes(rule, &rule->variants[i],
                                             (turn + (size_t)(rule - policy->rules)) % count);
            if (!compiled)
                fail_msg("%s: no launch admits %s", rule->name, rule->variants[i].name);
        }
    }
    policy_free(policy);
}

static int open_nvrtc(void **state)
{
    (void)state;
    struct error error = {0};
    if (nvrtc_open(&nvrtc, CUDA_VERSION, NULL, &error) == 0)
        return 0;
    print_error("%s\n", error_text(&error));
    error_clear(&error);
    return -1;
}

int main(void)
{
    glob_t policies;
    if (glob("kernels/*/*.yaml", 0, NULL, &policies) != 0) {
        print_error("no policy under kernels/; run this from the repository's root\n");
        return 1;
    }
    struct CMUnitTest *tests = calloc(policies.gl_pathc, sizeof *tests);
    for (size_t i = 0; tests && i < policies.gl_pathc; i++)
        tests[i] = (struct CMUnitTest){.name = policies.gl_pathv[i],
                                       .test_func = test_policy,
                                       .initial_state = policies.gl_pathv[i]};
    int failed = !tests || _cmocka_run_group_tests("shipped variants, with the real NVRTC", tests,
                                                   policies.gl_pathc, open_nvrtc, NULL);
    free(tests);
    globfree(&policies);
    return failed;
}
