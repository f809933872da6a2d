#include "preload/cli/run/summary.h"

#include "policy/base/chars.h"
#include "preload/cli/auto_policy.h"
#include "preload/cli/format.h"
#include "preload/cli/hot_kernels.h"
#include "preload/cli/kernel_labels.h"
#include "preload/cli/run/lines.h"

#include <stdlib.h>

#define DETAIL_WIDTH 100
#define REASON_WIDTH 150
#define MOST_WINNERS 20
#define MOST_OTHERS 8
#define MOST_WITHDRAWALS 8

static void print_outcome(FILE *stream, json_object *event)
{
    struct decision decision;
    decision_read(&decision, (struct message){.record = json_object_get(event)});
    char *winner = format_candidate(decision.winner);
    if (is_event(event, "withdrawn"))
        fputs("the original runs again", stream);
    else if (lines_outcome(event) == OUTCOME_DECLINED)
        fprintf(stream, "not tuned: %s",
                format_short(record_text_or(event, "detail", ""), DETAIL_WIDTH).text);
    else if (lines_outcome(event) == OUTCOME_ORIGINAL)
        fputs("the original stays", stream);
    else
        fprintf(stream, "%s, %.2fx (%s to %s)",
                format_short(text_or_empty(winner), DETAIL_WIDTH).text, lines_speedup(event),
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
    bool is_shared = strchr(rule, '*') || strcmp(rule, AUTO_RULE) == 0;
    return is_shared || strlen(rule) > KERNEL_LABEL_WIDTH ? label : rule;
}

static void print_line(FILE *stream, const struct line *line, const char *name)
{
    fprintf(stream, "%s: ", format_short(name, KERNEL_LABEL_WIDTH + 8).text);
    print_outcome(stream, line->shown);
    int key_count = line->keys ? json_object_object_length(line->keys) : 0;
    if (key_count > 1 && line->winner_count)
        fprintf(stream, "; %zu of %d keys gained", line->winner_count, key_count);
    else if (key_count > 1)
        fprintf(stream, "; %d keys", key_count);
    fputc('\n', stream);
}

static void print_rest(FILE *stream, size_t count, size_t winners)
{
    if (count)
        fprintf(stream, "ktune:   and %s, of which %zu gained; see `ktune report`\n",
                format_count(count, "more kernel").text, winners);
}

/* The first from here on that is listed, or null. */
static const struct line *listed(const struct line *line)
{
    while (line && line->is_left_out)
        line = line->hh.next;
    return line;
}

static void print_lines(FILE *stream, const struct line *lines)
{
    struct text_list names = {0};
    struct text_list labels = {0};
    size_t others = 0;
    const struct line *line;
    for (line = listed(lines); line; line = listed(line->hh.next)) {
        if (line->winner_count ? names.count == MOST_WINNERS : others++ == MOST_OTHERS)
            break;
        text_list_add(&names, strdup(record_text_or(line->shown, "kernel", "?")));
    }
    kernel_labels_add(&labels, &names);
    line = listed(lines);
    for (size_t i = 0; line && !labels.failed && i < labels.count; i++) {
        fputs("ktune:   ", stream);
        print_line(stream, line, name_line(lines, line, labels.items[i]));
        line = listed(line->hh.next);
    }
    size_t rest = 0;
    size_t winners = 0;
    for (; line; line = listed(line->hh.next), rest++)
        winners += line->winner_count > 0;
    print_rest(stream, rest, winners);
    text_list_clear(&names);
    text_list_clear(&labels);
}

static bool is_of_kernel(const struct line *line, const struct hot_kernel *kernel)
{
    return text_equals(record_text(line->shown, "kernel"), kernel->name);
}

static bool is_hot(const struct line *line, const struct hot_kernels *hot)
{
    for (size_t i = 0; i < hot->count; i++)
        if (is_of_kernel(line, &hot->items[i]))
            return true;
    return false;
}

static bool is_automatic(const struct line *line, const struct hot_kernels *hot)
{
    const char *rule = record_text(line->shown, "rule");
    for (size_t i = 0; i < hot->count; i++)
        if (hot->items[i].is_automatic && text_equals(hot->items[i].rule, rule))
            return true;
    return text_equals(rule, AUTO_RULE);
}

/* Where a usage is known, it speaks for the automatic rules, and lists the hot kernels. */
static bool print_decisions(FILE *stream, struct line *lines, const struct hot_kernels *hot)
{
    struct counts counts = {0};
    bool has_any = false;
    for (struct line *line = lines; line; line = line->hh.next) {
        bool is_spoken_for = hot->count && is_automatic(line, hot);
        line->is_left_out = is_spoken_for || is_hot(line, hot);
        if (is_spoken_for)
            continue;
        has_any = true;
        counts.tuned += line->counts.tuned;
        counts.cached += line->counts.cached;
        counts.declined += line->counts.declined;
        counts.tuning_ms += line->counts.tuning_ms;
    }
    if (!has_any)
        return false;
    fprintf(stream, "ktune: %s tuned", format_count(counts.tuned, "key").text);
    if (counts.tuned)
        fprintf(stream, " in %s", format_time(counts.tuning_ms * 1e3).text);
    fprintf(stream, ", %zu from the cache, %zu not tuned\n", counts.cached, counts.declined);
    print_lines(stream, lines);
    return true;
}

static void print_gain(FILE *stream, const struct hot_kernel *kernel, const struct line *line)
{
    fprintf(stream, "%.2fx as fast", kernel->gain);
    if (!line || !line->winner_count)
        return;
    char *winner = format_candidate((struct candidate_label){record_text(line->shown, "winner"),
                                                             record_get(line->shown, "params")});
    fprintf(stream, ", with %s", format_short(text_or_empty(winner), DETAIL_WIDTH).text);
    free(winner);
}

static void print_hot_kernel(FILE *stream, const struct hot_kernel *kernel,
                             const struct line *lines, const struct hot_kernels *hot)
{
    const struct line *line = lines;
    while (line && !is_of_kernel(line, kernel))
        line = line->hh.next;
    fprintf(stream, "ktune:  %5.1f%%  ", 100 * kernel->share);
    if (line && !is_automatic(line, hot)) {
        print_line(stream, line, name_line(lines, line, kernel->label));
        return;
    }
    fprintf(stream, "%s: ", kernel->label);
    if (kernel->reason)
        fputs(format_short(kernel->reason, REASON_WIDTH).text, stream);
    else
        print_gain(stream, kernel, line);
    fputc('\n', stream);
}

static bool print_usage(FILE *stream, const struct hot_kernels *hot, const struct line *lines)
{
    if (!hot->count && hot->latest.gpu_ms <= 0)
        return false;
    fputs("ktune: ", stream);
    if (hot->runs > 1)
        fprintf(stream, "in %s, ", format_count((uint64_t)hot->runs, "process").text);
    fprintf(stream, "%s\n", hot_kernels_format_times(&hot->latest).text);
    size_t counts[2] = {0}; /* Of the kernels without a gain, and with one. */
    size_t rest = 0;
    size_t winners = 0;
    for (size_t i = 0; i < hot->count; i++) {
        bool gained = !hot->items[i].reason;
        if (counts[gained]++ < (gained ? MOST_WINNERS : MOST_OTHERS)) {
            print_hot_kernel(stream, &hot->items[i], lines, hot);
        } else {
            rest++;
            winners += gained;
        }
    }
    print_rest(stream, rest, winners);
    return true;
}

/* The reason is given whole, since it may end with a warning about the results. */
static void print_withdrawals(FILE *stream, const struct line *lines)
{
    size_t count = 0;
    for (const struct line *line = lines; line; line = line->hh.next) {
        if (!line->withdrawal || count++ >= MOST_WITHDRAWALS)
            continue;
        const char *detail = record_text_or(line->withdrawal, "detail", "");
        fprintf(stream, "ktune: a winner for %s was withdrawn: ",
                format_kernel(record_text_or(line->withdrawal, "kernel", "?"), KERNEL_LABEL_WIDTH)
                    .text);
        chars_print(stream, detail, strlen(detail), " ");
        fputc('\n', stream);
    }
    if (count > MOST_WITHDRAWALS)
        fprintf(stream, "ktune: so were winners for %s; see `ktune report`\n",
                format_count(count - MOST_WITHDRAWALS, "more kernel").text);
}

/* A process that launched nothing is not counted. The event goes on holding the texts. */
static void add_usage(struct hot_kernels *hot, json_object *event)
{
    struct program_usage usage;
    usage_read(&usage, json_object_get(record_get(event, "usage")));
    if (usage.kernel_count || usage.latest.gpu_ms > 0)
        hot_kernels_add(hot, &usage);
    usage_clear(&usage);
}

bool summary_print(FILE *stream, json_object *events)
{
    struct line *lines = lines_new(events);
    struct hot_kernels hot = {0};
    for (size_t i = 0; i < record_length(events); i++)
        if (is_event(json_object_array_get_idx(events, i), USAGE_EVENT))
            add_usage(&hot, json_object_array_get_idx(events, i));
    hot_kernels_finish(&hot);
    bool has_decisions = print_decisions(stream, lines, &hot);
    bool has_usage = print_usage(stream, &hot, lines);
    print_withdrawals(stream, lines);
    hot_kernels_clear(&hot);
    lines_free(lines);
    return has_decisions || has_usage;
}
