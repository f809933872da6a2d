/* The journal's decisions, gathered into a line for each rule and kernel. */
#ifndef KTUNE_CLI_RUN_LINES_H
#define KTUNE_CLI_RUN_LINES_H

#include "policy/base/hash_table.h"
#include "preload/common/record.h"

/* In the order in which they are preferred for showing. */
enum outcome {
    OUTCOME_DECLINED,
    OUTCOME_ORIGINAL,
    OUTCOME_WINNER,
};

struct counts {
    size_t tuned;
    size_t cached;
    size_t declined;
    double tuning_ms;
};

/* All that was decided under one rule for one kernel. */
struct line {
    char *topic;
    json_object *keys; /* For each key, the event that stands for it. */
    json_object *shown;
    json_object *withdrawal; /* The latest. */
    size_t winner_count;
    struct counts counts;
    bool is_left_out; /* Of the list of decisions. */
    UT_hash_handle hh;
};

static inline bool is_event(json_object *event, const char *name)
{
    return text_equals(record_text(event, "event"), name);
}

enum outcome lines_outcome(json_object *event);
double lines_speedup(json_object *event);

/* From those events in the list that name a rule. The greatest gain comes first, and `hh.next`
 * leads on. The events outlive the lines. */
struct line *lines_new(json_object *events);
void lines_free(struct line *lines);

#endif
