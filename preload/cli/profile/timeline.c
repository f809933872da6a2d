#include "preload/cli/profile/timeline.h"

#include "policy/base/text.h"
#include "preload/cli/format.h"

#include <inttypes.h>
#include <stdlib.h>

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

void timeline_add(void *argument, const struct profiled_launch *launch)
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
    record_put_text(event, "name", format_kernel(launch->group->kernel->name, NAME_WIDTH).text);
    record_put_text(event, "cat", "kernel");
    record_put_time(event, "ts", launch->start_us);
    record_put_time(event, "dur", launch->us);
    write_event(timeline, event, "X", row, arguments);
}

int timeline_commit(struct timeline *timeline, struct error *error)
{
    if (!begin(timeline))
        return error_set(error, "%s", error_text(&timeline->error));
    fputs("\n]}\n", timeline->output.stream);
    return output_file_commit(&timeline->output, error);
}

void timeline_clear(struct timeline *timeline)
{
    output_file_clear(&timeline->output);
    error_clear(&timeline->error);
    free(timeline->rows);
}
