/* compare-traces OLD NEW: both are traces of scenario.sh, and NEW has only just been written.
 *
 * Each field of OLD must be in NEW with the same type. It must have the same value too, unless that
 * differs from run to run. NEW may have further fields. */
#include <err.h>
#include <json-c/json.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define LONGEST_RUN_S 600

/* The simulated clock has noise, and ktune is free to time in other bursts. */
#define TIME_TOLERANCE 0.1

/* The old and the new value of a field. */
struct pair {
    json_object *old, *new;
};

/* The events that are being compared, and those before them. */
static struct pair events, earlier;
static unsigned line, differences;

static double number_in(json_object *event, const char *name)
{
    return json_object_get_double(json_object_object_get(event, name));
}

static bool changes_alike(const char *name, struct pair value)
{
    return json_object_get_double(value.new) > 0 &&
           (json_object_get_double(value.old) == number_in(earlier.old, name)) ==
               (json_object_get_double(value.new) == number_in(earlier.new, name));
}

static bool is_same_process(struct pair value)
{
    return changes_alike("pid", value);
}

/* Two processes may have a stream at one address, or not. */
static bool is_same_stream(struct pair value)
{
    bool goes_on = number_in(events.new, "pid") == number_in(earlier.new, "pid");
    return goes_on ? changes_alike("stream", value) : json_object_get_double(value.new) > 0;
}

static bool is_recent(struct pair value)
{
    return fabs((double)time(NULL) - json_object_get_double(value.new) / 1e6) < LONGEST_RUN_S;
}

/* The tuning lies between the launch that began it and its own event. */
static bool fills_the_gap(struct pair value)
{
    double gap_ms = (number_in(events.new, "time_us") - number_in(earlier.new, "time_us")) / 1000;
    double ms = json_object_get_double(value.new);
    return ms > gap_ms / 30 && ms < gap_ms * 30;
}

static bool is_close(struct pair value)
{
    double ratio = json_object_get_double(value.new) / json_object_get_double(value.old);
    return fabs(ratio - 1) < TIME_TOLERANCE;
}

static bool is_same_file(struct pair value)
{
    const char *path = json_object_get_string(value.new);
    return *path == '/' && access(path, R_OK) == 0 &&
           strcmp(basename(path), basename(json_object_get_string(value.old))) == 0;
}

/* A sentence for people may be reworded. */
static bool says_something(struct pair value)
{
    return json_object_get_string_len(value.new) > 0;
}

static const struct {
    const char *name;
    bool (*agrees)(struct pair value);
} varying[] = {
    {"pid", is_same_process},     {"stream", is_same_stream}, {"time_us", is_recent},
    {"tuning_ms", fills_the_gap}, {"us", is_close},           {"original_us", is_close},
    {"winner_us", is_close},      {"file", is_same_file},     {"reason", says_something},
    {"detail", says_something},
};

static bool agrees(const char *name, struct pair value)
{
    for (size_t i = 0; i < sizeof varying / sizeof *varying; i++)
        if (strcmp(name, varying[i].name) == 0)
            return varying[i].agrees(value);
    return json_object_equal(value.old, value.new);
}

static void compare_fields(struct pair records);

static bool compare_candidates(struct pair lists)
{
    size_t count = json_object_array_length(lists.old);
    if (json_object_array_length(lists.new) != count)
        return false;
    for (size_t i = 0; i < count; i++)
        compare_fields((struct pair){json_object_array_get_idx(lists.old, i),
                                     json_object_array_get_idx(lists.new, i)});
    return true;
}

static void compare_fields(struct pair records)
{
    json_object_object_foreach (records.old, name, old) {
        struct pair value = {old, json_object_object_get(records.new, name)};
        if (json_object_get_type(value.old) == json_object_get_type(value.new) &&
            (strcmp(name, "candidates") == 0 ? compare_candidates(value) : agrees(name, value)))
            continue;
        warnx("line %u: `%s` was %s, and is %s", line, name, json_object_to_json_string(value.old),
              json_object_to_json_string(value.new));
        differences++;
    }
}

/* Null at the end of the file. */
static json_object *read_event(FILE *trace)
{
    char *text = NULL;
    size_t capacity = 0;
    json_object *event = NULL;
    if (getline(&text, &capacity, trace) > 0 &&
        !json_object_is_type(event = json_tokener_parse(text), json_type_object))
        errx(1, "not an event: %s", text);
    free(text);
    return event;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: compare-traces OLD NEW");
    FILE *old = fopen(argv[1], "re"), *new = fopen(argv[2], "re");
    if (!old || !new)
        err(2, "%s", argv[old ? 2 : 1]);
    for (line = 1;; line++) {
        events = (struct pair){read_event(old), read_event(new)};
        if (!events.old || !events.new)
            break;
        compare_fields(events);
        json_object_put(earlier.old);
        json_object_put(earlier.new);
        earlier = events;
    }
    fclose(old);
    fclose(new);
    if (line == 1 || events.old || events.new)
        errx(1, "line %u: the %s trace ends", line, events.old ? "new" : "old");
    return differences != 0;
}
