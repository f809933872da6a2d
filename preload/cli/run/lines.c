#include "preload/cli/run/lines.h"

#include "preload/cache/decision.h"
#include "preload/capture/subkey.h"

#include <math.h>
#include <stdlib.h>

enum outcome lines_outcome(json_object *event)
{
    if (is_event(event, "declined") || is_event(event, "withdrawn"))
        return OUTCOME_DECLINED;
    return text_equals(record_text(event, "winner"), DECISION_ORIGINAL) ? OUTCOME_ORIGINAL
                                                                        : OUTCOME_WINNER;
}

double lines_speedup(json_object *event)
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
 * decision counts, unless it is a decline, which leaves the earlier winner in force. A withdrawal
 * ends that winner, whoever takes it from the cache meanwhile. */
static bool replaces(json_object *event, json_object *earlier)
{
    if (is_event(event, "cached"))
        return !is_event(earlier, "withdrawn");
    return !earlier || !is_event(event, "declined");
}

/* An interim winner and the final one come from one tuning. */
static double added_tuning_ms(json_object *event, json_object *earlier)
{
    bool goes_on = is_event(earlier, "tuned") &&
                   record_integer(earlier, "pid") == record_integer(event, "pid") &&
                   text_equals(record_text(earlier, "key"), record_text(event, "key"));
    return fmax(record_time(event, "tuning_ms") - (goes_on ? record_time(earlier, "tuning_ms") : 0),
                0);
}

static void add_event(struct line *line, json_object *event)
{
    const char *text = record_text_or(event, "key", "");
    const char *changes = strstr(text, SUBKEY_CHANGING);
    char *key = changes ? strndup(text, (size_t)(changes - text)) : strdup(text);
    json_object *earlier = key ? record_get(line->keys, key) : NULL;
    if (is_event(event, "tuned"))
        line->counts.tuning_ms += added_tuning_ms(event, earlier);
    if (is_event(event, "withdrawn"))
        line->withdrawal = event;
    if (key && replaces(event, earlier)) {
        record_put_flag(event, "was_tuned",
                        is_event(event, "tuned") || record_flag(earlier, "was_tuned"));
        record_put(line->keys, key, json_object_get(event));
    }
    free(key);
}

/* Of a kernel's keys, the one with the longest launches says most about its time. */
static bool says_more(json_object *event, json_object *other)
{
    if (lines_outcome(event) != lines_outcome(other))
        return lines_outcome(event) > lines_outcome(other);
    return record_time(event, "original_us") > record_time(other, "original_us");
}

static void count_keys(struct line *line)
{
    struct counts *counts = &line->counts;
    json_object *shown = NULL;
    if (!line->keys)
        return;
    json_object_object_foreach (line->keys, key, event) {
        (void)key;
        bool was_tuned = record_flag(event, "was_tuned");
        counts->tuned += was_tuned;
        counts->cached += !was_tuned && is_event(event, "cached");
        counts->declined += !was_tuned && lines_outcome(event) == OUTCOME_DECLINED;
        line->winner_count += lines_outcome(event) == OUTCOME_WINNER;
        if (!shown || says_more(event, shown))
            line->shown = shown = event;
    }
}

static int compare_lines(const struct line *one, const struct line *other)
{
    int order = (int)lines_outcome(other->shown) - (int)lines_outcome(one->shown);
    double gap = lines_speedup(other->shown) - lines_speedup(one->shown);
    return order ? order : (gap > 0) - (gap < 0);
}

struct line *lines_new(json_object *events)
{
    struct line *lines = NULL;
    for (size_t i = 0; i < record_length(events); i++) {
        json_object *event = json_object_array_get_idx(events, i);
        struct line *line = record_text(event, "rule") ? get_line(&lines, event) : NULL;
        if (line)
            add_event(line, event);
    }
    for (struct line *line = lines; line; line = line->hh.next)
        count_keys(line);
    HASH_SORT(lines, compare_lines);
    return lines;
}

void lines_free(struct line *lines)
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
