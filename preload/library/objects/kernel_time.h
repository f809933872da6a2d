/* The GPU time that kernels use, as samples show it, and what that time justifies. Kernels of one
 * symbol share a record, which outlasts them. No caller holds the object lock. */
#ifndef KTUNE_LIBRARY_OBJECTS_KERNEL_TIME_H
#define KTUNE_LIBRARY_OBJECTS_KERNEL_TIME_H

#include "policy/base/hash_table.h"
#include "policy/policy.h"
#include "preload/cache/usage.h"

#include <pthread.h>
#include <stdatomic.h>

#define KERNEL_TIME_COARSE_BITS 9

/* About what a timed launch of an empty kernel takes. Only `overlap` saves any of it. */
#define KERNEL_TIME_LAUNCH_US 5

/* What one timed launch stands for. */
struct time_sample {
    int64_t launches;
    double us;         /* Of each. 0 where the launch could not be timed. */
    double speedup;    /* Of the winner that ran, or 1. */
    double overlap_us; /* What that winner saves besides, if the launch is queued. */
    bool is_queued;    /* Work was waiting ahead of it. Only known where `overlap` cares. */
    bool is_undecided; /* A tuning of its key might gain something. */
};

struct kernel_time {
    atomic_uint countdown; /* At 1, the next launch is sampled. At 0, a launch has that turn. */
    /* Several threads launch it often. They would fight over the countdown's cache line, so now and
     * then one of them counts for all. */
    atomic_bool counts_coarsely;
    atomic_bool is_hot;   /* In this run and earlier ones together. It stays so. */
    bool may_overlap;     /* By its first rule. */
    atomic_bool is_short; /* Enough for `overlap`, by the latest sample. */
    atomic_uint turns;    /* How many have been taken. */
    /* Under the object lock: */
    unsigned interval; /* What the countdown began at. */
    unsigned spacing;  /* The mean of the next interval. */
    pthread_t thread;  /* That of the latest sample. */
    bool has_threads;
    int64_t untimed; /* Launches before this countdown, which no sample stands for yet. */
    struct time_sample latest;
    double asked_ms; /* When it last wanted the tuner. */
    struct kernel_usage run;
    struct kernel_usage earlier;
    UT_hash_handle hh;
};

extern _Thread_local __attribute__((tls_model("initial-exec"))) uint32_t kernel_time_random;

/* Counts a launch, unless it is to be sampled. Threads may lose each other's counts, which is
 * cheaper than a locked instruction. */
static inline bool kernel_time_count(struct kernel_time *time)
{
    unsigned left = atomic_load_explicit(&time->countdown, memory_order_relaxed);
    unsigned step = 1;
    if (left <= 1)
        return left == 0;
    if (__builtin_expect(atomic_load_explicit(&time->counts_coarsely, memory_order_relaxed), 0)) {
        kernel_time_random = kernel_time_random * 1664525 + 1013904223;
        if (kernel_time_random >> (32 - KERNEL_TIME_COARSE_BITS))
            return true;
        step = 1U << KERNEL_TIME_COARSE_BITS;
    }
    atomic_store_explicit(&time->countdown, left > step ? left - step : 1, memory_order_relaxed);
    return true;
}

/* Of the threads whose launches were not counted, this picks one. */
static inline bool kernel_time_claim_turn(struct kernel_time *time)
{
    unsigned due = 1;
    return atomic_compare_exchange_strong(&time->countdown, &due, 0);
}

/* Null when out of memory, and for a program that generates kernels without end. */
struct kernel_time *kernel_time_get(const char *symbol, const struct rule *rule);

/* A launch whose turn it is ends with one of these. The first gives how many launches it stands
 * for, and starts the next countdown. The second passes the turn on to the next launch. */
int64_t kernel_time_take_turn(struct kernel_time *time);
void kernel_time_pass_turn(struct kernel_time *time);

/* The first sample comes after so many launches. */
void kernel_time_skip(struct kernel_time *time, unsigned launches);

/* The next sample comes within so many launches, and the intervals grow anew from there. */
void kernel_time_sample_within(struct kernel_time *time, unsigned launches);
void kernel_time_add(struct kernel_time *time, struct time_sample sample);

/* The part of a sample's time that counts towards a tuning. */
double kernel_time_undecided_us(struct time_sample sample);

/* What it takes in a run, without winners: in this one so far, or in the last. */
double kernel_time_run_ms(struct kernel_time *time);

/* The share of its launches for which `overlap` counts, likewise. */
double kernel_time_overlap_share(struct kernel_time *time);

/* Its share of the time since the first launch. */
double kernel_time_share_of_clock(struct kernel_time *time);

/* Whether its undecided keys have used enough to be worth a tuning, and had before this run. */
bool kernel_time_justifies_tuning(struct kernel_time *time);
bool kernel_time_justified_tuning_before(struct kernel_time *time);

/* False while a kernel that has waited much longer wants the tuner too. */
bool kernel_time_ask_for_tuner(struct kernel_time *time);

/* A tuning has used up all of that time, or one that decided nothing what it needed. */
void kernel_time_charge(struct kernel_time *time, bool is_decided);

/* Whether a tuning has ended without a decision to store. Each such makes the next one rarer. */
void kernel_time_count_failure(struct kernel_time *time, bool has_failed);

/* For the report. A null reason says that a winner is in use. The time may be null. */
void kernel_time_note(struct kernel_time *time, const struct rule *rule, const char *reason);

/* What the background may still take of the GPU, when that begins to grow, and what it has taken.
 */
double kernel_time_credit_ms(void);
double kernel_time_credit_delay_ms(void);
void kernel_time_spend(double gpu_ms, double tuning_ms);

/* This run, with the launches since the last samples. The caller frees the kernels and their
 * reasons. False without any sample. */
bool kernel_time_sum_up(struct program_usage *usage);

#endif
