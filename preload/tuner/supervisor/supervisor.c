#include "preload/tuner/supervisor/supervisor.h"

#include "policy/base/clock.h"
#include "preload/tuner/supervisor/finals.h"
#include "preload/tuner/supervisor/search.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>

static struct candidate_result describe(const struct candidate_state *state)
{
    return (struct candidate_result){
        .label = label_of_candidate(&state->candidate),
        .status = state->status,
        .us = state->status == STATUS_OK && state->samples.count ? candidate_us(state) : 0,
        .registers = state->registers,
        .spill_bytes = state->spill_bytes,
        .detail = state->status == STATUS_OK ? NULL : error_text(&state->detail),
    };
}

/* The rule's own budget would end another run's search at the same point; the process's would not.
 */
static bool is_complete(const struct candidate_set *set)
{
    const struct job *job = set->job;
    return !set->had_accident &&
           (!set->was_cut_short || job->request.budget_ms >= job->rule->budget_ms);
}

static void set_winner(struct decision *decision, const struct candidate_set *set,
                       const struct candidate_state *winner)
{
    const struct blob *image = &winner->build.code.blob;
    if (image->size && blob_fill(&decision->message.blob, image->data, image->size) < 0)
        winner = &set->original;
    decision->winner = label_of_candidate(winner->number ? &winner->candidate : NULL);
    decision->function = winner->function;
    decision->original_us = candidate_us(&set->original);
    decision->winner_us = candidate_us(winner);
    decision->uniform_inputs = set->client->uniform_inputs;
    decision->lasting = is_complete(set);
    decision->candidates = calloc(HASH_COUNT(set->states) + 1, sizeof *decision->candidates);
    for (const struct candidate_state *state = set->states; decision->candidates && state;
         state = state->hh.next)
        decision->candidates[decision->candidate_count++] = describe(state);
}

/* A candidate that was skipped although its `when` holds. */
static const struct candidate_state *find_unfit(const struct candidate_set *set)
{
    struct scope scope = set->job->scope;
    for (const struct candidate_state *state = set->states; state; state = state->hh.next) {
        scope.params = state->candidate.numbers;
        if (expression_holds(state->candidate.variant->when, &scope))
            return state;
    }
    return NULL;
}

static void set_decline(struct decision *decision, const struct candidate_set *set, bool had_finals,
                        struct error *reason)
{
    const struct candidate_state *unfit = find_unfit(set);
    if (set->status != STATUS_OK) {
        error_format(reason, "%s", error_text(&set->reason));
        decision->inconclusive = set->status == STATUS_INCONCLUSIVE;
        decision->lasting = set->status == STATUS_NOT_DETERMINISTIC && !set->had_accident;
    } else if (had_finals && set->original.status != STATUS_SKIPPED) {
        error_format(reason, "the original cannot be timed: %s", error_text(&set->original.detail));
    } else if (set->was_cut_short) {
        error_format(reason, "the time ran out before a candidate was measured; raise `budget_ms` "
                             "or KTUNE_BUDGET_S");
    } else if (unfit) {
        error_format(reason, "variant `%s` cannot run: %s", unfit->candidate.variant->name,
                     error_text(&unfit->detail));
        decision->lasting = true;
    } else {
        error_format(reason, "no variant's `when` admits this launch");
        decision->lasting = decision->quiet = true;
    }
    decision->declined = error_text(reason);
}

/* The winner is null if there were no finals. */
static struct message write_decision(const struct candidate_set *set,
                                     const struct candidate_state *winner)
{
    struct decision decision = {0};
    struct error error = {0};
    if (source_hash(set->job->rule, &decision.sources, &error) < 0)
        decision.sources = 0;
    if (winner && set->status == STATUS_OK && isfinite(candidate_us(&set->original)))
        set_winner(&decision, set, winner);
    else
        set_decline(&decision, set, winner != NULL, &error);
    decision.message.record = decision_write(json_object_new_object(), &decision, DECISION_ALL);
    for (size_t i = 0; i < decision.candidate_count; i++)
        json_object_put(decision.candidates[i].label.params);
    json_object_put(decision.winner.params);
    free(decision.candidates);
    error_clear(&error);
    return decision.message;
}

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
