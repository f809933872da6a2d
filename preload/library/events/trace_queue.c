#include "preload/library/events/trace_queue.h"

#include "policy/base/clock.h"
#include "preload/common/channel.h"
#include "preload/common/paths.h"
#include "preload/common/trace.h"
#include "preload/common/trace_ring.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/detached_process.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe keeps only short writes whole. A limit on file sizes would answer the ring's with a
 * signal. */
static bool can_have_writer(int trace)
{
    struct stat file;
    struct rlimit limit;
    return fstat(trace, &file) == 0 && S_ISREG(file.st_mode) && !detached_process_is_child() &&
           getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= TRACE_RING_FILE_BYTES;
}

/* The socket is new, so it has room. */
static void send_descriptors(int socket, int memory, int trace)
{
    struct message message = {
        .record = json_object_new_object(), .descriptors = {memory, trace}, .descriptor_count = 2};
    channel_send(&(struct channel){.socket = socket}, &message, clock_now_ms());
    json_object_put(message.record);
}

static struct trace_ring *start(const char *program, int memory, int trace)
{
    struct trace_ring *ring =
        ftruncate(memory, TRACE_RING_FILE_BYTES) == 0 ? trace_ring_map(memory) : NULL;
    if (!ring)
        return NULL;
    ring->application = getpid();
    pid_t writer;
    close_on_fork_begin();
    int socket = detached_process_start(program, TRACE_WRITER_COMMAND, NULL, &writer);
    close_on_fork_opened(socket);
    if (socket >= 0) {
        send_descriptors(socket, memory, trace);
        close_on_fork_close(socket);
    }
    return ring;
}

/* Does not wait: the ring opens when the writer has come. Null only makes the trace slower. */
static struct trace_ring *start_writer(int trace)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    char *program = can_have_writer(trace) ? paths_program() : NULL;
    int memory = program ? memfd_create("ktune-trace", MFD_CLOEXEC) : -1;
    struct trace_ring *ring = memory >= 0 ? start(program, memory, trace) : NULL;
    if (memory >= 0)
        close(memory);
    free(program);
    pthread_setcancelstate(cancel_state, NULL);
    return ring;
}

/* A shorter trace is not worth a process. */
#define DIRECT_LINES 1000

/* How long another's write is waited for. After that this process writes all its lines itself. */
#define PATIENCE_MS 2000

/* A forked child finds all of this zero, however it was forked. Null where that cannot be had. */
static struct trace_queue {
    pthread_mutex_t lock; /* For putting. */
    _Atomic pid_t process;
    _Atomic uint64_t direct_lines;
    _Atomic(struct trace_ring *) ring;
} * _Atomic queue;

pid_t trace_queue_process(void)
{
    if (queue && !queue->process)
        queue->process = getpid();
    return queue ? queue->process : getpid();
}

static struct trace_ring *find_ring(void)
{
    return queue ? queue->ring : NULL;
}

static void flush(struct trace_ring *ring)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    double started = clock_now_ms();
    for (uint64_t goal = ring->put; ring->written < goal;) {
        if (trace_ring_drain(ring, trace_descriptor(), false))
            continue;
        if (clock_now_ms() > started + PATIENCE_MS) {
            ring->state = TRACE_RING_CLOSED;
            trace_ring_drain(ring, trace_descriptor(), true);
            break;
        }
        clock_back_off(started);
    }
    if (ring->state == TRACE_RING_CLOSED)
        queue->ring = NULL;
    if (ring->cause)
        trace_give_up(ring->cause);
    pthread_setcancelstate(cancel_state, NULL);
}

static void catch_up(void)
{
    struct trace_ring *ring = find_ring();
    if (ring)
        flush(ring);
}

void trace_queue_start(void)
{
    trace_catch_up = catch_up;
    struct trace_queue *page =
        mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return;
    if (madvise(page, sizeof *page, MADV_WIPEONFORK) == 0)
        queue = page;
    else
        munmap(page, sizeof *page);
}

/* It takes no lock, since a signal handler may call exit in the middle of a launch. */
__attribute__((destructor)) static void finish(void)
{
    struct trace_ring *ring = find_ring();
    if (ring) {
        ring->state = TRACE_RING_CLOSED;
        flush(ring);
    }
}

static bool put_in_ring(struct trace_ring *ring, const struct iovec *parts, size_t count,
                        size_t size)
{
    if (ring->state == TRACE_RING_NO_WRITER)
        return false;
    pthread_mutex_lock(&queue->lock);
    bool is_put = trace_ring_put(ring, parts, count, size);
    pthread_mutex_unlock(&queue->lock);
    /* Whoever has closed it may have missed this line. */
    if (!is_put || ring->state == TRACE_RING_CLOSED)
        flush(ring);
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

void trace_queue_put(const struct iovec *parts, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += parts[i].iov_len;
    struct trace_ring *ring = find_ring();
    if (!size || (ring && put_in_ring(ring, parts, count, size)))
        return;
    put_directly(parts, count, size);
    if (queue && ++queue->direct_lines == DIRECT_LINES)
        queue->ring = start_writer(trace_descriptor());
}
