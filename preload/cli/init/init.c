#include "preload/cli/commands.h"

#include "policy/base/chars.h"
#include "preload/cli/flags.h"
#include "preload/cli/format.h"
#include "preload/cli/init/write_policy.h"
#include "preload/cli/output_file.h"
#include "preload/cli/profile/run_profiled.h"
#include "preload/common/options.h"
#include "preload/tuner/compile/nvrtc_find.h"

#define COMMAND "ktune init"
#define DEFAULT_FILE "ktune.yaml"
#define MOST_LISTED 20

static const char help[] =
    "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
    "\n"
    "Profiles APP, and writes a policy that recompiles its hottest kernels from their PTX, with\n"
    "the same results bit for bit. Without NVRTC it offers the block shapes that are proved safe.\n"
    "A kernel that can get no rule is named, with the reason. If none can, it exits with 1.\n";

static void print_choice(const struct rule_choice *choice)
{
    fprintf(stderr, COMMAND ": %5.1f%%  %s", choice->percent, choice->label);
    if (choice->kind == RULE_SHIPPED)
        fputs(" has a rule in the policy `" PYTORCH_POLICY "`", stderr);
    if (choice->kind == RULE_NONE) {
        const char *reason = error_text(&choice->obstacle);
        fputs(" is left out: ", stderr);
        chars_print(stderr, reason, strlen(reason), " ");
    }
    fputc('\n', stderr);
}

static void summarize(const struct rule_choices *choices, const char *name)
{
    size_t left_out = 0;
    for (size_t i = 0; i < choices->count; i++) {
        left_out += choices->items[i].kind == RULE_NONE;
        if (i < MOST_LISTED)
            print_choice(&choices->items[i]);
    }
    if (choices->count > MOST_LISTED)
        fprintf(stderr, COMMAND ": and %zu more, which the policy lists\n",
                choices->count - MOST_LISTED);
    if (choices->nvrtc_absence)
        fprintf(stderr, COMMAND ": only block shapes are offered: %s\n", choices->nvrtc_absence);
    if (choices->waiting_kernel)
        fputs(COMMAND ": a kernel may keep running, so the rules have `load: early`, and a winner "
                      "is used from the run after its tuning\n",
              stderr);
    fprintf(stderr, COMMAND ": wrote %s: %s%s", strcmp(name, "-") == 0 ? "the policy" : name,
            format_count(choices->rule_count, "rule").text,
            choices->includes_pytorch ? " and the policy `" PYTORCH_POLICY
                                        "`, whose variants may round differently"
                                      : "");
    if (left_out)
        fprintf(stderr, "; %s left out", format_count(left_out, "kernel").text);
    fputc('\n', stderr);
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

static int explain_no_rule(const struct rule_choices *choices, struct error *error)
{
    const struct rule_choice *hottest = choices->items;
    const char *reason = error_text(&hottest->obstacle);
    size_t alike = 0;
    for (size_t i = 1; i < choices->count; i++)
        alike += strcmp(error_text(&choices->items[i].obstacle), reason) == 0;
    error_format(error,
                 "no kernel can get a rule, so no policy was written. %s takes %.1f%% of the GPU "
                 "time, but %s",
                 hottest->label, hottest->percent, reason);
    if (alike)
        error_format(error, "%s. The same holds for %s", error_text(error),
                     format_count(alike, "other kernel").text);
    for (size_t i = 1; i < choices->count; i++) {
        const struct rule_choice *other = &choices->items[i];
        if (strcmp(error_text(&other->obstacle), reason) == 0)
            continue;
        error_format(error, "%s. %s takes %.1f%%, but %s", error_text(error), other->label,
                     other->percent, error_text(&other->obstacle));
        break;
    }
    if (choices->nvrtc_absence)
        error_format(error, "%s. Also, %s", error_text(error), choices->nvrtc_absence);
    return -1;
}

static int write_output(struct output_file *output, struct rule_choices *choices,
                        const struct profile_totals *totals, struct error *error)
{
    if (!totals->tally.timed)
        return error_set(
            error, "no launch could be timed, since %s",
            totals->tally.captured
                ? "they are in graphs that ktune leaves alone; run the program without graphs"
                : "the program ended before any had finished");
    if (choose_rules(choices, totals, error) < 0)
        return -1;
    if (!choices->rule_count && !choices->includes_pytorch)
        return explain_no_rule(choices, error);
    if (output_file_begin(output, error) < 0 ||
        write_policy(output->stream, choices, totals, error) < 0)
        return -1;
    return output_file_commit(output, error);
}

static int write_and_summarize(struct output_file *output, const char *name,
                               const struct profile_totals *totals, struct error *error)
{
    struct nvrtc nvrtc;
    struct error absence = {0};
    struct rule_choices choices = {.places = &options_get()->places};
    if (nvrtc_open_here(&nvrtc, &absence) < 0)
        choices.nvrtc_absence = "no NVRTC for this driver was found; set CUDA_HOME to a toolkit, "
                                "or install NVIDIA's pip package for NVRTC";
    nvrtc_clear(&nvrtc);
    error_clear(&absence);
    int result = write_output(output, &choices, totals, error);
    if (result == 0)
        summarize(&choices, name);
    rule_choices_clear(&choices);
    return result;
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
    struct profiled_run run = {.command = COMMAND, .wants_images = true};
    bool written = output_file_plan(&output, name, force, &error) == 0 &&
                   run_profiled(&run, words, &error) == 0 &&
                   write_and_summarize(&output, name, &run.totals, &error) == 0;
    if (written)
        advise(name, words);
    output_file_clear(&output);
    return profiled_run_finish(&run, written ? 0 : -1, &error);
}
