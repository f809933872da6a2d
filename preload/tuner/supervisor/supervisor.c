#include "preload/tuner/supervisor/supervisor.h"

#include "policy/base/clock.h"
#include "preload/tuner/supervisor/finals.h"
#include "preload/tuner/supervisor/search.h"
#include "preload/tuner/supervisor/search_plans.h"
#include "preload/tuner/supervisor/write_decision.h"

#include <errno.h>
#include <math.h>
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
    .worker.channel = {.abandoned = is_abandoned, .eager_ms = PROTOCOL_EAGER_MS}};

/* Folding must gain this much, since its guards may fail and then cost another tuning. */
#define LEAST_FOLDING_GAIN 0.03

/* Gives the general candidate to go with a winner that folds constants, or makes it the winner. */
static const struct candidate_state *choose_general(struct candidate_set *set,
                                                    const struct candidate_state **winner)
{
    const struct candidate_state *special = *winner;
    if (!special->recompiled || !special->recompiled->plan.constants)
        return NULL;
    struct candidate_state *general = search_plans_best_general(set, special->candidate.variant);
    if (!general ||
        candidate_us(general) >= candidate_us(&set->original) * (1 - SAMPLES_LEAST_GAIN) ||
        !finals_confirm(set, general))
        return NULL;
    if (candidate_us(special) < candidate_us(general) * (1 - LEAST_FOLDING_GAIN))
        return general;
    *winner = general;
    return NULL;
}

static struct message decide(const struct job *job)
{
    struct candidate_set set;
    candidate_set_open(&set, job, &builder, &client);
    search_run(&set);
    const struct candidate_state *winner = set.tried_count ? finals_run(&set) : NULL;
    const struct candidate_state *general = winner ? choose_general(&set, &winner) : NULL;
    struct message decision = write_decision(&set, winner, general);
    candidate_set_clear(&set);
    return decision;
}

/* Takes the request over. Gives how long to wait for the next. */
static double answer(struct message request)
{
    struct job job;
    struct error error = {0};
    struct message decision = MESSAGE_EMPTY;
    int result = job_open(&job, request, &error);
    application = job.request.application;
    double linger_ms = job.request.linger_ms;
    if (result == 0)
        decision = decide(&job);
    else
        decision.record =
            decision_write(json_object_new_object(),
                           &(struct decision){.declined = error_text(&error)}, DECISION_ALL);
    /* The job holds the snapshot, which the application is about to free. */
    job_clear(&job);
    bool sent = channel_send(&library, &decision, CLOCK_NEVER) == CHANNEL_OK;
    message_clear(&decision);
    error_clear(&error);
    return sent ? linger_ms : 0;
}

int supervisor_main(void)
{
    /* A crash of the compiler or the worker is a status, and should leave no file behind. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct message request;
    double deadline = CLOCK_NEVER;
    while (channel_receive(&library, &request, deadline) == CHANNEL_OK) {
        if (isfinite(deadline))
            channel_send_record(&library, json_object_new_object(), CLOCK_NEVER);
        double linger_ms = answer(request);
        if (linger_ms <= 0)
            break;
        deadline = clock_now_ms() + linger_ms;
    }
    worker_client_stop(&client);
    builder_clear(&builder);
    return 0;
}
