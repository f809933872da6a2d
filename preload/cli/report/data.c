#include "preload/cli/report/data.h"

#include "preload/cli/auto_policy.h"
#include "preload/cli/format.h"
#include "preload/cli/kernel_labels.h"
#include "preload/cli/report/standing.h"
#include "preload/common/demangle.h"

#include <stdlib.h>
#include <string.h>

#define REPORT_FORMAT 1

/* A candidate this close to the winner may have lost by chance. */
#define CLOSE_RATIO 1.02

static char *explain_loss(const struct candidate_result *result, const struct decision *decision)
{
    const char *detail = text_or_empty(result->detail);
    if (result->status != STATUS_OK)
        return text_format("%s%s%s", status_meaning(result->status), *detail ? ": " : "", detail);
    if (result->us <= 0 || decision->winner_us <= 0)
        return strdup("it was right, but the time for tuning ran out before it was timed");
    double ratio = result->us / decision->winner_us;
    if (ratio > CLOSE_RATIO)
        return text_format("%.2fx the winner's time%s", ratio,
                           result->spill_bytes ? ", and it spills" : "");
    if (decision_keeps_original(decision))
        return strdup("not clearly faster than the original, which wins ties");
    return strdup(ratio < 1 / CLOSE_RATIO ? "it did not prove faster in the final rounds"
                                          : "about as fast as the winner");
}

static int candidate_class(const struct report_candidate *candidate)
{
    if (candidate->result.us > 0)
        return candidate->reason != NULL;
    return candidate->result.status == STATUS_SKIPPED ? 3 : 2;
}

static int compare_texts(const char *left, const char *right)
{
    return strverscmp(text_or_empty(left), text_or_empty(right));
}

static int compare_candidates(const void *first, const void *second)
{
    const struct report_candidate *left = first;
    const struct report_candidate *right = second;
    int order = candidate_class(left) - candidate_class(right);
    double gap = left->result.us - right->result.us;
    order = order ? order : (gap > 0) - (gap < 0);
    return order ? order : compare_texts(left->label, right->label);
}

static bool add_candidates(struct report_entry *entry)
{
    const struct decision *decision = &entry->stored.decision;
    entry->candidates = calloc(decision->candidate_count + 1, sizeof *entry->candidates);
    if (!entry->candidates)
        return false;
    for (size_t i = 0; i < decision->candidate_count; i++) {
        const struct candidate_result *result = &decision->candidates[i];
        char *label = format_candidate(result->label);
        entry->candidates[entry->candidate_count++] = (struct report_candidate){
            *result, label,
            text_equals(label, entry->winner) ? NULL : explain_loss(result, decision)};
        entry->timed_count += result->us > 0;
    }
    qsort(entry->candidates, entry->candidate_count, sizeof *entry->candidates, compare_candidates);
    return true;
}

static const char *advise_on_decline(const struct cache_file *file, bool is_automatic)
{
    if (file->kind == CACHE_FILE_NOTE)
        return "The original ran. This decline is not kept, so the next run tries again.";
    if (is_automatic)
        return file->entry.decision.inconclusive
                   ? "The original runs. A later launch may prove more."
                   : "The original runs. This decline is kept until `ktune clear` forgets it.";
    if (file->entry.decision.inconclusive)
        return "The original runs. A later launch is tried in a run that has more of them, or "
               "another command line or other scalars. If the kernel only overwrites an output, "
               "without reading it, and that already holds the answer, name it in `write_only`.";
    if (file->entry.decision.quiet)
        return "The original runs. To tune such launches, widen a variant's `when`.";
    return "The original runs. This decline is kept until the rule is edited, or `ktune clear` "
           "forgets it.";
}

static const char *advise_on_graphs(const struct report_entry *entry)
{
    if (entry->winner)
        return "Launches went into a graph before this decision, so that graph ran the original. "
               "Graphs that are instantiated from now on get the winner.";
    return "Launches went into a graph that ktune cannot copy before a winner was known, so that "
           "graph runs the original. Launch the kernel once before that, so that it is tuned.";
}

static bool add_lessons(struct report_entry *entry)
{
    json_object *lessons = entry->stored.decision.lessons;
    record_texts(record_get(lessons, LESSONS_WARNINGS), &entry->warnings);
    record_texts(record_get(lessons, LESSONS_CHANGES), &entry->changes);
    record_texts(record_get(lessons, LESSONS_OBSTACLES), &entry->obstacles);
    record_texts(record_get(lessons, LESSONS_REMARKS), &entry->remarks);
    return !entry->warnings.failed && !entry->changes.failed && !entry->obstacles.failed;
}

static void add_remarks(struct report_entry *entry, const struct cache_file *file,
                        struct standing standing)
{
    const struct cache_entry *stored = &entry->stored;
    const char *remarks[] = {
        entry->is_outdated
            ? "This is for an earlier version of the rule or its sources, and is not used."
            : NULL,
        stored->is_altered
            ? "This decision's file has been altered, so it is not used. The next run tunes again."
            : NULL,
        stored->decision.declined ? advise_on_decline(file, entry->is_automatic) : NULL,
        stored->decision.is_interim
            ? "This is the best so far: its search was not finished, and a later run "
              "goes on with it."
            : NULL,
        stored->decision.uniform_inputs
            ? "The candidates were checked on uniform inputs, which proves little. Run `ktune "
              "clear` for this rule, and tune on real data."
            : NULL,
        stored->graph_launches ? advise_on_graphs(entry) : NULL,
        standing.is_plain_reshape && !stored->decision.lessons
            ? "This reshape was never examined for whether the block's shape can matter to the "
              "kernel. To have that done, run `ktune clear` for this rule, and tune again."
            : NULL,
    };
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i])
            text_list_add(&entry->remarks, strdup(remarks[i]));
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
        if (other->folder == file->folder && other->kind == kind && other->entry.rule)
            return other;
    return NULL;
}

static char *make_title(const struct report_entry *entry)
{
    if (!text_equals(entry->stored.rule, AUTO_RULE))
        return strdup(entry->stored.rule);
    return text_format(AUTO_RULE ": %s",
                       format_kernel(text_or_empty(entry->kernel), KERNEL_LABEL_WIDTH).text);
}

static bool add_entry(struct report *report, const struct cache_listing *listing,
                      const struct cache_file *file, struct standing standing)
{
    const struct decision *decision = &file->entry.decision;
    const struct cache_file *note = find_of_key(listing, file, CACHE_FILE_NOTE);
    struct report_entry *entry = &report->entries[report->entry_count++];
    *entry = (struct report_entry){
        .stored = file->entry,
        .kernel = demangle(text_or_empty(file->entry.symbol)),
        .winner = decision->winner.variant ? format_candidate(decision->winner) : NULL,
        .is_outdated = standing.is_outdated,
        .is_automatic = standing.is_automatic,
        .speedup = decision->winner_us > 0 ? decision->original_us / decision->winner_us : 0,
    };
    entry->stored.graph_launches = note && note->entry.graph_launches;
    entry->stored.is_altered &= file->kind == CACHE_FILE_DECISION;
    entry->title = make_title(entry);
    add_remarks(entry, file, standing);
    return entry->title && add_lessons(entry) && add_candidates(entry) && !entry->remarks.failed;
}

static int compare_entries(const void *first, const void *second)
{
    const struct report_entry *left = first;
    const struct report_entry *right = second;
    const struct cache_entry *one = &left->stored;
    const struct cache_entry *other = &right->stored;
    int orders[] = {
        left->is_outdated - right->is_outdated,
        compare_texts(one->policy, other->policy),
        compare_texts(one->gpu, other->gpu),
        compare_texts(one->rule, other->rule),
        one->deterministic - other->deterministic,
        compare_texts(left->kernel, right->kernel),
        (one->code > other->code) - (one->code < other->code),
        compare_texts(one->key, other->key),
    };
    for (size_t i = 0; i < COUNT_OF(orders); i++)
        if (orders[i])
            return orders[i];
    return (one->time_s > other->time_s) - (one->time_s < other->time_s);
}

static void remark_on(struct report *report, const char *before, size_t count, const char *noun,
                      const char *after)
{
    if (count)
        text_list_add(&report->remarks,
                      text_format("%s %s%s", before, format_count(count, noun).text, after));
}

static size_t count_warned(const struct report *report)
{
    size_t count = 0;
    for (size_t i = 0; i < report->entry_count; i++)
        count += report->entries[i].warnings.count > 0;
    return count;
}

int report_fill(struct report *report, const struct cache_listing *listing, bool with_outdated)
{
    *report = (struct report){listing->root,
                              .entries = calloc(listing->count + 1, sizeof *report->entries)};
    json_object *memory = json_object_new_object();
    size_t captures = 0;
    bool whole = report->entries && report_add_programs(report, listing) == 0;
    for (size_t i = 0; whole && i < listing->count; i++) {
        const struct cache_file *file = &listing->files[i];
        captures += file->kind == CACHE_FILE_CAPTURE;
        if (!cache_file_is_decision_or_note(file))
            continue;
        report->damaged_left_out += !file->entry.rule;
        if (!file->entry.rule ||
            (file->kind == CACHE_FILE_NOTE && find_of_key(listing, file, CACHE_FILE_DECISION)))
            continue;
        struct standing standing = standing_find(listing, file, memory);
        if (standing.is_outdated && !with_outdated)
            report->outdated_left_out++;
        else
            whole = add_entry(report, listing, file, standing);
    }
    json_object_put(memory);
    if (whole)
        qsort(report->entries, report->entry_count, sizeof *report->entries, compare_entries);
    remark_on(report, "See the WARNING on", whole ? count_warned(report) : 0, "decision", ".");
    remark_on(report, "The cache holds", captures, "capture",
              ". `ktune tune` tunes those that are undecided.");
    remark_on(report, "Left out:", report->outdated_left_out, "decision",
              " for earlier versions of a rule or its sources. See `ktune report --outdated`.");
    remark_on(report, "Left out:", report->damaged_left_out, "damaged file",
              ", or of another version of ktune. `ktune clear` removes such files.");
    return whole && !report->remarks.failed ? 0 : -1;
}

void report_clear(struct report *report)
{
    for (size_t i = 0; i < report->entry_count; i++) {
        struct report_entry *entry = &report->entries[i];
        for (size_t j = 0; j < entry->candidate_count; j++) {
            free(entry->candidates[j].label);
            free(entry->candidates[j].reason);
        }
        free(entry->candidates);
        free(entry->title);
        free(entry->kernel);
        free(entry->winner);
        text_list_clear(&entry->warnings);
        text_list_clear(&entry->changes);
        text_list_clear(&entry->obstacles);
        text_list_clear(&entry->remarks);
    }
    free(report->entries);
    for (size_t i = 0; i < report->program_count; i++)
        hot_kernels_clear(&report->programs[i]);
    free(report->programs);
    text_list_clear(&report->remarks);
}

static json_object *entry_to_record(const struct report_entry *entry)
{
    static const struct record_member members[] = {
        RECORD_MEMBER_AS(RECORD_TEXT, "kernel", report_entry, kernel, 0),
        RECORD_MEMBER("outdated", report_entry, is_outdated, RECORD_OPTIONAL),
        RECORD_MEMBER("automatic", report_entry, is_automatic, RECORD_OPTIONAL),
        RECORD_MEMBER("interim", report_entry, stored.decision.is_interim, RECORD_OPTIONAL),
        RECORD_MEMBER("altered", report_entry, stored.is_altered, RECORD_OPTIONAL),
        RECORD_MEMBER("speedup", report_entry, speedup, RECORD_OPTIONAL),
        {0},
    };
    json_object *record = record_write(cache_entry_write(&entry->stored, false), members, entry, 0);
    record_put(record, "warnings", record_new_texts(&entry->warnings));
    record_put(record, "changes", record_new_texts(&entry->changes));
    record_put(record, "obstacles", record_new_texts(&entry->obstacles));
    record_put(record, "remarks", record_new_texts(&entry->remarks));
    json_object *candidates = json_object_new_array();
    for (size_t i = 0; i < entry->candidate_count; i++) {
        json_object *item =
            decision_write_result(json_object_new_object(), entry->candidates[i].result);
        record_put_flag(item, "won", !entry->candidates[i].reason);
        record_put_text(item, "reason", entry->candidates[i].reason);
        record_append(candidates, item);
    }
    record_put(record, "candidates", candidates);
    return record;
}

json_object *report_to_record(const struct report *report)
{
    json_object *entries = json_object_new_array();
    for (size_t i = 0; i < report->entry_count; i++)
        record_append(entries, entry_to_record(&report->entries[i]));
    json_object *record = json_object_new_object();
    record_put_integer(record, "format", REPORT_FORMAT);
    record_put_text(record, "cache", report->cache);
    record_put(record, "programs", report_programs_to_list(report));
    record_put(record, "decisions", entries);
    record_put_integer(record, "outdated_left_out", (int64_t)report->outdated_left_out);
    record_put_integer(record, "damaged_left_out", (int64_t)report->damaged_left_out);
    record_put(record, "remarks", record_new_texts(&report->remarks));
    return record;
}
