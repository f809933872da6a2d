/* Writes an application's trace from its spool, and goes on for a moment after the application. */
#include "preload/common/channel.h"
#include "preload/common/clock.h"
#include "preload/common/spool.h"
#include "preload/tuner/commands/commands.h"
#include "preload/tuner/job.h"

#include <errno.h>
#include <signal.h>
#include <unistd.h>

#define GREETING_MS 10000

/* Between two writes, so that each takes many lines. */
#define PAUSE_US 500

static bool has_ended(pid_t process)
{
    return kill(process, 0) < 0 && errno == ESRCH;
}

static void attend(struct spool *spool, int trace)
{
    atomic_compare_exchange_strong(&spool->state, &(int){SPOOL_UNATTENDED}, SPOOL_OPEN);
    double idle_since = clock_now_ms();
    while (spool->state == SPOOL_OPEN && !has_ended(spool->application)) {
        if (spool_drain(spool, trace, false)) {
            usleep(PAUSE_US);
            idle_since = clock_now_ms();
        } else {
            clock_back_off(idle_since);
        }
    }
    /* The application may have been killed in a write of its own. */
    spool_drain(spool, trace, has_ended(spool->application));
}

int command_scribe(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (!job_take_channel())
        return 2;
    /* A scheduler sends these to all of a job's processes, and the application may live on. */
    static const int ignored[] = {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGUSR2};
    for (size_t i = 0; i < sizeof ignored / sizeof *ignored; i++)
        signal(ignored[i], SIG_IGN);
    struct message greeting; /* The spool's memory, and the trace. */
    channel_receive(&(struct channel){.socket = CHANNEL_DESCRIPTOR}, &greeting,
                    clock_now_ms() + GREETING_MS);
    struct spool *spool =
        greeting.descriptor_count == 2 ? spool_map(greeting.descriptors[0]) : NULL;
    bool is_ready = spool && chdir("/") == 0;
    if (is_ready)
        attend(spool, greeting.descriptors[1]);
    message_clear(&greeting);
    return is_ready ? 0 : 1;
}
