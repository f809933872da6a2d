/* Writes an application's trace from its ring, and goes on for a moment after the application. */
#include "policy/base/clock.h"
#include "preload/cli/commands.h"
#include "preload/common/channel.h"
#include "preload/common/trace_ring.h"

#include <errno.h>
#include <signal.h>

#define GREETING_MS 10000

/* Between two writes, so that each takes many lines. */
#define PAUSE_US 500

static bool has_ended(pid_t process)
{
    return kill(process, 0) < 0 && errno == ESRCH;
}

static void attend(struct trace_ring *ring, int trace)
{
    atomic_compare_exchange_strong(&ring->state, &(int){TRACE_RING_NO_WRITER}, TRACE_RING_OPEN);
    double idle_since = clock_now_ms();
    while (ring->state == TRACE_RING_OPEN && !has_ended(ring->application)) {
        if (trace_ring_drain(ring, trace, false)) {
            usleep(PAUSE_US);
            idle_since = clock_now_ms();
        } else {
            clock_back_off(idle_since);
        }
    }
    /* The application may have been killed in a write of its own. */
    trace_ring_drain(ring, trace, has_ended(ring->application));
}

int command_trace_writer(void)
{
    /* A scheduler sends these to all of a job's processes, and the application may live on. */
    static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        signal(ignored[i], SIG_IGN);
    struct message greeting; /* The ring's memory, and the trace. */
    channel_receive(&(struct channel){.socket = CHANNEL_DESCRIPTOR}, &greeting,
                    clock_now_ms() + GREETING_MS);
    struct trace_ring *ring =
        greeting.descriptor_count == 2 ? trace_ring_map(greeting.descriptors[0]) : NULL;
    bool is_ready = ring && chdir("/") == 0;
    if (is_ready)
        attend(ring, greeting.descriptors[1]);
    message_clear(&greeting);
    return is_ready ? 0 : 1;
}
