#include "preload/library/capturing.h"

#include "preload/common/announce.h"
#include "preload/common/capture_file.h"
#include "preload/common/clock.h"
#include "preload/common/request.h"
#include "preload/library/recording.h"
#include "preload/library/runtime.h"
#include "preload/library/unforked.h"

#include <errno.h>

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
    json_object *record = cache_describe(key);
    record_put_text(record, "policies", options_get()->policy);
    record_put_text(record, "base", options_get()->places.base);
    record_put_integer(record, "launch", launch);
    record_put(record, "capture", capture_to_record(capture));
    return record;
}

/* On a stream of its own, since other threads may have queued anything on the application's. */
static int save(const struct recording *recording, const struct cache_key *key, unsigned launch,
                const char *path, struct error *error)
{
    double started = clock_now_ms();
    uint64_t size = recording->capture.snapshot_bytes;
    struct download download = {.snapshot = recording->snapshot->whole.address};
    if (driver_check(driver.stream_create(&download.stream, CU_STREAM_NON_BLOCKING),
                     "create a stream", error) < 0)
        return -1;
    json_object *record = describe(key, &recording->capture, launch);
    int result = capture_file_write(path, record, recording->image, size,
                                    (struct capture_mover){download_piece, &download}, error);
    json_object_put(record);
    driver.stream_destroy(download.stream);
    runtime_spend(clock_now_ms() - started);
    if (result < 0)
        return error_set(error,
                         "cannot write the capture: %s; it takes %llu MiB as %s, so make room "
                         "there or choose another KTUNE_CACHE_DIR",
                         error_text(error), REQUEST_MIB(size + recording->image->size), path);
    announce_captured(key->rule, key->key, path);
    return 0;
}

static enum capturing_outcome capture(struct sighting *sighting, const struct cache_key *key,
                                      const char *path, struct error *error)
{
    struct recording *recording = NULL;
    int result = cache_prepare_captures() < 0
                     ? error_set(error,
                                 "cannot write the capture: %s; choose another "
                                 "KTUNE_CACHE_DIR",
                                 strerror(errno))
                     : recording_new(sighting, RECORDING_FOR_FILE, &recording, error);
    if (recording) {
        result = save(recording, key, sighting->entry->wanted_launch, path, error);
        recording_free(recording);
        return result < 0 ? CAPTURING_FAILED : CAPTURING_DONE;
    }
    /* An invalid launch gets the driver's error, and no decline beside it. */
    return result < 0 && (sighting->launched || sighting_launch(sighting)) ? CAPTURING_FAILED
                                                                           : CAPTURING_LATER;
}

static bool is_there(const char *path, unsigned launch)
{
    struct capture_file file;
    struct error error = {0};
    bool found = capture_file_open(&file, path, &error) == 0 &&
                 record_integer(file.record, "launch") >= launch;
    capture_file_close(&file);
    error_clear(&error);
    return found;
}

/* Nobody waits for a process that holds the lock, since it will have no winner to adopt. */
static enum capturing_outcome capture_once(struct sighting *sighting, const struct cache_key *key,
                                           const char *path, struct error *error)
{
    struct cache_lock lock;
    unforked_lock_open(&lock, key);
    bool has_lock = cache_lock_try(&lock);
    enum capturing_outcome outcome = CAPTURING_DONE;
    if (has_lock && !is_there(path, sighting->entry->wanted_launch))
        outcome = capture(sighting, key, path, error);
    unforked_lock_close(&lock, has_lock && outcome == CAPTURING_DONE);
    return outcome;
}

enum capturing_outcome capturing_run(struct sighting *sighting, const struct cache_key *key,
                                     struct error *error)
{
    char *path = cache_capture_path(key);
    if (!path) {
        error_format(error, "captures need a cache; set KTUNE_CACHE_DIR");
        return CAPTURING_FAILED;
    }
    struct entry *entry = sighting->entry;
    bool is_first = !entry->wanted_launch;
    if (is_first)
        entry->wanted_launch = cache_wanted_launch(key);
    enum capturing_outcome outcome = CAPTURING_LATER;
    if (is_there(path, entry->wanted_launch))
        outcome = CAPTURING_DONE;
    else if (is_first && entry->wanted_launch > 1)
        entry->launches_to_skip = entry->wanted_launch - 2;
    else
        outcome = capture_once(sighting, key, path, error);
    free(path);
    return outcome;
}
