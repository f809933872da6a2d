#include "policy/recompiled.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/check/compile_check.h"
#include "preload/cli/check/sample_candidates.h"
#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/format.h"
#include "preload/common/options.h"

#include <stdio.h>
#include <string.h>

#define DEFAULT_CC 90
#define MAX_CC 999

static const char help[] =
    "usage: ktune check [OPTION...] [POLICY...]\n"
    "\n"
    "Prints each policy's first error, or else its rules and candidates. Then it compiles some\n"
    "candidates of each variant, if NVRTC is there. Needs no GPU.\n"
    "A POLICY is a file or the name of a shipped policy; join several with : to load them as one.\n"
    "The default is what the library would load: KTUNE_POLICY, else ./ktune.yaml.\n"
    "Exits with 0, with 1 for an error in a policy or a source or an --arch that no NVRTC\n"
    "supports, and with 2 for wrong usage.\n";

struct check_flags {
    const char *only_loads;
    unsigned sample_count;
    unsigned cc;
};

static void print_recompiling(const struct variant *variant)
{
    printf("    %s: candidates from the kernel's PTX, with", variant->name);
    const char *lead = " ";
    for (unsigned i = 0; variant->recompile != TRANSFORM_ALL && i < TRANSFORM_COUNT; i++) {
        if (variant->recompile & 1U << i) {
            printf("%s%s", lead, transformation_names[i]);
            lead = ", ";
        }
    }
    puts(variant->recompile == TRANSFORM_ALL ? " all transformations" : "");
}

/* Adds the rule's candidates to the total. */
static void print_rule(const struct rule *rule, uint64_t *total)
{
    const char *manner = rule->is_automatic ? ", automatic"
                         : rule->background ? ", tunes in the background"
                                            : "";
    printf("  %s (line %u%s)", rule->name, rule->line, manner);
    if (rule->pattern_count > 1 || strcmp(rule->name, rule->patterns[0]) != 0)
        for (size_t i = 0; i < rule->pattern_count; i++)
            printf("%s%s", i ? " or " : ", matches ", rule->patterns[i]);
    printf("\n");
    for (size_t i = 0; i < rule->variant_count; i++) {
        if (rule->variants[i].recompile) {
            print_recompiling(&rule->variants[i]);
            continue;
        }
        uint64_t count = candidate_count(&rule->variants[i]);
        printf("    %s: %s", rule->variants[i].name, format_count(count, "candidate").text);
        if (rule->variants[i].launch_count > 1)
            printf(" of %zu launches", rule->variants[i].launch_count);
        printf("\n");
        if (__builtin_add_overflow(*total, count, total))
            *total = UINT64_MAX;
    }
    if (rule->reference)
        printf("    with a reference in %s\n", rule->reference->source);
}

static void print_policy(const struct policy *policy)
{
    uint64_t variants = 0;
    uint64_t candidates = 0;
    bool has_automatic = false;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        if (i == 0 || strcmp(rule->file, policy->rules[i - 1].file) != 0)
            printf("%s\n", rule->file);
        print_rule(rule, &candidates);
        variants += rule->variant_count;
        has_automatic |= rule->is_automatic;
    }
    bool recompiles = compile_check_has_recompiling(policy);
    if (has_automatic)
        puts("Automatic rules tune only hot kernels, in the background, and keep every bit.");
    printf("%s, %s", format_count(policy->rule_count, "rule").text,
           format_count(variants, "variant").text);
    if (candidates || !recompiles)
        printf(", %s", format_count(candidates, "candidate").text);
    puts(recompiles ? "; recompiling makes its candidates when the program runs" : "");
}

static int check_compiling(const struct policy *policy, struct builder *builder,
                           const struct check_flags *settings)
{
    struct compile_check check = {
        .builder = builder, .cc = settings->cc, .sample_count = settings->sample_count};
    if (compile_check_run(&check, policy) < 0) {
        fputs("ktune check: out of memory\n", stderr);
        return 1;
    }
    printf("NVRTC %d.%d%s compiled %s, from %zu of %s with a source", builder->nvrtc.major,
           builder->nvrtc.minor, check.compiled_by_nvcc ? " and nvcc" : "",
           format_count(check.compiled, "candidate").text, check.variants_compiled,
           format_count(compile_check_count_variants(policy), "variant").text);
    if (check.failed)
        printf("; %zu did not compile", check.failed);
    printf("\n");
    return check.found_broken;
}

static int compile(const struct policy *policy, const struct check_flags *settings)
{
    bool has_sources = compile_check_count_variants(policy) > 0;
    if (settings->only_loads || (!has_sources && !compile_check_has_recompiling(policy)))
        return 0;
    /* The compiler's messages follow the summary, also where both go to one pipe. */
    fflush(stdout);
    struct builder builder;
    int status = 0;
    if (builder_open_here(&builder, settings->cc) == 0) {
        status = has_sources ? check_compiling(policy, &builder, settings) : 0;
    } else if (builder.nvrtc.lacks_architecture) {
        fprintf(stderr, "ktune check: %s\n", error_text(&builder.absence));
        status = 1;
    } else {
        printf("%s: %s\n", has_sources ? "Nothing was compiled" : "Recompiling will not work",
               error_text(&builder.absence));
    }
    builder_clear(&builder);
    return status;
}

static int check(const char *list, const struct check_flags *settings)
{
    struct error error = {0};
    struct policy *policy = policy_new(list, &options_get()->places, &error);
    int status = 1;
    if (policy) {
        print_policy(policy);
        status = compile(policy, settings);
    } else {
        fprintf(stderr, "%s\n", error_text(&error));
    }
    policy_free(policy);
    error_clear(&error);
    fflush(stdout);
    return status;
}

static int check_default(const struct check_flags *settings)
{
    const struct options *options = options_get();
    if (options->policy)
        return check(options->policy, settings);
    fprintf(stderr, "ktune check: no policy; name one, set KTUNE_POLICY, or write a ./ktune.yaml "
                    "that you or root own. Without one, `ktune run` uses `" AUTO_POLICY "`\n");
    return 1;
}

int command_check(int argc, char **argv)
{
    struct check_flags settings = {.cc = DEFAULT_CC};
    const char *sample_count = NULL;
    const char *cc = NULL;
    const struct flag flags[] = {
        {"samples", 0, "NUMBER", "candidates to compile for each variant (by their number)",
         &sample_count},
        {"arch", 0, "NUMBER", "the compute capability to try first, such as 80 (90)", &cc},
        {"no-compile", 0, NULL, "only load the policies", &settings.only_loads},
        {0},
    };
    const struct usage usage = {"ktune check", help, flags};
    int status = flags_read_with_operands(&usage, argc, argv, SIZE_MAX);
    if (status != FLAGS_GO_ON)
        return status;
    if (!flags_read_number(&usage, &flags[0], SAMPLE_CANDIDATES_MAX, &settings.sample_count) ||
        !flags_read_number(&usage, &flags[1], MAX_CC, &settings.cc))
        return 2;
    status = argv[1] ? 0 : check_default(&settings);
    for (char **list = argv + 1; *list; list++)
        status |= check(*list, &settings);
    return flags_finish(&usage, status);
}
