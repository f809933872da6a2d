/* The process that takes requests from the library and answers them. It has no CUDA context, so
 * nothing that a candidate does can harm it. */
#include "preload/common/clock.h"
#include "preload/common/decision.h"
#include "preload/tuner/commands/commands.h"
#include "preload/tuner/supervisor/race.h"
#include "preload/tuner/supervisor/search.h"
#include "preload/tuner/supervisor/verdict.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>

static pid_t application;

/* The socket may outlive the application, in a child that it has forked. */
static bool application_has_ended(void)
{
    return application > 0 && kill(application, 0) < 0 && errno == ESRCH;
}

static bool is_abandoned(void)
{
    struct pollfd watch = {.fd = CHANNEL_DESCRIPTOR, .events = POLLRDHUP};
    return poll(&watch, 1, 0) > 0 || application_has_ended();
}

static const struct channel library = {.socket = CHANNEL_DESCRIPTOR,
                                       .abandoned = application_has_ended};
static struct builder builder = {.abandoned = is_abandoned};
static struct sandbox sandbox = {
    .channel = {.abandoned = is_abandoned, .eager_ms = PROTOCOL_EAGER_MS}};

static struct message decide(const struct job *job)
{
    struct contest contest;
    contest_open(&contest, job, &builder, &sandbox);
    search_run(&contest);
    const struct entrant *winner = contest.judged_count ? race_run(&contest) : NULL;
    struct message decision = verdict_write(&contest, winner);
    contest_clear(&contest);
    return decision;
}

/* Takes the request over. */
static bool answer(struct message request)
{
    struct job job;
    struct error error = {0};
    struct message decision = MESSAGE_EMPTY;
    application = (pid_t)record_integer(request.record, "application");
    if (job_open(&job, request, &error) == 0)
        decision = decide(&job);
    else
        decision.record = decision_declined(error_text(&error));
    /* The job holds the snapshot, which the application is about to free. */
    job_clear(&job);
    enum channel_result result = channel_send(&library, &decision, CLOCK_NEVER);
    message_clear(&decision);
    error_clear(&error);
    return result == CHANNEL_OK;
}

int command_supervisor(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (!job_take_channel())
        return 2;
    /* A crash of the compiler or the worker is a status, and should leave no file behind. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct message request;
    double deadline = CLOCK_NEVER;
    while (channel_receive(&library, &request, deadline) == CHANNEL_OK) {
        if (isfinite(deadline))
            channel_send_record(&library, json_object_new_object(), CLOCK_NEVER);
        double linger_ms = record_time(request.record, "linger_ms");
        if (!answer(request) || linger_ms <= 0)
            break;
        deadline = clock_now_ms() + linger_ms;
    }
    sandbox_stop(&sandbox);
    builder_clear(&builder);
    return 0;
}
