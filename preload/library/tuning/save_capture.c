#include "preload/library/tuning/save_capture.h"

#include "policy/base/clock.h"
#include "preload/cache/decision_log.h"
#include "preload/cache/listing.h"
#include "preload/cache/store.h"
#include "preload/capture/capture_file.h"
#include "preload/capture/request.h"
#include "preload/common/log.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/state.h"
#include "preload/library/events/events.h"
#include "preload/library/tuning/take_capture.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The bytes of the first capture that found no room in the cache. No other is tried after it. */
static _Atomic uint64_t refused_size;

struct download {
    CUdeviceptr snapshot;
    CUstream stream;
};

static int download_piece(void *argument, uint64_t offset, void *bytes, size_t size,
                          struct error *error)
{
    const struct download *download = argument;
    CUresult result =
        driver.copy_to_host(bytes, download->snapshot + offset, size, download->stream);
    if (result == CUDA_SUCCESS)
        result = driver.stream_synchronize(download->stream);
    return driver_check(result, "read the snapshot", error);
}

static json_object *describe(const struct cache_key *key, const struct capture *capture,
                             unsigned launch)
{
    struct cache_entry entry = cache_entry_of(key);
    entry.launch = launch;
    json_object *record = cache_entry_write(&entry, true);
    record_put_text(record, "policies", options_get()->policy);
    record_put_text(record, "base", options_get()->places.base);

    record_put(record, "capture", capture_to_record(capture));
    return record;
}

/* On a stream of its own, since other threads may have queued anything on the application's. */
static int save(const struct live_capture *live, const struct cache_key *key, unsigned launch,
                const char *path, struct error *error)
{
    double started = clock_now_ms();
    uint64_t size = live->capture.snapshot_bytes;
    struct download download = {.snapshot = live->snapshot->whole.address};
    if (driver_check(driver.stream_create(&download.stream, CU_STREAM_NON_BLOCKING),
                     "create a stream", error) < 0)
        return -1;
    json_object *record = describe(key, &live->capture, launch);
    int result = capture_file_write(path, record, live->image, size,
                                    (struct memory_transfer){download_piece, &download}, error);
    json_object_put(record);
    driver.stream_destroy(download.stream);
    state_spend(clock_now_ms() - started);
    if (result < 0)
        return error_set(error,
                         "cannot write the capture: %s; it takes %llu MiB as %s, so make room "
                         "there or choose another KTUNE_CACHE_DIR",
                         error_text(error), REQUEST_MIB(size + live->image->size), path);
    return 0;
}

/* Whether the cache keeps its bound with a file of that size in place of the one at the path. */
static bool has_room(const char *path, uint64_t size)
{
    struct stat replaced;
    uint64_t freed = lstat(path, &replaced) == 0 ? (uint64_t)replaced.st_size : 0;
    return cache_size(cache_root()) + size <= options_get()->max_cache + freed;
}

/* One warning serves for all rules. */
static void decline_for_room(const struct undecided_launch *undecided, const struct cache_key *key)
{
    char *reason = text_format(
        "a capture of %llu MiB would take the cache past KTUNE_MAX_CACHE (%llu MiB), so nothing "
        "more is captured; raise that, make room with `ktune clear --older-than AGE`, or declare "
        "the buffers' sizes so that whole allocations need not be saved",
        REQUEST_MIB(refused_size), REQUEST_MIB(options_get()->max_cache));
    if (!reason)
        return;
    events_declined(undecided->loaded->kernel, key->rule, key->key, reason,
                    log_warn_once(NULL, "cache bound"));
    cache_note_decline(key, reason);
    free(reason);
}

/* Other processes may have taken the room meanwhile. A second look spares waiting for them. */
static int save_within_bound(const struct undecided_launch *undecided,
                             const struct live_capture *live, const struct cache_key *key,
                             const char *path, struct error *error)
{
    uint64_t size = live->capture.snapshot_bytes + live->image->size;
    if (has_room(path, size)) {
        if (save(live, key, undecided->key_state->wanted_launch, path, error) < 0)
            return -1;
        if (cache_size(cache_root()) <= options_get()->max_cache) {
            decision_log_captured(
                (struct decision_subject){key->rule, undecided->loaded->kernel->name, key->key},
                path);
            return 0;
        }
        unlink(path);
    }
    refused_size = size;
    decline_for_room(undecided, key);
    return 0;
}

static enum save_result capture(struct undecided_launch *undecided, const struct cache_key *key,
                                char *path, struct error *error)
{
    struct live_capture *live = NULL;
    int result = !cache_make_parent(path)
                     ? error_set(error,
                                 "cannot write the capture: %s; choose another "
                                 "KTUNE_CACHE_DIR",
                                 strerror(errno))
                     : live_capture_new(undecided, CAPTURE_FOR_FILE, &live, error);
    if (live) {
        result = save_within_bound(undecided, live, key, path, error);
        live_capture_free(live);
        return result < 0 ? SAVE_FAILED : SAVE_DONE;
    }
    /* An invalid launch gets the driver's error, and no decline beside it. */
    return result < 0 && (undecided->launched || undecided_launch_run(undecided)) ? SAVE_FAILED
                                                                                  : SAVE_LATER;
}

static bool is_there(const char *path, unsigned launch)
{
    struct capture_file file;
    struct error error = {0};
    bool found = capture_file_open(&file, path, &error) == 0 && file.entry.launch >= launch;
    capture_file_close(&file);
    error_clear(&error);
    return found;
}

/* Nobody waits for a process that holds the lock, since it will have no winner to adopt. */
static enum save_result capture_once(struct undecided_launch *undecided,
                                     const struct cache_key *key, char *path, struct error *error)
{
    struct cache_lock lock;
    close_on_fork_lock_open(&lock, key);
    bool has_lock = cache_lock_try(&lock);
    enum save_result saved = SAVE_DONE;
    if (has_lock && !is_there(path, undecided->key_state->wanted_launch))
        saved = capture(undecided, key, path, error);
    close_on_fork_lock_close(&lock, has_lock && saved == SAVE_DONE);
    return saved;
}

enum save_result save_capture(struct undecided_launch *undecided, const struct cache_key *key,
                              struct error *error)
{
    char *path = cache_path(key, CACHE_FILE_CAPTURE);
    if (!path) {
        error_format(error, "captures need a cache; set KTUNE_CACHE_DIR");
        return SAVE_FAILED;
    }
    struct key_state *key_state = undecided->key_state;
    bool is_first = !key_state->wanted_launch;
    if (is_first)
        key_state->wanted_launch = cache_wanted_launch(key);
    enum save_result saved = SAVE_LATER;
    if (is_there(path, key_state->wanted_launch)) {
        saved = SAVE_DONE;
    } else if (refused_size) {
        decline_for_room(undecided, key);
        saved = SAVE_DONE;
    } else if (is_first && key_state->wanted_launch > 1) {
        key_state->launches_to_skip = key_state->wanted_launch - 2;
    } else {
        saved = capture_once(undecided, key, path, error);
    }
    free(path);
    return saved;
}
