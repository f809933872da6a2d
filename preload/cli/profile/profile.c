#include "preload/cli/commands.h"

#include "preload/cli/flags.h"
#include "preload/cli/output_file.h"
#include "preload/cli/profile/brief_name.h"
#include "preload/cli/profile/print.h"
#include "preload/cli/profile/run_profiled.h"

#include <inttypes.h>
#include <stdlib.h>

/* Starts as zeros, but for the planned output. */
struct timeline {
    struct output_file output;
    struct error error;
    bool has_failed;
    struct row *rows;
    size_t row_count;
    size_t event_count;
    json_object *names; /* Brief ones, by whole ones. */
};

#define NAME_WIDTH 120

struct row {
    int64_t process;
    uint32_t track;
    uint64_t stream;
};

static bool begin(struct timeline *timeline)
{
    if (!timeline->output.stream && !timeline->has_failed) {
        timeline->has_failed = output_file_begin(&timeline->output, &timeline->error) < 0;
        if (!timeline->has_failed)
            fputs("{\"traceEvents\":[", timeline->output.stream);
    }
    return !timeline->has_failed;
}

static void write_event(struct timeline *timeline, json_object *event, const char *phase,
                        size_t row, json_object *arguments)
{
    record_put_text(event, "ph", phase);
    record_put_integer(event, "pid", timeline->rows[row].process);
    record_put_integer(event, "tid", (int64_t)row + 1);
    record_put(event, "args", arguments);
    const char *text = record_print(event);
    if (text)
        fprintf(timeline->output.stream, "%s\n%s", timeline->event_count++ ? "," : "", text);
    json_object_put(event);
}

static void name_row(struct timeline *timeline, size_t index)
{
    const struct row *row = &timeline->rows[index];
    char *name = text_format("context %" PRIu32 ", stream %#" PRIx64, row->track, row->stream);
    json_object *arguments = json_object_new_object();
    record_put_text(arguments, "name", name);
    json_object *event = json_object_new_object();
    record_put_text(event, "name", "thread_name");
    write_event(timeline, event, "M", index, arguments);
    free(name);
}

static bool find_row(struct timeline *timeline, struct row wanted, size_t *index)
{
    for (*index = timeline->row_count; (*index)-- > 0;) {
        const struct row *row = &timeline->rows[*index];
        if (row->process == wanted.process && row->track == wanted.track &&
            row->stream == wanted.stream)
            return true;
    }
    struct row *rows = reallocarray(timeline->rows, timeline->row_count + 1, sizeof *rows);
    timeline->has_failed = !rows;
    if (!rows)
        return false;
    timeline->rows = rows;
    *index = timeline->row_count++;
    rows[*index] = wanted;
    name_row(timeline, *index);
    return true;
}

static const char *timeline_name(struct timeline *timeline, const struct kernel_totals *kernel)
{
    if (!timeline->names)
        timeline->names = json_object_new_object();
    if (!record_text(timeline->names, kernel->name))
        record_put_text(timeline->names, kernel->name, brief_name(kernel->name, NAME_WIDTH).text);
    return record_text(timeline->names, kernel->name);
}

/* A launch_listener that takes a struct timeline. */
static void timeline_add(void *argument, const struct profiled_launch *launch)
{
    struct timeline *timeline = argument;
    struct row wanted = {launch->process, launch->sample->track, launch->sample->stream};
    size_t row;
    if (!begin(timeline) || !find_row(timeline, wanted, &row))
        return;
    json_object *arguments = json_object_new_object();
    static const char *const shown[] = {"grid",      "block",     "shared",
                                        "registers", "occupancy", "code"};
    for (size_t i = 0; i < COUNT_OF(shown); i++)
        record_share(arguments, shown[i], launch->group->facts);
    json_object *event = json_object_new_object();
    record_put_text(event, "name", timeline_name(timeline, launch->group->kernel));
    record_put_text(event, "cat", "kernel");
    record_put_time(event, "ts", launch->start_us);
    record_put_time(event, "dur", launch->us);
    write_event(timeline, event, "X", row, arguments);
}

static int timeline_commit(struct timeline *timeline, struct error *error)
{
    if (!begin(timeline))
        return error_set(error, "%s", error_text(&timeline->error));
    fputs("\n]}\n", timeline->output.stream);
    return output_file_commit(&timeline->output, error);
}

static void timeline_clear(struct timeline *timeline)
{
    output_file_clear(&timeline->output);
    error_clear(&timeline->error);
    free(timeline->rows);
    json_object_put(timeline->names);
}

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
    struct copy_speed copy = {0};
    copy_speed_measure(&copy, totals);
    int result = output_file_begin(output, error);
    if (result == 0 && request->json)
        print_profile_json(output->stream, totals, &copy);
    else if (result == 0)
        print_profile(output->stream, totals, &copy, request->all);
    error_clear(&copy.failure);
    return result < 0 ? -1 : output_file_commit(output, error);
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
        {"all", 'a', NULL, "list every kernel and shape, with whole names", &request.all},
        {"timeline", 't', "FILE", "also write a timeline that Perfetto opens", &request.timeline},
        {"force", 'f', NULL, "replace files that exist", &request.force},
        {0},
    };
    int status;
    char **words = flags_read(&(struct usage){COMMAND, help, flags}, argv, "program", &status);
    return words ? profile(&request, words) : status;
}
