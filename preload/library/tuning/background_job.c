#include "preload/library/tuning/background_job.h"

#include "policy/base/clock.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/detached_process.h"
#include "preload/library/core/thread.h"
#include "preload/library/tuning/tuner_client.h"

#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#define POLL_US 1000

/* An audit takes less. */
#define SOON_MS 300

/* The snapshot's memory is free only once its stream has come to the copies. */
#define ROOM_MS 10000

/* After a job has been stopped, the next one waits for so long. */
#define PAUSE_MS 1000

/* How long an exit waits for the request to reach a tuner that is to finish alone. */
#define HAND_OVER_MS 200

/* About what a snapshot takes of the application's time. */
#define BYTES_PER_MS 1e9

/* Guards the job from its start on, and its conclusions. Never held during a wait. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct background_job current;
static struct progress {
    struct cache_lock key_lock;
    struct cache_lock gpu_lock;
    int64_t asked_ns; /* For the GPU's lock, when it was taken. */
    struct live_capture *live;
    struct request request;
    struct tuner tuner;
    struct text_list environment;
    struct error error;
    double began_ms;
    double told_ms; /* When the tuner last said what its trials had taken, which is the next. */
    double gpu_ms;
    bool is_started;
    bool is_sent; /* The tuner has the request, and has not given its last answer. */
} progress;

static atomic_bool is_taken;
static atomic_bool is_stopping;
static atomic_bool is_exiting;
static _Atomic double paused_until_ms;
static _Atomic uint64_t snapshot_bytes; /* Of the latest job. */

struct background_job *background_job_new(const struct undecided_launch *undecided, const char *key,
                                          background_conclusion *conclude)
{
    if (is_exiting || undecided->loaded->context->tuning || atomic_exchange(&is_taken, true))
        return NULL;
    is_stopping = false;
    char *text = clock_now_ms() < paused_until_ms ? NULL : strdup(key);
    if (!text) {
        is_taken = false;
        return NULL;
    }
    pthread_mutex_lock(&lock);
    current = (struct background_job){conclude, undecided->loaded,
                                      .key_state = undecided->key_state, .key.key = text};
    progress = (struct progress){
        .key_lock.descriptor = -1, .gpu_lock.descriptor = -1, .began_ms = clock_now_ms()};
    pthread_mutex_unlock(&lock);
    current.cacheable =
        loaded_kernel_cache_key(current.loaded, undecided->rule, text, &current.key);
    objects_pin();
    return &current;
}

bool background_job_lock(struct background_job *job)
{
    if (!job->cacheable)
        return true;
    close_on_fork_lock_gpu(&progress.gpu_lock, &job->loaded->context->uuid);
    progress.asked_ns = cache_lock_asked_ns(progress.gpu_lock.descriptor);
    bool has_gpu = cache_lock_try(&progress.gpu_lock);
    if (!has_gpu || job->audited)
        return has_gpu;
    close_on_fork_lock_open(&progress.key_lock, &job->key);
    return cache_lock_try(&progress.key_lock);
}

int background_job_capture(struct background_job *job, struct undecided_launch *undecided,
                           struct error *error)
{
    if (live_capture_new(undecided, CAPTURE_FOR_BACKGROUND, &progress.live, error) < 0)
        return -1;
    if (!progress.live)
        return 0;
    kernel_time_spend(clock_now_ms() - progress.began_ms +
                          (double)progress.live->capture.snapshot_bytes / BYTES_PER_MS,
                      0);
    snapshot_bytes = progress.live->snapshot->whole.size;
    tuner_client_describe(&progress.request, job->key.rule, progress.live);
    return 1;
}

/* Gives the snapshot up. Its memory lasts as long as its copies and its descriptors do. */
static void free_snapshot(void)
{
    snapshot_free(progress.live->snapshot);
    progress.live->snapshot = NULL;
}

static bool has_snapshot(void)
{
    return progress.is_started && progress.live && progress.live->snapshot;
}

/* Under the lock. With `is_last_chance`, a snapshot whose copies have not ended stops the job. */
static void export_snapshot(bool is_last_chance)
{
    struct context_guard guard;
    if (!has_snapshot())
        return;
    struct snapshot *snapshot = progress.live->snapshot;
    bool is_entered = context_enter(&guard, snapshot->context);
    if (is_entered && !is_stopping && snapshot_is_copied(snapshot)) {
        if (snapshot_wait(snapshot, 0, &progress.live->capture.observed_us, &progress.error) == 0)
            tuner_client_export(snapshot, &progress.request.message, &progress.error);
        free_snapshot();
    } else if (is_last_chance || is_stopping || !is_entered) {
        is_stopping = true;
        free_snapshot();
    }
    if (is_entered)
        context_leave(&guard);
}

/* At exit the thread leaves everything as it is, since the tuner may go on with it. */
static void lock_unless_exiting(void)
{
    pthread_mutex_lock(&lock);
    if (!is_exiting)
        return;
    pthread_mutex_unlock(&lock);
    for (;;)
        pause();
}

static bool is_abandoned(void)
{
    if (cache_lock_asked_ns(progress.gpu_lock.descriptor) != progress.asked_ns) {
        background_job_resume_soon();
        is_stopping = true;
    }
    return is_stopping;
}

static void await_snapshot(void)
{
    for (bool is_waiting = true; is_waiting;) {
        lock_unless_exiting();
        export_snapshot(is_abandoned());
        is_waiting = has_snapshot();
        pthread_mutex_unlock(&lock);
        if (is_waiting)
            usleep(POLL_US);
    }
}

static struct message write_examination(void)
{
    const struct kernel *kernel = current.loaded->kernel;
    const struct blob *image = image_bytes(&kernel->module->image);
    json_object *record = json_object_new_object();
    record_put_text(record, REQUEST_EXAMINE, kernel->symbol);
    record_put_integer(record, REQUEST_CC, current.loaded->context->limits.cc);
    record_put_time(record, "linger_ms", idle_tuners_linger_ms());
    return (struct message){.record = record, .blob = image ? *image : (struct blob){0}};
}

static struct message write_request(void)
{
    struct request *request = &progress.request;
    struct kernel_time *time = current.loaded->kernel->time;
    request->is_background = true;
    request->is_audit = current.audited;
    request->checks_pointers = !current.key_state->reported_in_vain;
    request->wants_interim = current.wants_interim;
    if (current.interim) {
        request->interim_variant = current.interim->prepared.variant->name;
        request->interim_plan = current.interim->interim_plan;
    }
    request->gpu_credit_ms = kernel_time_credit_ms();
    request->gpu_share = options_get()->gpu_share;
    request->gpu_share_delay_ms = kernel_time_credit_delay_ms();
    request->kernel_share = time ? kernel_time_share_of_clock(time) : 0;
    request->neighbours =
        current.cacheable && !current.audited ? cache_neighbours(&current.key) : NULL;
    struct message message = request_write(request);
    json_object_put(request->neighbours);
    return message;
}

/* The system reads the image, so one that is unmapped meanwhile is an error and no fault. But other
 * code may have taken its place. */
static bool has_same_image(void)
{
    const struct module *module = current.loaded->kernel->module;
    object_lock();
    bool is_loaded = module->handles;
    object_unlock();
    return is_loaded || module->image.home == IMAGE_COPIED || image_holder(&module->image);
}

static bool send_request(void)
{
    if (is_stopping || progress.error.message)
        return false;
    struct tuner tuner = {.channel.abandoned = is_abandoned,
                          .gpu = current.loaded->context->uuid,
                          .is_yielding = current.key.rule->background,
                          .environment = &progress.environment};
    struct message message = progress.live ? write_request() : write_examination();
    bool is_sent = tuner_client_send(&tuner, &message, CLOCK_NEVER, &progress.error) == 0;
    json_object_put(message.record);
    if (is_sent && current.audited)
        channel_send(&tuner.channel, &current.audited->audit->code, CLOCK_NEVER);
    if (!has_same_image())
        is_stopping = true;
    lock_unless_exiting();
    progress.tuner = tuner;
    progress.is_sent = is_sent;
    progress.told_ms = clock_now_ms();
    tuner_client_close_pieces(&progress.request.message);
    pthread_mutex_unlock(&lock);
    return is_sent;
}

/* A tuner that is stopped does not tell what its trials took, so this is the most that it can be.
 * It has had at most every other turn on the GPU. */
static void charge_untold_trials(void)
{
    if (progress.is_sent && progress.live)
        kernel_time_spend(
            fmax(fmin(kernel_time_credit_ms(), (clock_now_ms() - progress.told_ms) / 2), 0), 0);
}

/* False after the last decision. */
static bool conclude(struct decision *decision)
{
    bool is_interim = decision->is_interim;
    decision->tuning_ms = clock_now_ms() - progress.began_ms;
    kernel_time_spend(fmax(decision->gpu_ms - progress.gpu_ms, 0), 0);
    lock_unless_exiting();
    progress.gpu_ms = fmax(decision->gpu_ms, progress.gpu_ms);
    progress.told_ms = clock_now_ms();
    progress.is_sent &= is_interim;
    current.conclude(&current, decision);
    pthread_mutex_unlock(&lock);
    return is_interim;
}

static void await_decisions(void)
{
    struct decision decision;
    int result;
    while ((result = tuner_client_receive(&progress.tuner, CLOCK_NEVER, &decision,
                                          &progress.error)) == 0 &&
           conclude(&decision))
        continue;
    lock_unless_exiting();
    charge_untold_trials();
    progress.is_sent = false;
    pthread_mutex_unlock(&lock);
    progress.tuner.channel.abandoned = NULL;
    if (result == 0 && !is_stopping && idle_tuners_linger_ms() > 0)
        idle_tuners_add(&progress.tuner);
    else
        tuner_stop(&progress.tuner);
}

static void release(void)
{
    tuner_client_close_pieces(&progress.request.message);
    text_list_clear(&progress.request.packages);
    live_capture_free(progress.live);
    progress.live = NULL;
    progress.is_started = false;
    text_list_clear(&progress.environment);
    error_clear(&progress.error);
    close_on_fork_lock_close(&progress.key_lock, current.is_decided);
    close_on_fork_lock_close(&progress.gpu_lock, false);
    free((char *)current.key.key);
    objects_unpin();
}

static void *run(void *unused)
{
    await_snapshot();
    if (send_request())
        await_decisions();
    if (progress.error.message && !is_stopping) {
        struct decision decision;
        decision_decline(&decision, error_text(&progress.error));
        conclude(&decision);
    }
    lock_unless_exiting();
    kernel_time_spend(0, clock_now_ms() - progress.began_ms);
    if (!current.audited)
        current.key_state->is_in_background = false;
    release();
    idle_tuners_stop_count++;
    is_taken = false;
    pthread_mutex_unlock(&lock);
    return unused;
}

void background_job_cancel(struct background_job *job)
{
    (void)job;
    pthread_mutex_lock(&lock);
    release();
    is_taken = false;
    pthread_mutex_unlock(&lock);
}

void background_job_start(struct background_job *job)
{
    struct key_state *key_state = job->audited ? NULL : job->key_state;
    if (key_state)
        key_state->is_in_background = true;
    detached_process_copy_environment(&progress.environment);
    pthread_mutex_lock(&lock);
    progress.is_started = true;
    pthread_mutex_unlock(&lock);
    if (thread_start(run) == 0)
        return;
    if (key_state)
        key_state->is_in_background = false;
    background_job_resume_soon();
    background_job_cancel(job);
}

static void await_end(double deadline)
{
    for (double started = clock_now_ms(); is_taken && !is_exiting && clock_now_ms() < deadline;)
        clock_back_off(started);
}

static void stop(double deadline)
{
    paused_until_ms = CLOCK_NEVER;
    is_stopping = true;
    await_end(deadline);
}

void background_job_finish_soon(void)
{
    await_end(clock_now_ms() + SOON_MS);
    if (!is_taken)
        return;
    stop(clock_now_ms() + ROOM_MS);
    background_job_resume_soon();
}

/* A stream may be waiting for this very thread, so its snapshot is not waited for in vain. */
static bool could_fit(size_t size)
{
    size_t available;
    size_t total;
    return driver.memory_get_info(&available, &total) != CUDA_SUCCESS ||
           size <= available + snapshot_bytes;
}

bool background_job_give_way(size_t size)
{
    paused_until_ms = CLOCK_NEVER;
    if (!is_taken || is_exiting)
        return false;
    double deadline = clock_now_ms() + ROOM_MS;
    stop(deadline);
    if (could_fit(size))
        snapshot_reap_all(deadline);
    return true;
}

void background_job_resume_soon(void)
{
    paused_until_ms = clock_now_ms() + PAUSE_MS;
}

void background_job_leave_context(CUcontext context)
{
    pthread_mutex_lock(&lock);
    if (has_snapshot() && progress.live->snapshot->context == context)
        export_snapshot(true);
    pthread_mutex_unlock(&lock);
}

static bool hand_over(void)
{
    struct cache_entry entry = cache_entry_of(&current.key);
    entry.decision = current.tries;
    struct message message = {.record = cache_entry_write(&entry, true)};
    record_put_text(message.record, REQUEST_CACHE, cache_root());
    const int locks[] = {progress.gpu_lock.descriptor, progress.key_lock.descriptor};
    for (size_t i = 0; i < COUNT_OF(locks); i++)
        if (locks[i] >= 0)
            message.descriptors[message.descriptor_count++] = locks[i];
    bool is_sent = channel_send(&progress.tuner.channel, &message, clock_now_ms()) == CHANNEL_OK;
    json_object_put(message.record);
    return is_sent;
}

static bool has_unread_answer(void)
{
    struct pollfd watch = {.fd = progress.tuner.channel.socket, .events = POLLIN};
    return poll(&watch, 1, 0) > 0;
}

/* Under the lock, which it lets go of meanwhile. */
static void await_sending(void)
{
    double deadline = clock_now_ms() + HAND_OVER_MS;
    export_snapshot(true);
    while (progress.is_started && current.may_finish_alone && !current.is_decided &&
           (!progress.is_sent || has_unread_answer()) && !is_stopping &&
           clock_now_ms() < deadline) {
        pthread_mutex_unlock(&lock);
        usleep(POLL_US);
        pthread_mutex_lock(&lock);
    }
}

void background_job_end_process(void)
{
    pthread_mutex_lock(&lock);
    if (progress.is_started && current.may_finish_alone)
        await_sending();
    is_exiting = true;
    if (progress.is_started) {
        struct kernel_time *time = current.loaded->kernel->time;
        charge_untold_trials();
        bool goes_on = progress.is_sent && current.may_finish_alone && !is_stopping && hand_over();
        if (goes_on) {
            kernel_time_charge(time, true);
            /* Unless a later run finds its decision. */
            kernel_time_count_failure(time, true);
        } else if (progress.is_sent) {
            shutdown(progress.tuner.channel.socket, SHUT_WR);
        }
        if (!current.audited && !current.is_decided)
            kernel_time_note(time, current.key.rule,
                             goes_on ? "its tuning goes on for a moment after the program"
                                     : "the program ended during its tuning");
        kernel_time_spend(0, clock_now_ms() - progress.began_ms);
    }
    pthread_mutex_unlock(&lock);
}

/* The child has neither the thread nor the descriptors. */
static void forget_in_child(void)
{
    pthread_mutex_init(&lock, NULL);
    progress.is_started = false;
    is_taken = false;
}

/* Not on first use, since a fork that is under way skips new handlers. */
__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}
