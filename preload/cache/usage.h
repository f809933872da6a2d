/* How much GPU time a program's kernels use, and what ktune has made of that. Automatic rules keep
 * it in the cache across runs, and each process also tells it to `ktune run`. */
#ifndef KTUNE_CACHE_USAGE_H
#define KTUNE_CACHE_USAGE_H

#include "preload/common/record.h"

/* The journal's event whose record holds one process's usage. */
#define USAGE_EVENT "usage"

/* Only kernels with this share of a run's GPU time are listed, or tuned by an automatic rule. */
#define USAGE_LEAST_SHARE 0.005

/* Times are estimates from samples. */
struct kernel_usage {
    const char *symbol;
    const char *rule;
    bool is_automatic; /* That rule. */
    /* Of the latest run in which it was listed: */
    int64_t launches;
    int64_t overlap_launches; /* Those that `overlap` has served, or might have shortened. */
    double run_ms;            /* What its launches took. */
    double saved_ms;          /* What they would have taken more without its winners. */
    double share;       /* Of that run's GPU time, as it would have been without any winner. */
    const char *reason; /* Why it gained nothing, or null. */
    /* Of all runs: */
    double undecided_ms; /* Its time under keys without a decision, less what tunings have used. */
    double total_ms;     /* As it would have been without any winner. */
    bool has_winner;
    int64_t failures; /* Its latest tunings in a row that have left no decision. */
    int64_t last_run; /* The program's `runs` when it was last listed. */
};

struct usage_times {
    double gpu_ms;    /* What all kernels took. */
    double saved_ms;  /* What they would have taken more without the winners. */
    double spent_ms;  /* What snapshots, trials, loading and any waiting have cost the program. */
    double tuning_ms; /* How long the tuner was at work beside it. */
};

/* What all kernels would have taken without the winners. */
static inline double usage_original_ms(const struct usage_times *times)
{
    return times->gpu_ms + times->saved_ms;
}

struct program_usage {
    const char *program; /* Its file's name, without the folder. Null where nothing was read. */
    int64_t runs;        /* Each process counts as one. */
    int64_t time_s;      /* Of the latest. */
    struct usage_times latest;
    struct usage_times total;
    struct kernel_usage *kernels; /* Those of the latest run come first, the hottest ahead. */
    size_t kernel_count;
    json_object *record; /* It holds the texts of one that was read. */
};

json_object *usage_write(const struct program_usage *usage);

/* Both need clearing afterwards, and give a usage of zeros for what is missing or damaged. The
 * first takes the record over. */
void usage_read(struct program_usage *usage, json_object *record);
void usage_load(struct program_usage *usage, const char *path);
void usage_clear(struct program_usage *usage);

/* Null without a cache. The caller frees it. */
char *usage_path(const char *program);

const struct kernel_usage *usage_find(const struct program_usage *usage, const char *symbol);

/* Adds one run, whose sums over "all runs" are its own, to the program's file. A failure is silent,
 * and of two processes that end at the same moment one may be lost. */
void usage_add_run(const struct program_usage *run);

#endif
