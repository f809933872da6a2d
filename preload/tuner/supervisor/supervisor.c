#include "preload/tuner/supervisor/supervisor.h"

#include "policy/base/clock.h"
#include "preload/tuner/supervisor/audit.h"
#include "preload/tuner/supervisor/examine.h"
#include "preload/tuner/supervisor/finals.h"
#include "preload/tuner/supervisor/overlap.h"
#include "preload/tuner/supervisor/requester.h"
#include "preload/tuner/supervisor/search.h"
#include "preload/tuner/supervisor/search_plans.h"
#include "preload/tuner/supervisor/write_decision.h"

#include <math.h>
#include <sys/resource.h>

static struct builder builder = {.abandoned = requester_has_given_up};
static struct worker_client client = {
    .worker.channel = {.abandoned = requester_has_given_up, .eager_ms = PROTOCOL_EAGER_MS}};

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

static void tell_interim(struct candidate_set *set, const struct candidate_state *winner)
{
    struct message decision = write_decision(set, winner, NULL);
    requester_deliver(set->job->rule, &decision);
    set->interim = winner;
    message_clear(&decision);
    gpu_allowance_add_gain(&client.allowance, set->job->request.kernel_share,
                           candidate_us(&set->original) / candidate_us(winner));
}

static bool may_follow_pointers(const struct candidate_set *set)
{
    const struct ptx_kernel *kernel = set->recompiler.kernel;
    return !kernel || ptx_kernel_facts(kernel)->reads_elsewhere ||
           ptx_kernel_facts(kernel)->writes_elsewhere;
}

static struct message decide(const struct job *job)
{
    struct candidate_set set;
    candidate_set_open(&set, job, &builder, &client);
    set.tell_interim = job->request.wants_interim ? tell_interim : NULL;
    search_run(&set);
    set.tell_interim = NULL;
    const struct candidate_state *winner =
        set.tried_count ? overlap_run(&set, finals_run(&set)) : NULL;
    const struct candidate_state *general = winner ? choose_general(&set, &winner) : NULL;
    if (set.status == STATUS_NOT_REPRODUCED && may_follow_pointers(&set))
        worker_client_list_pointers(&client, set.trial_deadline);
    struct message decision = write_decision(&set, winner, general);
    candidate_set_clear(&set);
    return decision;
}

static struct message carry_out(const struct job *job, struct message *audited)
{
    const struct capture *capture = &job->capture;
    if (job->request.is_audit)
        return (struct message){.record = audit_run(job, audited, &builder, &client)};
    json_object *decline = job->rule->is_automatic && job->rule->recompiles
                               ? examine_kernel(&job->request.message.blob, capture->symbol,
                                                (unsigned)capture->device.cc)
                               : NULL;
    return decline ? (struct message){.record = decline} : decide(job);
}

/* Both take the request over, and give false if no other can follow. */
static bool answer(struct message request)
{
    struct job job;
    struct error error = {0};
    struct message audited = MESSAGE_EMPTY;
    struct message decision = MESSAGE_EMPTY;
    int result = job_open(&job, request, &error);
    requester_begin(job.request.application);
    if (job.request.is_background && !job.request.is_audit)
        sharing_yield_cores();
    if (job.request.is_audit &&
        channel_receive(&requester_channel, &audited, CLOCK_NEVER) != CHANNEL_OK)
        result = error_set(&error, "the application no longer waits");
    if (result == 0)
        decision = carry_out(&job, &audited);
    else
        decision.record =
            decision_write(json_object_new_object(),
                           &(struct decision){.declined = error_text(&error)}, DECISION_ALL);
    /* The job holds the snapshot, which the application is about to free. */
    const struct rule *rule = job.rule;
    job_clear(&job);
    bool is_sent = requester_deliver(rule, &decision);
    message_clear(&audited);
    message_clear(&decision);
    error_clear(&error);
    return is_sent;
}

static bool examine(struct message request)
{
    sharing_yield_cores();
    json_object *decline =
        examine_kernel(&request.blob, record_text(request.record, REQUEST_EXAMINE),
                       (unsigned)record_integer(request.record, REQUEST_CC));
    message_clear(&request);
    return channel_send_record(&requester_channel, decline ? decline : json_object_new_object(),
                               CLOCK_NEVER) == CHANNEL_OK;
}

int supervisor_main(void)
{
    /* A crash of the compiler or the worker is a status, and should leave no file behind. */
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    struct message request;
    double deadline = CLOCK_NEVER;
    while (channel_receive(&requester_channel, &request, deadline) == CHANNEL_OK) {
        if (isfinite(deadline))
            channel_send_record(&requester_channel, json_object_new_object(), CLOCK_NEVER);
        double linger_ms = record_time(request.record, "linger_ms");
        bool is_sent =
            record_text(request.record, REQUEST_EXAMINE) ? examine(request) : answer(request);
        if (!is_sent || linger_ms <= 0)
            break;
        deadline = clock_now_ms() + linger_ms;
    }
    worker_client_stop(&client);
    builder_clear(&builder);
    return 0;
}
