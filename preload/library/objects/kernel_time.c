#include "preload/library/objects/kernel_time.h"

#include "policy/base/clock.h"
#include "policy/base/hash.h"
#include "policy/recompiled.h"
#include "preload/common/options.h"
#include "preload/library/core/object_lock.h"
#include "preload/library/core/state.h"

#include <stdlib.h>

#define MAX_KERNELS 16384

/* A sample costs some microseconds. The intervals grow until there is one in so much of a kernel's
 * time, or in so many of its launches. */
#define SPACING_US 20000
#define MOST_SPACING 8192
#define SPACING_GROWTH 4

/* Trials repeat the launch, so a kernel that takes longer must have used that much more. */
#define SHORT_KERNEL_MS 20

/* Loading a winner costs each run a millisecond or two. So a kernel must use this share of
 * KTUNE_HOT_S in a single run. */
#define LEAST_RUN_SHARE 0.05

/* After a tuning that has left no decision, the next needs so many times as much. */
#define FAILURE_GROWTH 8
#define MOST_FAILURES 6

/* For so long after it has asked for the tuner, a kernel holds back those with under half its time.
 */
#define ASKING_MS 500

/* What the background may take until its share of the program's time comes to more. */
#define FIRST_CREDIT_MS 55

_Thread_local uint32_t kernel_time_random;

/* Under the object lock. */
static struct kernel_time *times;
static struct usage_times totals;

/* Set once. */
static struct program_usage earlier_runs;
static const char *program = "?";
static double began_ms;

static void read_earlier_runs(void)
{
    began_ms = clock_now_ms();
    static char *path;
    if (!process_state.is_automatic || !(path = realpath("/proc/self/exe", NULL)))
        return;
    program = strrchr(path, '/') + 1;
    char *file = usage_path(program);
    usage_load(&earlier_runs, file);
    free(file);
}

static void begin(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_earlier_runs);
}

static double hot_ms(void)
{
    return options_get()->hot_s * 1e3;
}

static void note_heat(struct kernel_time *time)
{
    if (time->earlier.has_winner || time->earlier.total_ms + time->run.total_ms >= hot_ms())
        time->is_hot = true;
}

static struct kernel_time *add(const char *symbol, const struct rule *rule)
{
    struct kernel_time *time = HASH_COUNT(times) < MAX_KERNELS ? calloc(1, sizeof *time) : NULL;
    char *copy = time ? strdup(symbol) : NULL;
    if (copy)
        HASH_ADD_KEYPTR(hh, times, copy, strlen(copy), time);
    if (!copy || !time->hh.tbl) {
        free(copy);
        free(time);
        return NULL;
    }
    time->countdown = time->interval = time->spacing = 1;
    time->run = (struct kernel_usage){copy, rule->name, .is_automatic = rule->is_automatic};
    const struct kernel_usage *known = usage_find(&earlier_runs, symbol);
    if (known)
        time->earlier = *known;
    for (size_t i = 0; i < rule->variant_count; i++)
        time->may_overlap |= (rule->variants[i].recompile & 1U << TRANSFORM_OVERLAP) != 0;
    time->run.failures = time->earlier.failures;
    time->latest.speedup = 1;
    if (known && known->launches > 0)
        time->latest.us = fmax(known->run_ms + known->saved_ms, 0) * 1e3 / (double)known->launches;
    note_heat(time);
    return time;
}

struct kernel_time *kernel_time_get(const char *symbol, const struct rule *rule)
{
    begin();
    struct kernel_time *time;
    object_lock();
    HASH_FIND_STR(times, symbol, time);
    if (!time)
        time = add(symbol, rule);
    object_unlock();
    return time;
}

static void restart_countdown(struct kernel_time *time, unsigned interval)
{
    time->counts_coarsely = time->has_threads && interval >= MOST_SPACING / 2;
    if (time->counts_coarsely)
        interval = (unsigned)round_down(interval, 1U << KERNEL_TIME_COARSE_BITS) + 1;
    unsigned left = atomic_exchange(&time->countdown, interval);
    left = left ? left : 1;
    time->untimed += time->interval > left ? time->interval - left : 0;
    time->interval = interval;
}

/* The intervals vary, to keep out of step with the program's loops. */
static unsigned next_interval(struct kernel_time *time)
{
    static uint64_t draws;
    double most = time->latest.us > 0 ? SPACING_US / time->latest.us : MOST_SPACING;
    unsigned spacing =
        (unsigned)fmax(fmin(time->spacing * SPACING_GROWTH, fmin(most, MOST_SPACING)), 1);
    time->spacing = spacing;
    draws++;
    return spacing / 2 + 1 + (unsigned)(hash_bytes(0, &draws, sizeof draws) % spacing);
}

int64_t kernel_time_take_turn(struct kernel_time *time)
{
    object_lock();
    time->has_threads |= time->latest.launches && !pthread_equal(time->thread, pthread_self());
    time->thread = pthread_self();
    time->turns++;
    restart_countdown(time, next_interval(time));
    int64_t launches = time->untimed + 1;
    time->untimed = 0;
    object_unlock();
    return launches;
}

void kernel_time_pass_turn(struct kernel_time *time)
{
    object_lock();
    time->untimed++;
    unsigned claimed = 0;
    atomic_compare_exchange_strong(&time->countdown, &claimed, 1);
    object_unlock();
}

void kernel_time_skip(struct kernel_time *time, unsigned launches)
{
    object_lock();
    restart_countdown(time, launches);
    object_unlock();
}

void kernel_time_sample_within(struct kernel_time *time, unsigned launches)
{
    if (!time)
        return;
    object_lock();
    if (time->countdown > launches)
        restart_countdown(time, launches);
    time->spacing = launches;
    object_unlock();
}

double kernel_time_undecided_us(struct time_sample sample)
{
    double us =
        fmax(sample.us - KERNEL_TIME_LAUNCH_US, 0) + (sample.is_queued ? OVERLAP_SAVING_US : 0);
    return sample.is_undecided ? (double)sample.launches * us : 0;
}

static void count(struct kernel_time *time, struct time_sample sample)
{
    double ms = (double)sample.launches * sample.us / 1e3;
    /* A sample's events keep its own launch from overlapping. */
    double overlap_ms =
        sample.is_queued ? fmin((double)sample.launches * sample.overlap_us / 1e3, ms) : 0;
    double saved_ms = ms * (sample.speedup - 1) + overlap_ms;
    time->run.launches += sample.launches;
    /* A winner's overlap may be why the queue is empty. */
    if (sample.is_queued || sample.overlap_us > 0)
        time->run.overlap_launches += sample.launches;
    time->run.run_ms += ms - overlap_ms;
    time->run.saved_ms += saved_ms;
    time->run.total_ms += ms * sample.speedup;
    time->run.undecided_ms += kernel_time_undecided_us(sample) / 1e3;
    totals.gpu_ms += ms - overlap_ms;
    totals.saved_ms += saved_ms;
    note_heat(time);
}

void kernel_time_add(struct kernel_time *time, struct time_sample sample)
{
    object_lock();
    if (sample.us > 0) {
        count(time, sample);
        time->latest = sample;
        time->is_short = sample.us <= OVERLAP_LONGEST_KERNEL_US;
    } else {
        time->untimed += sample.launches;
    }
    object_unlock();
}

static double run_ms(const struct kernel_time *time)
{
    return fmax(time->run.total_ms, time->earlier.run_ms + time->earlier.saved_ms);
}

double kernel_time_run_ms(struct kernel_time *time)
{
    object_lock();
    double ms = run_ms(time);
    object_unlock();
    return ms;
}

static double overlap_launches(const struct kernel_time *time)
{
    return fmax((double)time->run.overlap_launches, (double)time->earlier.overlap_launches);
}

static double launches_in_run(const struct kernel_time *time)
{
    return fmax((double)time->run.launches, (double)time->earlier.launches);
}

double kernel_time_overlap_share(struct kernel_time *time)
{
    object_lock();
    double share = overlap_launches(time) / fmax(launches_in_run(time), 1);
    object_unlock();
    return share;
}

double kernel_time_share_of_clock(struct kernel_time *time)
{
    object_lock();
    double share = time->run.total_ms / fmax(clock_now_ms() - began_ms, 1);
    object_unlock();
    return share;
}

static double needed_ms(const struct kernel_time *time)
{
    return hot_ms() *
           pow(FAILURE_GROWTH, fmin(fmax((double)time->run.failures, 0), MOST_FAILURES)) *
           fmax(time->latest.us * time->latest.speedup / 1e3 / SHORT_KERNEL_MS, 1);
}

static double undecided_ms(const struct kernel_time *time)
{
    return time->earlier.undecided_ms + time->run.undecided_ms;
}

static bool takes_enough_in_a_run(const struct kernel_time *time)
{
    return fmax(run_ms(time) - launches_in_run(time) * KERNEL_TIME_LAUNCH_US / 1e3, 0) +
               overlap_launches(time) * OVERLAP_SAVING_US / 1e3 >=
           hot_ms() * LEAST_RUN_SHARE;
}

static bool justifies_tuning(const struct kernel_time *time)
{
    return undecided_ms(time) >= needed_ms(time) && takes_enough_in_a_run(time) &&
           (time->run.total_ms >= usage_original_ms(&totals) * USAGE_LEAST_SHARE ||
            time->earlier.share >= USAGE_LEAST_SHARE);
}

bool kernel_time_justifies_tuning(struct kernel_time *time)
{
    object_lock();
    bool justifies = justifies_tuning(time);
    object_unlock();
    return justifies;
}

bool kernel_time_justified_tuning_before(struct kernel_time *time)
{
    object_lock();
    bool justified = time->earlier.symbol && time->earlier.undecided_ms >= needed_ms(time);
    object_unlock();
    return justified;
}

bool kernel_time_ask_for_tuner(struct kernel_time *time)
{
    object_lock();
    time->asked_ms = clock_now_ms();
    const struct kernel_time *other = times;
    while (other && (other == time || other->asked_ms < time->asked_ms - ASKING_MS ||
                     undecided_ms(other) <= 2 * undecided_ms(time)))
        other = other->hh.next;
    object_unlock();
    return !other;
}

void kernel_time_charge(struct kernel_time *time, bool is_decided)
{
    if (!time)
        return;
    object_lock();
    time->run.undecided_ms -=
        is_decided ? undecided_ms(time) : fmin(needed_ms(time), undecided_ms(time));
    time->latest.is_undecided &= !is_decided;
    time->asked_ms = 0;
    object_unlock();
}

void kernel_time_count_failure(struct kernel_time *time, bool has_failed)
{
    if (!time)
        return;
    object_lock();
    time->run.failures = has_failed ? (time->run.failures & INT32_MAX) + 1 : 0;
    object_unlock();
}

void kernel_time_note(struct kernel_time *time, const struct rule *rule, const char *reason)
{
    if (!time)
        return;
    char *copy = reason ? strdup(reason) : NULL;
    object_lock();
    free((char *)time->run.reason);
    time->run.reason = copy;
    time->run.rule = rule->name;
    time->run.is_automatic = rule->is_automatic;
    time->run.has_winner |= !reason;
    object_unlock();
}

static double earned_ms(void)
{
    return options_get()->gpu_share * (clock_now_ms() - began_ms);
}

double kernel_time_credit_ms(void)
{
    if (options_get()->gpu_share >= 1)
        return INT32_MAX;
    begin();
    object_lock();
    double credit = fmax(FIRST_CREDIT_MS, earned_ms()) + totals.saved_ms / 2 - totals.spent_ms;
    object_unlock();
    return credit;
}

double kernel_time_credit_delay_ms(void)
{
    begin();
    object_lock();
    double delay = fmax(FIRST_CREDIT_MS - earned_ms(), 0) / options_get()->gpu_share;
    object_unlock();
    return delay;
}

void kernel_time_spend(double gpu_ms, double tuning_ms)
{
    object_lock();
    totals.spent_ms += gpu_ms;
    totals.tuning_ms += tuning_ms;
    object_unlock();
}

static const char *explain(const struct kernel_time *time)
{
    if (time->run.saved_ms > 0)
        return NULL;
    if (time->run.reason)
        return time->run.reason;
    if (time->latest.overlap_us > 0)
        return "its winner overlaps queued launches, but the GPU was waiting for the host";
    if (time->run.has_winner)
        return "its winner ran in no launch that was timed";
    if (!time->run.is_automatic)
        return "its rule came to no decision";
    if (justifies_tuning(time))
        return "the program ended before its turn to be tuned";
    return takes_enough_in_a_run(time) ? "it has not used enough GPU time yet"
                                       : "it takes too little time in one run";
}

static int compare_times(const void *first, const void *second)
{
    double gap = ((const struct kernel_usage *)second)->total_ms -
                 ((const struct kernel_usage *)first)->total_ms;
    return (gap > 0) - (gap < 0);
}

static void list_kernels(struct program_usage *usage)
{
    for (struct kernel_time *time = times; time; time = time->hh.next) {
        restart_countdown(time, time->interval);
        time->latest.launches = time->untimed;
        time->untimed = 0;
        count(time, time->latest);
    }
    double original_ms = usage_original_ms(&totals);
    for (const struct kernel_time *time = times; time; time = time->hh.next) {
        struct kernel_usage kernel = time->run;
        kernel.share = original_ms > 0 ? kernel.total_ms / original_ms : 0;
        const char *reason = explain(time);
        if (kernel.share < USAGE_LEAST_SHARE && !kernel.has_winner && kernel.undecided_ms >= 0)
            continue;
        kernel.reason = reason ? strdup(reason) : NULL;
        usage->kernels[usage->kernel_count++] = kernel;
    }
}

bool kernel_time_sum_up(struct program_usage *usage)
{
    object_lock();
    *usage = (struct program_usage){program, .runs = 1, .time_s = time(NULL)};
    usage->kernels = times ? calloc(HASH_COUNT(times), sizeof *usage->kernels) : NULL;
    if (usage->kernels)
        list_kernels(usage);
    usage->latest = totals;
    object_unlock();
    usage->latest.spent_ms += state_waited_ms();
    usage->total = usage->latest;
    if (usage->kernels)
        qsort(usage->kernels, usage->kernel_count, sizeof *usage->kernels, compare_times);
    return usage->kernels;
}
