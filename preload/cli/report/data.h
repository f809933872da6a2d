/* What a report says, which docs/reports.md describes, and the forms that it is written in.
 */
#ifndef KTUNE_CLI_REPORT_DATA_H
#define KTUNE_CLI_REPORT_DATA_H

#include "preload/cache/listing.h"
#include "preload/cli/hot_kernels.h"

struct report_candidate {
    struct candidate_result result;
    char *label;
    char *reason; /* Why it lost; null for the winner. */
};

struct report_entry {
    struct cache_entry stored; /* Its texts are the listing's. */
    char *title;               /* The rule, with the kernel where all kernels share that rule. */
    char *kernel;
    char *winner; /* Its label, or null. */
    bool is_outdated;
    bool is_automatic;
    double speedup;            /* 0 without a winner. */
    struct text_list warnings; /* Why the results may be wrong. */
    struct text_list changes;
    struct text_list obstacles;
    struct text_list remarks;
    /* The winner, the others that were timed, those that failed, and those that were skipped. */
    struct report_candidate *candidates;
    size_t candidate_count;
    size_t timed_count;
};

struct report {
    const char *cache;
    struct hot_kernels *programs; /* The one that ran last comes first. */
    size_t program_count;
    struct report_entry *entries;
    size_t entry_count;
    size_t outdated_left_out;
    size_t damaged_left_out;
    struct text_list remarks;
};

/* The listing outlives the report, which needs clearing either way. Fails only when out of memory.
 */
int report_fill(struct report *report, const struct cache_listing *listing, bool with_outdated);
void report_clear(struct report *report);

/* The parts of report_fill and report_to_record that are about programs. */
int report_add_programs(struct report *report, const struct cache_listing *listing);
json_object *report_programs_to_list(const struct report *report);

/* `complete` lists every hot kernel and candidate, and all of what a compiler said. */
void report_write_text(FILE *stream, const struct report *report, bool complete);
void report_write_html(FILE *stream, const struct report *report);
json_object *report_to_record(const struct report *report);

/* Of the recompiled winners that the name means, or with null of all. Fails where there is none. */
int report_write_sources(FILE *stream, const struct report *report, const char *rule,
                         struct error *error);

/* What automatic rules have found, as an ordinary policy. Where that is nothing, it fails before it
 * writes. */
int report_write_policy(FILE *stream, const struct report *report, struct error *error);

#endif
