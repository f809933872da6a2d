/* Compares the sandbox's memory with what it should hold, and says where it differs. */
#ifndef KTUNE_TUNER_WORKER_COMPARE_H
#define KTUNE_TUNER_WORKER_COMPARE_H

#include "preload/tuner/worker/sandbox.h"

enum expectation {
    EXPECT_BOUNDS,        /* Only that inputs and margins are unchanged. */
    EXPECT_ORIGINAL,      /* That, and what the original left in the sandbox. */
    EXPECT_AFTER,         /* What the application's own launch left. */
    EXPECT_EXACTLY_AFTER, /* That, without any tolerance. */
};

/* What compare_with does for one segment. */
struct comparison compare_plan(const struct sandbox *sandbox, const struct segment *segment,
                               enum expectation expectation);

/* For messages. The caller frees it. */
char *compare_name_buffer(const struct sandbox *sandbox, const struct buffer_range *buffer);

/* STATUS_OK, STATUS_MISMATCH or STATUS_DECLINED. Each segment is told whether it `differs`. */
enum status compare_with(struct sandbox *sandbox, enum expectation expectation,
                         struct error *error);

/* With the trial state in memory and the original's results kept: notes what the original changes,
 * and gives STATUS_INCONCLUSIVE if none of that tells a right kernel from a wrong one. */
enum status compare_find_changes(struct sandbox *sandbox, struct error *error);

/* True if within every input all elements are equal, and some input has several. */
int compare_inputs_uniform(struct sandbox *sandbox, bool *is_uniform, struct error *error);

#endif
