#include "preload/cli/run/summary.h"

#include "policy/base/hash_table.h"
#include "preload/capture/subkey.h"
#include "preload/cli/format.h"
#include "preload/cli/kernel_labels.h"

#include <stdlib.h>

#define DETAIL_WIDTH 100
#define MOST_WINNERS 20
#define MOST_OTHERS 8

/* In the order in which they are preferred for showing. */
enum outcome {
    OUTCOME_DECLINED,
    OUTCOME_ORIGINAL,
    OUTCOME_WINNER,
};

/* All that was decided under one rule for one kernel. */
struct line {
    char *topic;
    json_object *keys; /* For each key, the event that stands for it. */
    json_object *shown;
    size_t winner_count;
    UT_hash_handle hh;
};

struct counts {
    size_t tuned;
    size_t cached;
    size_t declined;
    double tuning_ms;
};

static bool is_event(json_object *event, const char *name)
{
    return text_equals(record_text(event, "event"), name);
}

static enum outcome outcome_of(json_object *event)
{
    if (is_event(event, "declined"))
        return OUTCOME_DECLINED;
    return text_equals(record_text(event, "winner"), DECISION_ORIGINAL) ? OUTCOME_ORIGINAL
                                                                        : OUTCOME_WINNER;
}

static double speedup_of(json_object *event)
{
    double winner_us = record_time(event, "winner_us");
    return winner_us > 0 ? record_time(event, "original_us") / winner_us : 0;
}

static struct line *get_line(struct line **lines, json_object *event)
{
    char *topic = text_format("%s\n%s", record_text_or(event, "rule", ""),
                              record_text_or(event, "kernel", ""));
    struct line *line = NULL;
    if (topic)
        HASH_FIND_STR(*lines, topic, line);
    struct line *added = topic && !line ? malloc(sizeof *added) : NULL;
    if (added) {
        *added = (struct line){.topic = topic, .shown = event};
        HASH_ADD_KEYPTR(hh, *lines, topic, strlen(topic), added);
    }
    if (added && added->hh.tbl) {
        added->keys = json_object_new_object();
        return added;
    }
    free(added);
    free(topic);
    return line;
}

/* A key is decided once in each process, and again whenever a folded value changes. The latest
 * decision counts, unless it is a decline, which leaves the earlier winner in force. */
static void add_event(struct line *line, json_object *event)
{
    const char *text = record_text_or(event, "key", "");
    const char *changes = strstr(text, SUBKEY_CHANGING);
    char *key = changes ? strndup(text, (size_t)(changes - text)) : strdup(text);
    json_object *earlier = key ? record_get(line->keys, key) : NULL;
    if (key && (!earlier || outcome_of(event) != OUTCOME_DECLINED)) {
        record_put_flag(event, "was_tuned",
                        is_event(event, "tuned") || record_flag(earlier, "was_tuned"));
        record_put(line->keys, key, json_object_get(event));
    }
    free(key);
}

/* Of a kernel's keys, the one with the longest launches says most about its time. */
static bool says_more(json_object *event, json_object *other)
{
    if (outcome_of(event) != outcome_of(other))
        return outcome_of(event) > outcome_of(other);
    return record_time(event, "original_us") > record_time(other, "original_us");
}

static void count_keys(struct line *line, struct counts *counts)
{
    json_object *shown = NULL;
    if (!line->keys)
        return;
    json_object_object_foreach (line->keys, key, event) {
        (void)key;
        bool was_tuned = record_flag(event, "was_tuned");
        counts->tuned += was_tuned;
        counts->cached += !was_tuned && is_event(event, "cached");
        counts->declined += is_event(event, "declined");
        line->winner_count += outcome_of(event) == OUTCOME_WINNER;
        if (!shown || says_more(event, shown))
            line->shown = shown = event;
    }
}

static int compare_lines(const struct line *one, const struct line *other)
{
    int order = (int)outcome_of(other->shown) - (int)outcome_of(one->shown);
    double gap = speedup_of(other->shown) - speedup_of(one->shown);
    return order ? order : (gap > 0) - (gap < 0);
}

static void print_outcome(FILE *stream, json_object *event)
{
    struct decision decision;
    decision_read(&decision, (struct message){.record = json_object_get(event)});
    char *winner = format_candidate(decision.winner);
    if (outcome_of(event) == OUTCOME_DECLINED)
        fprintf(stream, "not tuned: %s",
                format_short(record_text_or(event, "detail", ""), DETAIL_WIDTH).text);
    else if (outcome_of(event) == OUTCOME_ORIGINAL)
        fputs("the original stays", stream);
    else
        fprintf(stream, "%s, %.2fx (%s to %s)",
                format_short(text_or_empty(winner), DETAIL_WIDTH).text, speedup_of(event),
                format_time(decision.original_us).text, format_time(decision.winner_us).text);
    if (is_event(event, "cached") && !record_flag(event, "was_tuned"))
        fputs(", from the cache", stream);
    free(winner);
    decision_clear(&decision);
}

/* The rule's name is the user's own word, so it serves wherever it names one kernel. */
static const char *name_line(const struct line *lines, const struct line *line, const char *label)
{
    const char *rule = record_text_or(line->shown, "rule", "");
    for (const struct line *other = lines; other; other = other->hh.next)
        if (other != line && text_equals(record_text(other->shown, "rule"), rule))
            return label;
    return strlen(rule) > KERNEL_LABEL_WIDTH || strchr(rule, '*') ? label : rule;
}

static void print_line(FILE *stream, const struct line *line, const char *name)
{
    fprintf(stream, "ktune:   %s: ", format_short(name, KERNEL_LABEL_WIDTH + 8).text);
    print_outcome(stream, line->shown);
    int key_count = line->keys ? json_object_object_length(line->keys) : 0;
    if (key_count > 1 && line->winner_count)
        fprintf(stream, "; %zu of %d keys gained", line->winner_count, key_count);
    else if (key_count > 1)
        fprintf(stream, "; %d keys", key_count);
    fputc('\n', stream);
}

static void print_lines(FILE *stream, const struct line *lines)
{
    struct text_list names = {0};
    struct text_list labels = {0};
    size_t others = 0;
    const struct line *line;
    for (line = lines; line; line = line->hh.next) {
        if (line->winner_count ? names.count == MOST_WINNERS : others++ == MOST_OTHERS)
            break;
        text_list_add(&names, strdup(record_text_or(line->shown, "kernel", "?")));
    }
    kernel_labels_add(&labels, &names);
    line = lines;
    for (size_t i = 0; line && !labels.failed && i < labels.count; i++, line = line->hh.next)
        print_line(stream, line, name_line(lines, line, labels.items[i]));
    size_t rest = 0;
    size_t winners = 0;
    for (; line; line = line->hh.next, rest++)
        winners += line->winner_count > 0;
    if (rest)
        fprintf(stream, "ktune:   and %s, of which %zu gained; see `ktune report`\n",
                format_count(rest, "more kernel").text, winners);
    text_list_clear(&names);
    text_list_clear(&labels);
}

static void free_lines(struct line *lines)
{
    struct line *line = lines;
    HASH_CLEAR(hh, lines);
    for (struct line *next; line; line = next) {
        next = line->hh.next;
        json_object_put(line->keys);
        free(line->topic);
        free(line);
    }
}

void summary_print(FILE *stream, json_object *events)
{
    struct line *lines = NULL;
    struct counts counts = {0};
    for (size_t i = 0; i < record_length(events); i++) {
        json_object *event = json_object_array_get_idx(events, i);
        struct line *line = get_line(&lines, event);
        if (line)
            add_event(line, event);
        counts.tuning_ms += is_event(event, "tuned") ? record_time(event, "tuning_ms") : 0;
    }
    for (struct line *line = lines; line; line = line->hh.next)
        count_keys(line, &counts);
    HASH_SORT(lines, compare_lines);
    fprintf(stream, "ktune: %s tuned", format_count(counts.tuned, "key").text);
    if (counts.tuned)
        fprintf(stream, " in %s", format_time(counts.tuning_ms * 1e3).text);
    fprintf(stream, ", %zu from the cache, %zu not tuned\n", counts.cached, counts.declined);
    print_lines(stream, lines);
    free_lines(lines);
}
