#include "preload/tuner/supervisor/supervisor.h"

#include "policy/base/clock.h"
#include "preload/cache/decision.h"
#include "preload/common/process.h"
#include "preload/tuner/supervisor/finals.h"
#include "preload/tuner/supervisor/search.h"
#include "preload/tuner/supervisor/write_decision.h"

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
static struct worker_client client = {
    .channel = {.abandoned = is_abandoned, .eager_ms = PROTOCOL_EAGER_MS}};

static struct message decide(const struct job *job)
{
    struct candidate_set set;
    candidate_set_open(&set, job, &builder, &client);
    search_run(&set);
    const struct candidate_state *winner = set.tried_count ? finals_run(&set) : NULL;
    struct message decision = write_decision(&set, winner);
    candidate_set_clear(&set);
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

int supervisor_main(int argc, char **argv)
{
    (void)argc;
    (void)argv;
    if (!process_take_channel())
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
    worker_client_stop(&client);
    builder_clear(&builder);
    return 0;
}
