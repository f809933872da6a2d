#include "preload/cli/commands.h"
#include "preload/cli/flags.h"
#include "preload/cli/profile/print.h"
#include "preload/cli/profile/run_profiled.h"
#include "preload/cli/profile/timeline.h"

#define COMMAND "ktune profile"

static const char help[] =
    "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
    "\n"
    "Runs APP untuned, and lists the kernels of all its processes by GPU time, with the rule that\n"
    "would take each. Ends as APP does, or with 1 if it launched nothing.\n";

struct request {
    const char *output, *json, *all, *timeline, *force;
};

static int write_listing(struct output_file *output, const struct request *request,
                         const struct profile_totals *totals, struct error *error)
{
    if (output_file_begin(output, error) < 0)
        return -1;
    if (request->json)
        print_profile_json(output->stream, totals);
    else
        print_profile(output->stream, totals, request->all);
    return output_file_commit(output, error);
}

static int profile(const struct request *request, char **words)
{
    struct error error = {0};
    struct output_file output = {0};
    struct timeline timeline = {0};
    struct profiled_run run = {.command = COMMAND,
                               .listener = request->timeline ? timeline_add : NULL,
                               .argument = &timeline};
    bool failed = output_file_plan(&output, request->output, request->force, &error) < 0 ||
                  (request->timeline && output_file_plan(&timeline.output, request->timeline,
                                                         request->force, &error) < 0) ||
                  run_profiled(&run, words, &error) < 0 ||
                  (request->timeline && timeline_commit(&timeline, &error) < 0) ||
                  write_listing(&output, request, &run.totals, &error) < 0;
    timeline_clear(&timeline);
    output_file_clear(&output);
    return profiled_run_finish(&run, failed ? -1 : 0, &error);
}

int command_profile(int argc, char **argv)
{
    (void)argc;
    struct request request = {.output = "-"};
    const struct flag flags[] = {
        {"output", 'o', "FILE", "where the list goes (standard output)", &request.output},
        {"json", 0, NULL, "write the whole list as JSON", &request.json},
        {"all", 'a', NULL, "list every kernel and geometry, with whole names", &request.all},
        {"timeline", 't', "FILE", "also write a timeline that Perfetto opens", &request.timeline},
        {"force", 'f', NULL, "replace files that exist", &request.force},
        {0},
    };
    int status;
    char **words = flags_read(&(struct usage){COMMAND, help, flags}, argv, "program", &status);
    return words ? profile(&request, words) : status;
}
