#include "preload/cli/report/data.h"

#include "preload/cache/decision.h"
#include "preload/cache/store.h"
#include "preload/cli/flags.h"
#include "preload/cli/report/outdated.h"
#include "preload/common/demangle.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FINDINGS_FORMAT 1

/* A candidate this close to the winner may have lost by chance. */
#define CLOSE_RATIO 1.02

static const struct {
    const char *status;
    const char *reason;
} failures[] = {
    {"mismatch", "its results differ"},         {"fault", "it faulted"},
    {"timeout", "it did not end in time"},      {"compile_failed", "it does not compile"},
    {"launch_failed", "it cannot be launched"}, {"skipped", "it was skipped"},
};

/* These two take the text over. */
static void put_text(json_object *record, const char *name, char *text)
{
    record_put_text(record, name, text);
    free(text);
}

static void append_text(json_object *list, char *text)
{
    if (text)
        record_append(list, json_object_new_string(text));
    free(text);
}

static bool has_won(json_object *candidate, json_object *entry)
{
    return json_object_equal(record_get(candidate, "variant"), record_get(entry, "winner")) &&
           json_object_equal(record_get(candidate, "params"), record_get(entry, "params"));
}

static char *explain_failure(json_object *candidate)
{
    const char *reason = record_text_or(candidate, "status", "");
    for (size_t i = 0; i < COUNT_OF(failures); i++)
        if (strcmp(reason, failures[i].status) == 0)
            reason = failures[i].reason;
    const char *detail = record_text_or(candidate, "detail", "");
    return text_format("%s%s%s", reason, *detail ? ": " : "", detail);
}

static char *explain_loss(json_object *candidate, json_object *entry)
{
    if (strcmp(record_text_or(candidate, "status", ""), "ok") != 0)
        return explain_failure(candidate);
    double us = record_time(candidate, "us");
    double winner_us = record_time(entry, "winner_us");
    if (us <= 0 || winner_us <= 0)
        return strdup("it was right, but the time for tuning ran out before it was timed");
    const char *spills = record_integer(candidate, "spill_bytes") ? ", and it spills" : "";
    if (us > winner_us * CLOSE_RATIO)
        return text_format("%.2fx the winner's time%s", us / winner_us, spills);
    if (strcmp(record_text_or(entry, "winner", ""), DECISION_ORIGINAL) == 0)
        return strdup("not clearly faster than the original, which wins ties");
    return strdup(us < winner_us / CLOSE_RATIO ? "it did not prove faster in the final rounds"
                                               : "about as fast as the winner");
}

/* The winner, those that were timed, those that failed, and those that were skipped. */
static int candidate_class(json_object *candidate)
{
    if (record_flag(candidate, "won"))
        return 0;
    if (record_time(candidate, "us") > 0)
        return 1;
    return strcmp(record_text_or(candidate, "status", ""), "skipped") == 0 ? 3 : 2;
}

static int compare_texts(json_object *left, json_object *right, const char *name)
{
    const char *texts[] = {json_object_get_string(record_get(left, name)),
                           json_object_get_string(record_get(right, name))};
    return strverscmp(texts[0] ? texts[0] : "", texts[1] ? texts[1] : "");
}

static int compare_candidates(const void *first, const void *second)
{
    json_object *left = *(json_object *const *)first;
    json_object *right = *(json_object *const *)second;
    int order = candidate_class(left) - candidate_class(right);
    double gap = record_time(left, "us") - record_time(right, "us");
    if (order || gap != 0)
        return order ? order : (gap > 0) - (gap < 0);
    order = compare_texts(left, right, "variant");
    return order ? order : compare_texts(left, right, "params");
}

static json_object *judge_candidates(json_object *entry, json_object *candidates)
{
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < record_length(candidates); i++) {
        json_object *candidate = findings_at(candidates, i);
        if (!json_object_is_type(candidate, json_type_object))
            continue;
        bool won = has_won(candidate, entry);
        record_put_flag(candidate, "won", won);
        if (!won)
            put_text(candidate, "reason", explain_loss(candidate, entry));
        record_append(list, json_object_get(candidate));
    }
    if (list)
        json_object_array_sort(list, compare_candidates);
    return list;
}

static const char *advise_on_decline(const struct cache_file *file)
{
    if (file->kind == CACHE_FILE_NOTE)
        return "The original ran. This decline is not kept, so the next run tries again.";
    if (record_flag(file->record, "quiet"))
        return "The original runs. To tune such launches, widen a variant's `when`.";
    return "The original runs. This decline is kept until the rule is edited, or `ktune clear` "
           "forgets it.";
}

static const char *advise_on_graphs(json_object *entry)
{
    if (record_get(entry, "winner"))
        return "Launches were captured into a graph before this decision, so that graph ran the "
               "original. Graphs that are captured from now on get the winner.";
    return "Launches were captured into a graph before a winner was known, so that graph runs the "
           "original. Launch the kernel once before the capture, so that it is tuned.";
}

static json_object *list_remarks(json_object *entry, const struct cache_file *file)
{
    const char *remarks[] = {
        record_flag(entry, "outdated")
            ? "This is for an earlier version of the rule or its sources, and is not used."
            : NULL,
        record_flag(entry, "altered")
            ? "This decision's file has been altered, so it is not used. The next run tunes again."
            : NULL,
        record_get(entry, "declined") ? advise_on_decline(file) : NULL,
        record_flag(entry, "uniform_inputs")
            ? "The candidates were checked on uniform inputs, which proves little. Run `ktune "
              "clear` for this rule, and tune on real data."
            : NULL,
        record_flag(entry, "graph_launches") ? advise_on_graphs(entry) : NULL,
    };
    json_object *list = json_object_new_array();
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i])
            record_append(list, json_object_new_string(remarks[i]));
    return list;
}

static json_object *describe(const struct cache_file *file, const struct cache_file *note,
                             bool outdated)
{
    static const char *const kept[] = {
        "rule",   "policy",        "gpu",       "symbol",    "code",
        "key",    "deterministic", "time_s",    "declined",  "winner",
        "params", "original_us",   "winner_us", "tuning_ms", "uniform_inputs",
    };
    json_object *entry = json_object_new_object();
    put_text(entry, "kernel", demangle(record_text_or(file->record, "symbol", "")));
    for (size_t i = 0; i < COUNT_OF(kept); i++)
        record_share(entry, kept[i], file->record);
    if (note)
        record_share(entry, "graph_launches", note->record);
    if (outdated)
        record_put_flag(entry, "outdated", true);
    if (file->kind == CACHE_FILE_DECISION &&
        record_hash(file->record, "checksum") != cache_checksum(file->record))
        record_put_flag(entry, "altered", true);
    double winner_us = record_time(entry, "winner_us");
    if (winner_us > 0)
        record_put_time(entry, "speedup", record_time(entry, "original_us") / winner_us);
    record_put(entry, "remarks", list_remarks(entry, file));
    record_put(entry, "candidates",
               judge_candidates(entry, record_get(file->record, "candidates")));
    return entry;
}

/* The files of one key lie together, the decision first. */
static const struct cache_file *find_of_key(const struct cache_listing *listing,
                                            const struct cache_file *file,
                                            enum cache_file_kind kind)
{
    const struct cache_file *other = file;
    while (other > listing->files && other[-1].hash == file->hash)
        other--;
    for (; other < listing->files + listing->count && other->hash == file->hash; other++)
        if (other->folder == file->folder && other->kind == kind && other->record)
            return other;
    return NULL;
}

static int compare_entries(const void *first, const void *second)
{
    static const char *const names[] = {"outdated", "policy", "gpu", "rule",  "deterministic",
                                        "kernel",   "code",   "key", "time_s"};
    int order = 0;
    for (size_t i = 0; !order && i < COUNT_OF(names); i++)
        order =
            compare_texts(*(json_object *const *)first, *(json_object *const *)second, names[i]);
    return order;
}

static json_object *list_remarks_on_cache(const struct cache_listing *listing, size_t hidden,
                                          size_t damaged)
{
    json_object *list = json_object_new_array();
    size_t captures = 0;
    for (size_t i = 0; i < listing->count; i++)
        captures += listing->files[i].kind == CACHE_FILE_CAPTURE;
    if (captures)
        append_text(list,
                    text_format("The cache holds %zu capture%s. `ktune tune` tunes those that "
                                "are undecided.",
                                captures, usage_plural(captures)));
    if (hidden)
        append_text(list, text_format("Left out: %zu decision%s for earlier versions of a rule or "
                                      "its sources. See `ktune report --outdated`.",
                                      hidden, usage_plural(hidden)));
    if (damaged)
        append_text(list, text_format("Left out: %zu damaged file%s, or of another version of "
                                      "ktune. `ktune clear` removes such files.",
                                      damaged, usage_plural(damaged)));
    return list;
}

json_object *findings_new(const struct cache_listing *listing, bool with_outdated)
{
    json_object *entries = json_object_new_array();
    json_object *memory = json_object_new_object();
    size_t hidden = 0;
    size_t damaged = 0;
    for (size_t i = 0; i < listing->count; i++) {
        const struct cache_file *file = &listing->files[i];
        if (!cache_file_is_decision_or_note(file))
            continue;
        damaged += !file->record;
        if (!file->record ||
            (file->kind == CACHE_FILE_NOTE && find_of_key(listing, file, CACHE_FILE_DECISION)))
            continue;
        bool outdated = is_outdated(listing, file, memory);
        if (outdated && !with_outdated)
            hidden++;
        else
            record_append(entries,
                          describe(file, find_of_key(listing, file, CACHE_FILE_NOTE), outdated));
    }
    json_object_put(memory);
    if (entries)
        json_object_array_sort(entries, compare_entries);
    json_object *findings = json_object_new_object();
    record_put_integer(findings, "format", FINDINGS_FORMAT);
    record_put_text(findings, "cache", listing->root);
    record_put(findings, "decisions", entries);
    record_put_integer(findings, "outdated_left_out", (int64_t)hidden);
    record_put_integer(findings, "damaged_left_out", (int64_t)damaged);
    record_put(findings, "remarks", list_remarks_on_cache(listing, hidden, damaged));
    return findings;
}

char *findings_label(json_object *record, const char *name)
{
    char *label = strdup(record_text_or(record, name, ""));
    json_object *params = record_get(record, "params");
    if (!json_object_is_type(params, json_type_object))
        return label;
    json_object_object_foreach (params, param, value) {
        const char *text = value ? json_object_get_string(value) : "";
        char *longer = label ? text_format("%s %s=%s", label, param, text) : NULL;
        free(label);
        label = longer;
    }
    return label;
}

void findings_print_date(FILE *stream, json_object *entry)
{
    time_t seconds = (time_t)record_integer(entry, "time_s");
    struct tm parts;
    char date[64];
    bool known = seconds > 0 && localtime_r(&seconds, &parts) &&
                 strftime(date, sizeof date, "%Y-%m-%d %H:%M", &parts);
    fputs(known ? date : "date unknown", stream);
}

void findings_print_time(FILE *stream, double microseconds, const char *unit)
{
    fprintf(stream, "%.*f %s", (microseconds < 10) + (microseconds < 1000), microseconds, unit);
}
