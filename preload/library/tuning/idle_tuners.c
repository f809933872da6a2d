#include "preload/library/tuning/idle_tuners.h"

#include "policy/base/clock.h"
#include "preload/capture/request.h"
#include "preload/common/options.h"
#include "preload/library/core/close_on_fork.h"
#include "preload/library/core/detached_process.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_WAITING 16

/* Changed while forks are held back. */
static struct waiting {
    struct tuner tuner;
    struct stat socket;
} waiting[MAX_WAITING];
static atomic_size_t count;

/* Allocations that fail together must all see the memory come back. */
static atomic_int threads_stopping;
atomic_uint idle_tuners_stop_count;

/* The application may have closed the descriptor, and may use its number for something else. */
static bool has_socket(const struct waiting *entry)
{
    struct stat now;
    return fstat(entry->tuner.channel.socket, &now) == 0 && now.st_dev == entry->socket.st_dev &&
           now.st_ino == entry->socket.st_ino;
}

static void forget_in_child(void)
{
    for (size_t i = 0; i < count; i++)
        if (has_socket(&waiting[i]))
            close(waiting[i].tuner.channel.socket);
    count = 0;
    threads_stopping = 0;
}

void idle_tuners_start(void)
{
    pthread_atfork(NULL, NULL, forget_in_child);
}

double idle_tuners_linger_ms(void)
{
    return detached_process_is_child() ? 0 : options_get()->linger_s * 1e3;
}

void idle_tuners_add(const struct tuner *tuner)
{
    struct waiting entry = {.tuner = *tuner};
    close_on_fork_begin();
    /* A program that has closed a standard stream may still write to its number. */
    bool kept = count < MAX_WAITING && tuner->channel.socket > STDERR_FILENO &&
                fstat(tuner->channel.socket, &entry.socket) == 0;
    if (kept)
        waiting[count++] = entry;
    close_on_fork_closed(kept ? tuner->channel.socket : -1);
    if (!kept)
        tuner_stop(tuner);
}

/* A null GPU stands for any. */
static bool take(const CUuuid *gpu, struct tuner *tuner)
{
    bool found = false;
    close_on_fork_begin();
    for (size_t i = count; !found && i-- > 0;) {
        if (gpu && (memcmp(gpu, &waiting[i].tuner.gpu, sizeof *gpu) != 0 ||
                    (waiting[i].tuner.is_yielding && !tuner->is_yielding)))
            continue;
        found = has_socket(&waiting[i]);
        if (found)
            *tuner = waiting[i].tuner;
        waiting[i] = waiting[--count];
    }
    close_on_fork_opened(found ? tuner->channel.socket : -1);
    return found;
}

bool idle_tuners_take(struct tuner *tuner)
{
    return take(&tuner->gpu, tuner);
}

/* The tuner takes the end of our messages as the sign to stop, and its socket closes as it ends.
 * While that is open its process group exists, so the signal cannot reach another. */
void tuner_stop(const struct tuner *tuner)
{
    const struct channel *channel = &(struct channel){.socket = tuner->channel.socket};
    if (!channel_finish(channel, clock_now_ms() + REQUEST_STOP_MS))
        kill(-tuner->process, SIGKILL);
    close_on_fork_close(channel->socket);
    /* Any other application may by now have a child of its own with that number. */
    double started = clock_now_ms();
    while (detached_process_is_child() && waitpid(tuner->process, NULL, WNOHANG) == 0 &&
           clock_now_ms() < started + REQUEST_STOP_MS)
        clock_back_off(started);
}

bool idle_tuners_stop_all(unsigned stop_count)
{
    if (!count && !threads_stopping)
        return idle_tuners_stop_count != stop_count;
    int saved_errno = errno;
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    threads_stopping++;
    for (struct tuner tuner; take(NULL, &tuner);)
        tuner_stop(&tuner);
    idle_tuners_stop_count++;
    threads_stopping--;
    for (double started = clock_now_ms();
         threads_stopping && clock_now_ms() < started + REQUEST_STOP_MS;)
        clock_back_off(started);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return true;
}
