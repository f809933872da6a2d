/* A profile: the journal's launches, from all processes, summed by kernel and geometry. */
#ifndef KTUNE_LAUNCHER_CENSUS_H
#define KTUNE_LAUNCHER_CENSUS_H

#include "policy/error.h"
#include "policy/scope.h"
#include "preload/common/journal_format.h"
#include "preload/common/record.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct tally {
    uint64_t timed;
    uint64_t untimed;  /* Their process or context ended first. */
    uint64_t captured; /* Into graphs. */
    double us;
};

/* A kernel's launches with one shape and one rule. */
struct geometry {
    char *key;
    struct census_kernel *kernel;
    json_object *facts; /* As the library describes a kind. */
    struct shape shape;
    struct tally tally;
    uint64_t prompt_count; /* The launches that did not keep the GPU waiting for the host. */
    double prompt_us;
    UT_hash_handle hh;
};

struct census_kernel {
    char *key;
    const char *name;
    json_object *facts; /* A geometry's. */
    struct geometry *geometries;
    struct tally tally;
    UT_hash_handle hh;
};

/* Starts as {0}. Kernels and geometries are in order of time, the greatest first. */
struct census {
    struct census_kernel *kernels;
    struct tally tally;
    size_t processes;
    size_t uncalibrated; /* Those in which the timing's own cost could not be taken off. */
};

/* One timed launch, on the clock that all processes share. */
struct slice {
    const struct geometry *geometry;
    const struct journal_sample *sample;
    int64_t process;
    double start_us;
    double us;
};

typedef void census_listener(void *argument, const struct slice *slice);

/* The listener may be null. */
int census_read(struct census *census, const char *folder, census_listener *listener,
                void *argument, struct error *error);
void census_clear(struct census *census);

static inline uint64_t tally_launches(const struct tally *tally)
{
    return tally->timed + tally->untimed + tally->captured;
}

static inline double tally_mean_us(const struct tally *tally)
{
    return tally->timed ? tally->us / (double)tally->timed : 0;
}

static inline double tally_share(const struct tally *part, const struct tally *whole)
{
    return whole->us > 0 ? part->us / whole->us : 0;
}

#endif
