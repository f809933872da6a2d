/* The candidates of one tuning: each is built, verified and timed once, however often a search
 * comes by. */
#ifndef KTUNE_TUNER_SUPERVISOR_CONTEST_H
#define KTUNE_TUNER_SUPERVISOR_CONTEST_H

#include "preload/tuner/compile/build.h"
#include "preload/tuner/supervisor/samples.h"
#include "preload/tuner/supervisor/sandbox.h"

#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct entrant {
    struct candidate candidate; /* The table's key. The original has no variant. */
    int64_t number;
    struct build build;
    enum status status;
    struct error detail;
    json_object *facts; /* What the worker has told of its function. */
    double rough_us;    /* Decides how many samples the next order takes. */
    struct samples samples;
    UT_hash_handle hh;
};

struct contest {
    const struct job *job;
    struct builder *builder;
    struct sandbox *sandbox;
    struct entrant original;
    struct entrant *entrants; /* A table, in the order of entry. */
    struct entrant *waiting;  /* The first that has not been judged. */
    size_t waiting_count;
    size_t unfit_count;
    size_t judged_count;
    double search_deadline;
    double trial_deadline; /* For whatever the worker is doing. */
    bool was_cut_short;
    bool had_accident; /* The outcome may be another next time. */
    /* STATUS_OK, or what has ended the whole tuning. */
    enum status status;
    struct error reason;
};

/* The builder and the sandbox serve it until it is cleared. */
void contest_open(struct contest *contest, const struct job *job, struct builder *builder,
                  struct sandbox *sandbox);
void contest_clear(struct contest *contest);

/* False once the search must stop. */
bool contest_goes_on(struct contest *contest);

/* Whether the candidate's `when` and geometry admit this launch. */
bool contest_admits(const struct contest *contest, const struct candidate *candidate);

/* Starts on a candidate, and may judge earlier ones meanwhile. Null for one that is not admitted.
 */
struct entrant *contest_enter(struct contest *contest, const struct candidate *candidate);

/* Judges all that have been entered. */
void contest_settle(struct contest *contest);

/* Gives an order for an entrant that is still in the contest. False if it is out after that. Times
 * are added to its samples. */
bool contest_order(struct contest *contest, struct entrant *entrant, enum order order);

/* Infinite for an entrant that is null or out. */
double entrant_us(const struct entrant *entrant);

#endif
