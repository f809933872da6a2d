/* The candidates of one tuning: each is built, verified and timed once, however often a search
 * comes by.
 *
 * They are judged in the order of entry, so that the compilers' speed has no bearing on the
 * decision. But a candidate whose compilation is overdue lets the others pass, and its variant's
 * search is postponed until all other variants have had theirs. */
#ifndef KTUNE_TUNER_SUPERVISOR_CANDIDATE_SET_H
#define KTUNE_TUNER_SUPERVISOR_CANDIDATE_SET_H

#include "policy/base/hash_table.h"
#include "preload/tuner/compile/build.h"
#include "preload/tuner/compile/recompiler.h"
#include "preload/tuner/protocol.h"
#include "preload/tuner/supervisor/samples.h"
#include "preload/tuner/supervisor/worker_client.h"

struct candidate_state {
    struct candidate candidate; /* The table's key. The original has no variant. */
    int64_t number;
    struct recompiled_source *recompiled; /* Null for other candidates. */
    struct build build;
    double due;      /* When its compiler holds up the others no longer. */
    bool is_waiting; /* It has not been judged. */
    bool is_overdue;
    bool may_race; /* That is why it was skipped. */
    enum status status;
    struct error detail;
    char *function; /* These three are what the worker has told of it. */
    int registers;
    int spill_bytes;
    double rough_us; /* Decides how many samples the next order takes. */
    double repeated_us;
    struct samples samples;
    struct samples chained;
    double overlap_us; /* What it saves only in a chain, and so not in its `samples`. */
    UT_hash_handle hh;
};

struct candidate_set {
    const struct job *job;
    struct builder *builder;
    struct worker_client *client;
    struct recompiler recompiler; /* Once a search has opened it. */
    struct candidate_state original;
    struct candidate_state *states;  /* A table, in the order of entry. */
    struct candidate_state *waiting; /* The first that has not been judged. */
    size_t waiting_count;            /* Those that are not overdue. */
    const struct variant *searched;  /* Null once all searches have ended. */
    bool is_postponed;               /* That variant's search. */
    bool is_patient;                 /* Nothing more becomes overdue. */
    /* Null unless an interim winner is still wanted. */
    void (*tell_interim)(struct candidate_set *set, const struct candidate_state *winner);
    const struct candidate_state *interim; /* The one that the application has, or null. */
    size_t unfit_count;
    size_t tried_count;
    double compilers_ms; /* What they had taken before this job. */
    unsigned extensions; /* Of the search's deadline. */
    double search_deadline;
    double trial_deadline; /* For whatever the worker is doing. */
    bool was_cut_short;
    bool had_accident; /* The decision may be another next time. */
    /* STATUS_OK, or what has ended the whole tuning. */
    enum status status;
    struct error reason;
};

/* The builder and the sandbox serve it until it is cleared. */
void candidate_set_open(struct candidate_set *set, const struct job *job, struct builder *builder,
                        struct worker_client *client);
void candidate_set_clear(struct candidate_set *set);

/* Each search begins with this. */
void candidate_set_begin_search(struct candidate_set *set, const struct variant *variant);

/* Whether one of the variant's candidates has been overdue. */
bool candidate_set_was_slow(const struct candidate_set *set, const struct variant *variant);

/* False once the search must stop, for good or for now. */
bool candidate_set_goes_on(struct candidate_set *set);

/* Whether the candidate's `when` and shape admit this launch. */
bool candidate_set_admits(const struct candidate_set *set, const struct candidate *candidate);

/* Starts on a candidate, and may judge earlier ones meanwhile. Null for one that is not admitted.
 */
struct candidate_state *candidate_set_add(struct candidate_set *set,
                                          const struct candidate *candidate);

/* The same for a plan of the open recompiler's. Plans that come to one kernel are one candidate. */
struct candidate_state *candidate_set_add_plan(struct candidate_set *set,
                                               const struct variant *variant,
                                               const struct ptx_plan *plan);

/* Lists a variant that has no candidate for this launch, with the reason. */
void candidate_set_exclude(struct candidate_set *set, const struct variant *variant,
                           const char *reason);

/* The caller releases its params. */
struct candidate_label candidate_state_label(const struct candidate_state *state);

/* Judges all that have been entered. It waits for an overdue one only once the set is patient, and
 * then only while no other variant is being searched. */
void candidate_set_try_all(struct candidate_set *set);

/* Gives an order for a candidate that is still in. False if it is out after that. Times
 * are added to its samples. */
bool candidate_set_order(struct candidate_set *set, struct candidate_state *state,
                         enum order order);

/* Whether its variant asks for `dependent_launch`, and its code is known to be fit for that. */
bool candidate_set_may_start_early(const struct candidate_set *set,
                                   const struct candidate_state *state);

/* Infinite for a candidate that is null, out or not yet timed. */
double candidate_us(const struct candidate_state *state);

/* The fastest but for those few. Null if no other has a time. */
static inline struct candidate_state *candidate_set_best(const struct candidate_set *set,
                                                         struct candidate_state *const *except,
                                                         size_t except_count)
{
    struct candidate_state *best = NULL;
    for (struct candidate_state *state = set->states; state; state = state->hh.next) {
        bool is_excepted = false;
        for (size_t i = 0; i < except_count; i++)
            is_excepted |= state == except[i];
        if (!is_excepted && candidate_us(state) < candidate_us(best))
            best = state;
    }
    return best;
}

/* Finding out whether the search goes on takes a system call, so long walks ask only now and then.
 */
#define CANDIDATE_STEPS_PER_LOOK 4096

#endif
