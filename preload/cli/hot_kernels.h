/* A program's usage as the commands show it: summed over processes, in order of time, and free of
 * the numbers that only a damaged file can hold. */
#ifndef KTUNE_CLI_HOT_KERNELS_H
#define KTUNE_CLI_HOT_KERNELS_H

#include "preload/cache/usage.h"
#include "preload/cli/format.h"

struct hot_kernel {
    const char *symbol;
    const char *rule;
    bool is_automatic;
    int64_t launches;
    double run_ms;
    double saved_ms;
    double share;
    const char *reason;
    double reason_ms; /* The kernel's time in the process that gave the reason. */
    /* Set when the sum is finished: */
    const char *name; /* Demangled. */
    const char *label;
    double gain; /* 0 for none; then, and only then, it has a reason. */
};

/* Starts as {0}. */
struct hot_kernels {
    const char *program;
    int64_t runs;
    int64_t time_s;
    struct usage_times latest;
    struct usage_times total;
    struct hot_kernel *items;
    size_t count;
    struct text_list names;
    struct text_list labels;
    bool failed;
};

/* Adds the latest run of a usage. The texts stay its record's. */
void hot_kernels_add(struct hot_kernels *sum, const struct program_usage *usage);

/* Puts the hottest first, and names them. When out of memory it fails, and leaves no kernel. */
int hot_kernels_finish(struct hot_kernels *sum);
void hot_kernels_clear(struct hot_kernels *sum);

/* "the kernels took 5.20 s; tuning saved 3.20 s and cost 41.0 ms" */
struct phrase hot_kernels_format_times(const struct usage_times *times);

#endif
