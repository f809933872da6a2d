#include "preload/cli/commands.h"

#include "preload/cli/flags.h"
#include "preload/cli/format.h"
#include "preload/cli/init/write_policy.h"
#include "preload/cli/output_file.h"
#include "preload/cli/profile/run_profiled.h"
#include "preload/common/options.h"

#define COMMAND "ktune init"
#define DEFAULT_FILE "ktune.yaml"
#define NAME_WIDTH 60

static const char help[] = "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
                           "\n"
                           "Profiles APP, and writes a policy that tries other block shapes for "
                           "its hottest kernels. Only\n"
                           "bit-identical results can win. A rule that may not be safe is "
                           "commented out, with the reason.\n";

static void summarize(const struct written_policy *policy, const struct profile_totals *totals,
                      const char *name)
{
    for (const struct written_rule *rule = policy->rules; rule < policy->rules + policy->rule_count;
         rule++)
        fprintf(stderr, COMMAND ": %5.1f%%  %s%s%s\n",
                100 * tally_share(&rule->kernel->tally, &totals->tally),
                format_kernel(rule->kernel->name, NAME_WIDTH).text,
                rule->obstacle ? " is left out: " : "", rule->obstacle ? rule->obstacle : "");
    fprintf(stderr, COMMAND ": wrote %s: %s, and %zu commented out\n",
            strcmp(name, "-") == 0 ? "the policy" : name,
            format_count(policy->active_count, "rule").text,
            policy->rule_count - policy->active_count);
}

static void advise(const char *name, char **words)
{
    const char *chosen = options_get()->policy;
    bool is_default =
        strcmp(name, DEFAULT_FILE) == 0 && (!chosen || strcmp(chosen, DEFAULT_FILE) == 0);
    if (strcmp(name, "-") != 0)
        fprintf(stderr, COMMAND ": next: ktune run %s%s%s-- %s%s\n", is_default ? "" : "--policy ",
                is_default ? "" : name, is_default ? "" : " ", words[0], words[1] ? " ..." : "");
}

static int write_output(struct output_file *output, struct written_policy *policy,
                        const struct profile_totals *totals, struct error *error)
{
    if (!totals->tally.timed)
        return error_set(error, "no launch could be timed, since %s",
                         totals->tally.captured
                             ? "they were captured into graphs; run the program without graphs"
                             : "the program ended before any had finished");
    if (output_file_begin(output, error) < 0 ||
        write_policy(policy, output->stream, totals, error) < 0)
        return -1;
    return output_file_commit(output, error);
}

int command_init(int argc, char **argv)
{
    (void)argc;
    const char *name = DEFAULT_FILE;
    const char *force = NULL;
    const struct flag flags[] = {
        {"output", 'o', "FILE", "the policy, or - for standard output (" DEFAULT_FILE ")", &name},
        {"force", 'f', NULL, "replace it if it exists", &force},
        {0},
    };
    int status;
    char **words = flags_read(&(struct usage){COMMAND, help, flags}, argv, "program", &status);
    if (!words)
        return status;
    struct error error = {0};
    struct output_file output = {0};
    struct profiled_run run = {.command = COMMAND};
    struct written_policy policy = {0};
    bool written = output_file_plan(&output, name, force, &error) == 0 &&
                   run_profiled(&run, words, &error) == 0 &&
                   write_output(&output, &policy, &run.totals, &error) == 0;
    if (written)
        summarize(&policy, &run.totals, name);
    if (policy.active_count && written)
        advise(name, words);
    output_file_clear(&output);
    return profiled_run_finish(&run, written ? 0 : -1, &error);
}
