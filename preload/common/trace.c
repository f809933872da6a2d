#include "preload/common/trace.h"

#include "policy/base/file.h"
#include "preload/common/log.h"
#include "preload/common/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Far from the numbers that an application gets next after closing all descriptors. */
#define LOWEST_DESCRIPTOR 700

/* Never changed or freed, since another thread may be reading it. */
struct sink {
    int descriptor;
    pid_t process;
    struct stat file;
    struct sink *replaced;
};

static _Atomic(struct sink *) current;
static atomic_bool broken;

void (*_Atomic trace_catch_up)(void);

bool trace_is_on(void)
{
    return options_get()->trace && !broken;
}

int64_t trace_time_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

json_object *trace_begin(const char *event)
{
    if (!trace_is_on())
        return NULL;
    json_object *record = json_object_new_object();
    record_put_text(record, "event", event);
    record_put_integer(record, "pid", getpid());
    record_put_integer(record, "time_us", trace_time_us());
    return record;
}

/* The application may have closed the descriptor, and opened a file of its own in its place. */
static bool is_usable(const struct sink *sink)
{
    struct stat file;
    return sink && sink->process == getpid() && fstat(sink->descriptor, &file) == 0 &&
           file.st_dev == sink->file.st_dev && file.st_ino == sink->file.st_ino;
}

static int open_trace(void)
{
    char *path = paths_expand(options_get()->trace);
    /* Opening a pipe that nobody reads must fail and not wait; writes to one then may wait. */
    int low = path ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666) : -1;
    free(path);
    if (low < 0)
        return -1;
    fcntl(low, F_SETFL, O_APPEND);
    int high = fcntl(low, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (high < 0)
        return low;
    close(low);
    return high;
}

static int find_descriptor(void)
{
    struct sink *old = current;
    if (is_usable(old))
        return old->descriptor;
    struct sink *sink = malloc(sizeof *sink);
    if (!sink)
        return -1;
    *sink = (struct sink){.descriptor = open_trace(), .process = getpid(), .replaced = old};
    bool opened = sink->descriptor >= 0 && fstat(sink->descriptor, &sink->file) == 0;
    if (opened && atomic_compare_exchange_strong(&current, &old, sink))
        return sink->descriptor;
    if (sink->descriptor >= 0)
        close(sink->descriptor);
    free(sink);
    return opened ? old->descriptor : -1;
}

void trace_give_up(int cause)
{
    errno = cause;
    if (!atomic_exchange(&broken, true))
        log_line(LOG_WARN, "cannot write KTUNE_TRACE %s: %m", options_get()->trace);
}

int trace_descriptor(void)
{
    int descriptor = find_descriptor();
    if (descriptor < 0)
        trace_give_up(errno);
    return descriptor;
}

void trace_write(const char *lines, size_t size)
{
    int descriptor = broken ? -1 : trace_descriptor();
    if (descriptor >= 0 && file_write(descriptor, lines, size) < 0)
        trace_give_up(errno);
}

void trace_end(json_object *record)
{
    if (trace_catch_up)
        trace_catch_up();
    const char *text = record_print(record);
    char *line = text ? text_format("%s\n", text) : NULL;
    if (line)
        trace_write(line, strlen(line));
    free(line);
    json_object_put(record);
}
