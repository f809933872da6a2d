#include "tests/preload/harness/story.h"

#include <err.h>
#include <json-c/json.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *kinds;
    const char *name;
    json_type type;
} fields[] = {
    {"launch tuned cached declined", "pid", json_type_int},
    {"launch tuned cached declined", "time_us", json_type_int},
    {"launch", "kernel", json_type_string},
    {"launch", "symbol", json_type_string},
    {"launch", "grid", json_type_array},
    {"launch", "block", json_type_array},
    {"launch", "shared", json_type_int},
    {"launch", "stream", json_type_int},
    {"launch candidate", "variant", json_type_string},
    {"tuned cached declined withdrawn", "rule", json_type_string},
    {"tuned cached declined withdrawn", "key", json_type_string},
    {"tuned cached", "winner", json_type_string},
    {"tuned cached candidate", "params", json_type_object},
    {"tuned", "original_us", json_type_double},
    {"tuned", "winner_us", json_type_double},
    {"tuned", "tuning_ms", json_type_double},
    {"tuned", "candidates", json_type_array},
    {"declined withdrawn", "reason", json_type_string},
    {"candidate", "status", json_type_string},
    {"ok", "registers", json_type_int},
    {"ok", "spill_bytes", json_type_int},
};

static const char *text_of(json_object *record, const char *name)
{
    return json_object_get_string(json_object_object_get(record, name)) ?: "";
}

static double number_of(json_object *record, const char *name)
{
    return json_object_get_double(json_object_object_get(record, name));
}

static void check_fields(struct story *story, const char *kind, json_object *record)
{
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++) {
        json_type type = json_object_get_type(json_object_object_get(record, fields[i].name));
        bool is_whole_number = type == json_type_int && fields[i].type == json_type_double;
        if (strstr(fields[i].kinds, kind) && type != fields[i].type && !is_whole_number)
            text_list_add(&story->flaws,
                          text_format("`%s` lacks the %s `%s`", kind,
                                      json_type_to_name(fields[i].type), fields[i].name));
    }
}

static char *label_of(json_object *record, const char *name)
{
    char *label = strdup(text_of(record, name));
    json_object *params = json_object_object_get(record, "params");
    if (!json_object_is_type(params, json_type_object))
        return label;
    json_object_object_foreach (params, param, value) {
        char *longer = text_format("%s %s=%s", label, param, json_object_get_string(value));
        free(label);
        label = longer;
    }
    return label;
}

static void add_candidate(struct story *story, json_object *candidate)
{
    const char *status = text_of(candidate, "status");
    const char *detail = text_of(candidate, "detail");
    char *label = label_of(candidate, "variant");
    check_fields(story, "candidate", candidate);
    if (strcmp(status, "ok") == 0)
        check_fields(story, status, candidate);
    text_list_add(&story->candidates,
                  text_format("%s %s%s%s%s", label, status,
                              number_of(candidate, "spill_bytes") > 0 ? " spills" : "",
                              *detail ? ": " : "", detail));
    free(label);
}

static void add_tuning(struct story *story, json_object *event)
{
    json_object *list = json_object_object_get(event, "candidates");
    size_t count = json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;
    for (size_t i = 0; i < count; i++)
        add_candidate(story, json_object_array_get_idx(list, i));
    double winner_us = number_of(event, "winner_us");
    if (winner_us <= 0 || winner_us > number_of(event, "original_us"))
        text_list_add(&story->flaws, strdup("`winner_us` is not between 0 and `original_us`"));
}

static void add_event(struct story *story, const char *kind, json_object *event)
{
    check_fields(story, kind, event);
    if (json_object_get_boolean(json_object_object_get(event, "captured"))) {
        if (strcmp(text_of(event, "variant"), "original") != 0)
            text_list_add(&story->flaws, strdup("a graph capture has got a winner"));
        return;
    }
    if (strcmp(kind, "launch") == 0) {
        const char *error = text_of(event, "error");
        if (!*text_of(event, "rule") != (strcmp(text_of(event, "variant"), "original") == 0))
            text_list_add(&story->flaws, strdup("only a redirected launch must name its `rule`"));
        text_list_add(&story->events,
                      text_format("%s%s%s", text_of(event, "variant"), *error ? " " : "", error));
        return;
    }
    bool declined = strcmp(kind, "declined") == 0 || strcmp(kind, "withdrawn") == 0;
    if (strcmp(kind, "tuned") == 0)
        add_tuning(story, event);
    if (json_object_get_boolean(json_object_object_get(event, "interim")))
        kind = "interim";
    char *label = label_of(event, declined ? "reason" : "winner");
    text_list_add(&story->events, text_format("%s %s", kind, label));
    text_list_add(&story->decisions, text_format("%s %s", kind, label));
    free(label);
}

static int compare_texts(const void *left, const void *right)
{
    return strcmp(*(char *const *)left, *(char *const *)right);
}

void story_read(struct story *story, const char *trace)
{
    *story = (struct story){0};
    /* A stream, since TSan reads all the rest of a text at each call of a string function. */
    FILE *lines = *trace ? fmemopen((char *)trace, strlen(trace), "r") : NULL;
    if (*trace && !lines)
        err(1, "fmemopen");
    char *line = NULL;
    for (size_t capacity = 0; lines && getline(&line, &capacity, lines) > 0;) {
        json_object *event = json_tokener_parse(line);
        if (strchr(line, '\n') && json_object_is_type(event, json_type_object) &&
            *text_of(event, "event"))
            add_event(story, text_of(event, "event"), event);
        else
            text_list_add(&story->flaws, text_format("not an event: %s", line));
        json_object_put(event);
    }
    free(line);
    if (lines)
        fclose(lines);
    if (story->decisions.count)
        qsort(story->decisions.items, story->decisions.count, sizeof(char *), compare_texts);
}

void story_clear(struct story *story)
{
    text_list_clear(&story->events);
    text_list_clear(&story->decisions);
    text_list_clear(&story->candidates);
    text_list_clear(&story->flaws);
}
