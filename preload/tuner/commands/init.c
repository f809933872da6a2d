#include "preload/common/options.h"
#include "preload/tuner/commands/commands.h"
#include "preload/tuner/launcher/draft.h"
#include "preload/tuner/launcher/flags.h"
#include "preload/tuner/launcher/observation.h"
#include "preload/tuner/launcher/output.h"
#include "preload/tuner/launcher/wording.h"

#define COMMAND "ktune init"
#define DEFAULT_FILE "ktune.yaml"
#define NAME_WIDTH 60

static const char help[] = "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
                           "\n"
                           "Profiles APP, and writes a policy that tries other block shapes for "
                           "its hottest kernels. Only\n"
                           "bit-identical results can win. A rule that may not be safe is "
                           "commented out, with the reason.\n";

static void summarize(const struct draft *draft, const struct census *census, const char *name)
{
    for (const struct draft_rule *rule = draft->rules; rule < draft->rules + draft->rule_count;
         rule++)
        fprintf(stderr, COMMAND ": %5.1f%%  %s%s%s\n",
                100 * tally_share(&rule->kernel->tally, &census->tally),
                wording_kernel(rule->kernel->name, NAME_WIDTH).text,
                rule->obstacle ? " is left out: " : "", rule->obstacle ? rule->obstacle : "");
    fprintf(stderr, COMMAND ": wrote %s: %s, and %zu commented out\n",
            strcmp(name, "-") == 0 ? "the policy" : name,
            wording_count(draft->active_count, "rule", "rules").text,
            draft->rule_count - draft->active_count);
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

static int write_policy(struct output *output, struct draft *draft, const struct census *census,
                        struct error *error)
{
    if (!census->tally.timed)
        return error_set(error, "no launch could be timed, since %s",
                         census->tally.captured
                             ? "they were captured into graphs; run the program without graphs"
                             : "the program ended before any had finished");
    if (output_begin(output, error) < 0 || draft_write(draft, output->stream, census, error) < 0)
        return -1;
    return output_commit(output, error);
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
    struct output output = {0};
    struct observation observation = {.command = COMMAND};
    struct draft draft = {0};
    bool written = output_plan(&output, name, force, &error) == 0 &&
                   observation_run(&observation, words, &error) == 0 &&
                   write_policy(&output, &draft, &observation.census, &error) == 0;
    if (written)
        summarize(&draft, &observation.census, name);
    if (draft.active_count && written)
        advise(name, words);
    output_clear(&output);
    return observation_finish(&observation, written ? 0 : -1, &error);
}
