/* A request to the tuner that a thread of its own waits for. A process has one at a time. Once the
 * snapshot's copies have ended, only the tuner holds their memory, and that thread calls no CUDA.
 */
#ifndef KTUNE_LIBRARY_TUNING_BACKGROUND_JOB_H
#define KTUNE_LIBRARY_TUNING_BACKGROUND_JOB_H

#include "preload/cache/store.h"
#include "preload/library/tuning/undecided_launch.h"

struct background_job;

/* Runs on the job's thread for each of the tuner's decisions, which it clears. A job that is
 * stopped has no last one. */
typedef void background_conclusion(struct background_job *job, struct decision *decision);

/* The objects that it points to stay until it has ended. */
struct background_job {
    background_conclusion *conclude;
    struct loaded_kernel *loaded;
    struct key_state *key_state;
    struct cache_key key; /* It owns the text. */
    bool cacheable;
    /* Its owner may set the rest. */
    struct winner *audited;
    struct decision tries; /* As from attempt_count_try. */
    bool wants_interim;
    const struct winner *interim; /* The one that is in use already. */
    bool may_finish_alone;        /* If the application ends first. */
    bool is_decided;              /* For good, so that the key's lock can go. */
};

/* Null while there is another. The caller ends with background_job_start or _cancel. */
struct background_job *background_job_new(const struct undecided_launch *undecided, const char *key,
                                          background_conclusion *conclude);

/* False while another process has a job on this GPU, or is tuning this key. An audit
 * minds only the first. */
bool background_job_lock(struct background_job *job);

/* As live_capture_new, which gives 1 here where there is a snapshot. A job without one examines the
 * kernel. */
int background_job_capture(struct background_job *job, struct undecided_launch *undecided,
                           struct error *error);
void background_job_start(struct background_job *job);
void background_job_cancel(struct background_job *job);

/* For a tuning that a thread waits for: gives the job a moment, and then stops it. */
void background_job_finish_soon(void);

/* For an allocation of that size which has failed. Stops the job and frees its GPU memory, or gives
 * false if there is none. No other starts until a moment after the second call. */
bool background_job_give_way(size_t size);
void background_job_resume_soon(void);

/* Before a call that may end the context. */
void background_job_leave_context(CUcontext context);

/* At exit. The job's thread does nothing more, and the tuner stops or finishes alone. */
void background_job_end_process(void);

#endif
