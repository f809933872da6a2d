#include "preload/library/events/journal_writer.h"

#include "preload/common/log.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A whole number of pages, up to pages of 64 KiB. */
#define CHUNK_SAMPLES 8192
#define CHUNK_BYTES ((off_t)(CHUNK_SAMPLES * sizeof(struct journal_sample)))

/* Files are opened for each use, since the application may close any descriptor. */
static struct {
    pthread_mutex_t lock;
    char *samples_path;
    char *groups_path;
    off_t bytes;
    struct journal_sample *next;
    size_t room;
    bool broken;
} files = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* False if the command will not hear of it. The file is gone after an earlier failure, and for a
 * process that outlives the command. */
static bool note_failure(int cause)
{
    char *before = text_path(options_get()->journal, JOURNAL_NO_ERRNO);
    char *after = text_format("%s/" JOURNAL_ERRNO "%d", options_get()->journal, cause);
    bool is_noted = before && after && (rename(before, after) == 0 || errno == ENOENT);
    free(before);
    free(after);
    return is_noted;
}

static void append(const char *path, int flags, json_object *record)
{
    record_put_integer(record, "pid", getpid());
    const char *text = record_print(record);
    char *line = text && path ? text_format("%s\n", text) : NULL;
    int descriptor = line ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC | flags, 0600) : -1;
    if (line && (descriptor < 0 || file_write(descriptor, line, strlen(line)) < 0))
        note_failure(errno);
    if (descriptor >= 0)
        close(descriptor);
    free(line);
    json_object_put(record);
}

static void append_event(json_object *record, const char *event, const char *rule,
                         const char *detail)
{
    record_put_text(record, "event", event);
    record_put_text(record, "rule", rule);
    record_put_text(record, "detail", detail);
    char *path = text_path(options_get()->journal, JOURNAL_EVENTS);
    append(path, 0, record);
    free(path);
}

void journal_event(const char *event, const char *rule, const char *detail)
{
    if (options_get()->journal)
        append_event(json_object_new_object(), event, rule, detail);
}

void journal_decision(const char *event, struct decision_subject subject,
                      const struct decision *decision, const char *reason)
{
    if (!options_get()->journal)
        return;
    json_object *record = json_object_new_object();
    record_put_text(record, "kernel", subject.kernel);
    record_put_text(record, "key", subject.key);
    if (decision)
        decision_write(record, decision, DECISION_WINNER | DECISION_TIMES);
    append_event(record, event, subject.rule->name, reason);
}

void journal_usage(const struct program_usage *usage)
{
    if (!options_get()->journal)
        return;
    json_object *record = json_object_new_object();
    record_put(record, USAGE_EVENT, usage_write(usage));
    append_event(record, USAGE_EVENT, NULL, NULL);
}

/* A process id would not do as the name: it stays the same across exec. */
static int open_samples(void)
{
    if (files.samples_path)
        return open(files.samples_path, O_RDWR | O_CLOEXEC);
    char *path = text_path(options_get()->journal, "XXXXXX" JOURNAL_SAMPLES);
    int descriptor = path ? mkostemps(path, strlen(JOURNAL_SAMPLES), O_CLOEXEC) : -1;
    files.samples_path = path;
    if (descriptor >= 0)
        files.groups_path =
            text_format("%.*s" JOURNAL_GROUPS, (int)(strlen(path) - strlen(JOURNAL_SAMPLES)), path);
    return descriptor;
}

/* The zeros are written out, since a store to a hole on a full disk raises SIGBUS. */
static void *map_chunk(int descriptor)
{
    void *zeros = calloc(1, CHUNK_BYTES);
    bool written = zeros && lseek(descriptor, files.bytes, SEEK_SET) >= 0 &&
                   file_write(descriptor, zeros, CHUNK_BYTES) == 0;
    free(zeros);
    return written ? mmap(NULL, CHUNK_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor,
                          files.bytes)
                   : MAP_FAILED;
}

static void grow(void)
{
    int descriptor = open_samples();
    void *chunk = descriptor < 0 ? MAP_FAILED : map_chunk(descriptor);
    files.broken = chunk == MAP_FAILED;
    if (files.broken) {
        int cause = errno;
        log_line(note_failure(cause) ? LOG_DEBUG : LOG_WARN,
                 "the profile ends here; cannot write in %s: %s", options_get()->journal,
                 strerror(cause));
    } else {
        files.bytes += CHUNK_BYTES;
        files.next = chunk;
        files.room = CHUNK_SAMPLES;
    }
    if (descriptor >= 0)
        close(descriptor);
}

struct journal_sample *journal_sample_new(void)
{
    pthread_mutex_lock(&files.lock);
    if (!files.room && !files.broken)
        grow();
    struct journal_sample *sample = NULL;
    if (files.room) {
        sample = files.next++;
        files.room--;
    }
    pthread_mutex_unlock(&files.lock);
    return sample;
}

void journal_add_group(json_object *record)
{
    pthread_mutex_lock(&files.lock);
    append(files.groups_path, O_CREAT, record);
    pthread_mutex_unlock(&files.lock);
}
