#include "policy/candidate.h"
#include "preload/common/options.h"
#include "preload/tuner/commands/commands.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static const char usage[] =
    "usage: ktune check [POLICY...]\n"
    "\n"
    "Prints each policy's first error, or else its rules and candidates. Needs no GPU.\n"
    "A POLICY is a file or the name of a shipped policy; join several with : to load them as one.\n"
    "The default is what the library would load: KTUNE_POLICY, else ./ktune.yaml.\n";

static void print_count(uint64_t count, const char *noun)
{
    printf("%s%" PRIu64 " %s%s", count == UINT64_MAX ? "over " : "", count, noun,
           count == 1 ? "" : "s");
}

/* Adds the rule's candidates to the total. */
static void print_rule(const struct rule *rule, uint64_t *total)
{
    printf("  %s (line %u)", rule->name, rule->line);
    if (rule->pattern_count > 1 || strcmp(rule->name, rule->patterns[0]) != 0)
        for (size_t i = 0; i < rule->pattern_count; i++)
            printf("%s%s", i ? " or " : ", matches ", rule->patterns[i]);
    printf("\n");
    for (size_t i = 0; i < rule->variant_count; i++) {
        uint64_t count = candidate_count(&rule->variants[i]);
        printf("    %s: ", rule->variants[i].name);
        print_count(count, "candidate");
        printf("\n");
        if (__builtin_add_overflow(*total, count, total))
            *total = UINT64_MAX;
    }
}

static void print_policy(const struct policy *policy)
{
    uint64_t variants = 0;
    uint64_t candidates = 0;
    for (size_t i = 0; i < policy->rule_count; i++) {
        const struct rule *rule = &policy->rules[i];
        if (i == 0 || strcmp(rule->file, policy->rules[i - 1].file) != 0)
            printf("%s\n", rule->file);
        print_rule(rule, &candidates);
        variants += rule->variant_count;
    }
    print_count(policy->rule_count, "rule");
    printf(", ");
    print_count(variants, "variant");
    printf(", ");
    print_count(candidates, "candidate");
    printf("\n");
}

static int check(const char *list)
{
    struct error error = {0};
    struct policy *policy = policy_new(list, &options_get()->places, &error);
    int status = policy ? 0 : 1;
    if (policy)
        print_policy(policy);
    else
        fprintf(stderr, "%s\n", error_text(&error));
    policy_free(policy);
    error_clear(&error);
    if (fflush(stdout) == 0)
        return status;
    perror("ktune check: standard output");
    return 1;
}

static int check_default(void)
{
    const struct options *options = options_get();
    if (options->policy)
        return check(options->policy);
    fprintf(stderr, "ktune check: no policy; name one, set KTUNE_POLICY, or write a ./ktune.yaml "
                    "that you or root own\n");
    return 1;
}

int command_check(int argc, char **argv)
{
    int separator = 1;
    for (; separator < argc && strcmp(argv[separator], "--") != 0; separator++) {
        const char *argument = argv[separator];
        if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            fputs(usage, stdout);
            return 0;
        }
        if (*argument == '-') {
            fprintf(stderr, "ktune check: unknown option '%s'\n%s", argument, usage);
            return 2;
        }
    }
    if (argc - (separator < argc) == 1)
        return check_default();
    int status = 0;
    for (int i = 1; i < argc; i++)
        if (i != separator)
            status |= check(argv[i]);
    return status;
}
