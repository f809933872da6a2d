#include "preload/tuner/commands/commands.h"
#include "preload/tuner/launcher/flags.h"
#include "preload/tuner/launcher/listing.h"
#include "preload/tuner/launcher/observation.h"
#include "preload/tuner/launcher/timeline.h"

#define COMMAND "ktune profile"

static const char help[] =
    "usage: " COMMAND " [OPTION...] [--] APP [ARGUMENT...]\n"
    "\n"
    "Runs APP untuned, and lists the kernels of all its processes by GPU time, with the rule that\n"
    "would take each. Ends as APP does, or with 1 if it launched nothing.\n";

struct request {
    const char *output, *json, *all, *timeline, *force;
};

static int write_listing(struct output *output, const struct request *request,
                         const struct census *census, struct error *error)
{
    if (output_begin(output, error) < 0)
        return -1;
    if (request->json)
        listing_print_json(output->stream, census);
    else
        listing_print(output->stream, census, request->all);
    return output_commit(output, error);
}

static int profile(const struct request *request, char **words)
{
    struct error error = {0};
    struct output output = {0};
    struct timeline timeline = {0};
    struct observation observation = {.command = COMMAND,
                                      .listener = request->timeline ? timeline_add : NULL,
                                      .argument = &timeline};
    bool failed = output_plan(&output, request->output, request->force, &error) < 0 ||
                  (request->timeline &&
                   output_plan(&timeline.output, request->timeline, request->force, &error) < 0) ||
                  observation_run(&observation, words, &error) < 0 ||
                  (request->timeline && timeline_commit(&timeline, &error) < 0) ||
                  write_listing(&output, request, &observation.census, &error) < 0;
    timeline_clear(&timeline);
    output_clear(&output);
    return observation_finish(&observation, failed ? -1 : 0, &error);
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
