#include "preload/library/hooks/exit.h"

#include "preload/library/core/state.h"
#include "preload/library/events/events.h"
#include "preload/library/graphs/graph.h"
#include "preload/library/profile/sampler.h"
#include "preload/library/tuning/background_job.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static _Thread_local __attribute__((tls_model("initial-exec"))) bool is_launching;
static pid_t launching_process;

static void finish(void)
{
    if (is_launching || getpid() != launching_process || !object_lock_comes_free())
        return;
    int saved_errno = errno;
    if (process_state.is_automatic) {
        graphs_end_process();
        sampler_finish(NULL);
    }
    background_job_end_process();
    if (process_state.is_automatic)
        events_run_ended();
    errno = saved_errno;
}

/* By the first launch the driver and the runtime have their handlers, so ours runs before them. */
static void watch_exit(void)
{
    launching_process = getpid();
    if (process_state.policy && !process_state.profiling)
        atexit(finish);
}

void exit_enter_launch(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_exit);
    is_launching = true;
}

void exit_leave_launch(void)
{
    is_launching = false;
}
