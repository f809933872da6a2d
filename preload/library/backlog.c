#include "preload/library/backlog.h"

#include "preload/common/clock.h"
#include "preload/common/trace.h"
#include "preload/library/scribe.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A shorter trace is not worth a process. */
#define DIRECT_LINES 1000

/* How long another's write is waited for. After that this process writes all its lines itself. */
#define PATIENCE_MS 2000

/* A forked child finds all of this zero, however it was forked. Null where that cannot be had. */
static struct backlog {
    pthread_mutex_t lock; /* For putting. */
    _Atomic pid_t process;
    _Atomic uint64_t direct_lines;
    _Atomic(struct spool *) spool;
} * _Atomic backlog;

pid_t backlog_process(void)
{
    if (backlog && !backlog->process)
        backlog->process = getpid();
    return backlog ? backlog->process : getpid();
}

static struct spool *find_spool(void)
{
    return backlog ? backlog->spool : NULL;
}

static void flush(struct spool *spool)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    double started = clock_now_ms();
    for (uint64_t goal = spool->put; spool->written < goal;) {
        if (spool_drain(spool, trace_descriptor(), false))
            continue;
        if (clock_now_ms() > started + PATIENCE_MS) {
            spool->state = SPOOL_CLOSED;
            spool_drain(spool, trace_descriptor(), true);
            break;
        }
        clock_back_off(started);
    }
    if (spool->state == SPOOL_CLOSED)
        backlog->spool = NULL;
    if (spool->cause)
        trace_give_up(spool->cause);
    pthread_setcancelstate(cancel_state, NULL);
}

static void catch_up(void)
{
    struct spool *spool = find_spool();
    if (spool)
        flush(spool);
}

void backlog_start(void)
{
    trace_catch_up = catch_up;
    struct backlog *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    if (madvise(page, sizeof *page, MADV_WIPEONFORK) == 0)
        backlog = page;
    else
        munmap(page, sizeof *page);
}

/* It takes no lock, since a signal handler may call exit in the middle of a launch. */
__attribute__((destructor)) static void finish(void)
{
    struct spool *spool = find_spool();
    if (spool) {
        spool->state = SPOOL_CLOSED;
        flush(spool);
    }
}

static bool put_spooled(struct spool *spool, const struct iovec *parts, size_t count, size_t size)
{
    if (spool->state == SPOOL_UNATTENDED)
        return false;
    pthread_mutex_lock(&backlog->lock);
    bool is_put = spool_put(spool, parts, count, size);
    pthread_mutex_unlock(&backlog->lock);
    /* Whoever has closed it may have missed this line. */
    if (!is_put || spool->state == SPOOL_CLOSED)
        flush(spool);
    return is_put;
}

static void put_directly(const struct iovec *parts, size_t count, size_t size)
{
    char *line = malloc(size);
    char *end = line;
    for (size_t i = 0; line && i < count; i++)
        end = mempcpy(end, parts[i].iov_base, parts[i].iov_len);
    if (line)
        trace_write(line, size);
    free(line);
}

void backlog_put(const struct iovec *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    struct spool *spool = find_spool();
    if (!size || (spool && put_spooled(spool, parts, count, size)))
        return;
    put_directly(parts, count, size);
    if (backlog && ++backlog->direct_lines == DIRECT_LINES)
        backlog->spool = scribe_start(trace_descriptor());
}
