/* A profile: the journal's launches, from all processes, summed by kernel and shape. */
#ifndef KTUNE_CLI_PROFILE_TOTALS_H
#define KTUNE_CLI_PROFILE_TOTALS_H

#include "policy/base/error.h"
#include "policy/base/hash_table.h"
#include "policy/scope.h"
#include "preload/common/journal_format.h"
#include "preload/common/record.h"

struct tally {
    uint64_t timed;
    uint64_t untimed;  /* Their process or context ended first. */
    uint64_t captured; /* Nodes whose replays are not timed. */
    double us;
    uint64_t sized; /* The timed ones whose bytes are known, with their time and their bytes. */
    double sized_us;
    double bytes;
};

/* A kernel's launches with one shape and one rule. */
struct shape_totals {
    char *key;
    struct kernel_totals *kernel;
    json_object *facts; /* As the library describes a group. */
    struct shape shape;
    struct tally tally;
    uint64_t prompt_count; /* The launches that did not keep the GPU waiting for the host. */
    double prompt_us;
    UT_hash_handle hh;
};

struct kernel_totals {
    char *key;
    const char *name;
    json_object *facts; /* A shape's. */
    struct shape_totals *groups;
    struct tally tally;
    UT_hash_handle hh;
};

/* Starts as {0}. Kernels and shapes are in order of time, the greatest first. */
struct profile_totals {
    struct kernel_totals *kernels;
    struct tally tally;
    size_t processes;
    size_t uncalibrated;    /* Those in which the timing's own cost could not be taken off. */
    uint64_t most_bytes;    /* Of one launch. */
    json_object *gpu_facts; /* Those of some group, or null without groups. */
    bool has_other_gpus;    /* Of another kind than that group's. */
};

/* One timed launch, on the clock that all processes share. */
struct profiled_launch {
    const struct shape_totals *group;
    const struct journal_sample *sample;
    int64_t process;
    double start_us;
    double us;
};

typedef void launch_listener(void *argument, const struct profiled_launch *launch);

/* The listener may be null. */
int totals_read(struct profile_totals *totals, const char *folder, launch_listener *listener,
                void *argument, struct error *error);
void totals_clear(struct profile_totals *totals);

static inline uint64_t tally_launches(const struct tally *tally)
{
    return tally->timed + tally->untimed + tally->captured;
}

static inline double tally_mean_us(const struct tally *tally)
{
    return tally->timed ? tally->us / (double)tally->timed : 0;
}

static inline double tally_bytes_per_us(const struct tally *tally)
{
    return tally->sized_us > 0 ? tally->bytes / tally->sized_us : 0;
}

static inline double tally_share(const struct tally *part, const struct tally *whole)
{
    return whole->us > 0 ? part->us / whole->us : 0;
}

#endif
