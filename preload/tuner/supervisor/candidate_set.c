#include "preload/tuner/supervisor/candidate_set.h"

#include "policy/base/clock.h"
#include "policy/base/hash.h"
#include "preload/tuner/compile/early_start.h"
#include "preload/tuner/supervisor/reference.h"
#include "preload/tuner/supervisor/requester.h"

#include <stdlib.h>

/* A trial that runs when the budget ends gets this long. */
#define LAST_TRIAL_MS 5000

/* One that hangs must leave time for the others. */
#define TRIAL_SHARE 0.25

/* So must a compilation that takes long. */
#define COMPILE_SHARE 0.25

/* While it waits for one compiler, the supervisor looks at the others this often. */
#define LOOK_MS 10

/* A space may have any number of candidates that `when` excludes. The trace lists the first. */
#define MAX_UNFIT 32

/* One order takes about this much of the candidate's time, within the bounds below. */
#define ORDER_US 2000
#define LONG_KERNEL_US 20000
#define LEAST_SAMPLES 3

/* The same for all candidates, since their samples are compared by place. */
#define CHAIN_SAMPLES 4

/* How often a worker runs the original before its first order. */
#define FIRST_RUNS 4

#define MOST_EXTENSIONS 30

void candidate_set_open(struct candidate_set *set, const struct job *job, struct builder *builder,
                        struct worker_client *client)
{
    double deadline = clock_now_ms() + job->request.budget_ms;
    *set = (struct candidate_set){
        .job = job,
        .builder = builder,
        .client = client,
        .original.build.code = MESSAGE_EMPTY,
        .compilers_ms = sharing_compilers_ms(),
        .search_deadline = deadline,
        .trial_deadline = deadline + LAST_TRIAL_MS,
    };
    builder_begin(builder, job);
    worker_client_begin(client, job);
}

static void clear_state(struct candidate_state *state)
{
    build_clear(&state->build);
    error_clear(&state->detail);
    free(state->function);
    recompiled_source_free(state->recompiled);
}

void candidate_set_clear(struct candidate_set *set)
{
    worker_client_end(set->client);
    struct candidate_state *state = set->states;
    HASH_CLEAR(hh, set->states);
    for (struct candidate_state *next; state; state = next) {
        next = state->hh.next;
        clear_state(state);
        free(state);
    }
    clear_state(&set->original);
    recompiler_clear(&set->recompiler);
    error_clear(&set->reason);
}

static void end(struct candidate_set *set, enum status status, const char *reason)
{
    if (set->status != STATUS_OK)
        return;
    set->status = status;
    error_format(&set->reason, "%s", reason);
}

static bool is_alive(struct candidate_set *set)
{
    if (set->builder->abandoned())
        end(set, STATUS_DECLINED, "the application no longer waits");
    return set->status == STATUS_OK;
}

/* At the lowest priority on busy cores, the compilers may hardly have run. The decision is kept, so
 * it should not rest on the first few candidates. */
static void extend_if_starved(struct candidate_set *set)
{
    const struct request *request = &set->job->request;
    if (!request->is_background || requester_has_handed_over() || set->was_cut_short ||
        set->extensions == MOST_EXTENSIONS || clock_now_ms() < set->search_deadline ||
        sharing_compilers_ms() - set->compilers_ms + set->client->allowance.spent_ms >=
            request->budget_ms)
        return;
    set->extensions++;
    set->search_deadline = clock_now_ms() + request->budget_ms;
    set->trial_deadline = set->search_deadline + LAST_TRIAL_MS;
}

static bool has_time(struct candidate_set *set)
{
    extend_if_starved(set);
    set->was_cut_short |= clock_now_ms() >= set->search_deadline;
    return !set->was_cut_short && is_alive(set);
}

bool candidate_set_goes_on(struct candidate_set *set)
{
    return has_time(set) && !set->is_postponed;
}

void candidate_set_begin_search(struct candidate_set *set, const struct variant *variant)
{
    set->searched = variant;
    set->is_postponed = !set->is_patient && candidate_set_was_slow(set, variant);
}

bool candidate_set_was_slow(const struct candidate_set *set, const struct variant *variant)
{
    for (const struct candidate_state *state = set->states; state; state = state->hh.next)
        if (state->is_overdue && state->candidate.variant == variant)
            return true;
    return false;
}

static bool has_only_coherent_loads(const struct candidate_set *set,
                                    const struct candidate_state *state, const char *symbol)
{
    const char *ptx = record_text(state->build.code.record, "ptx");
    struct blob image = ptx ? (struct blob){(char *)ptx, strlen(ptx)}
                        : variant_has_code(state->candidate.variant)
                            ? state->build.code.blob
                            : set->job->request.message.blob;
    return early_start_is_safe(&image, symbol, (unsigned)set->job->capture.device.cc);
}

bool candidate_set_may_start_early(const struct candidate_set *set,
                                   const struct candidate_state *state)
{
    const struct variant *variant = state->candidate.variant;
    return variant && variant->dependent_launch && state->function &&
           has_only_coherent_loads(set, state, state->function);
}

double candidate_us(const struct candidate_state *state)
{
    return state && state->status == STATUS_OK
               ? samples_typical(&state->samples) - state->overlap_us
               : INFINITY;
}

struct candidate_label candidate_state_label(const struct candidate_state *state)
{
    struct candidate_label label = label_of_candidate(state->number ? &state->candidate : NULL);
    if (state->recompiled)
        record_put_text(label.params, LABEL_PLAN, state->recompiled->plan_text);
    return label;
}

/* No deadline counts the time in which the tuner leaves the GPU to the application. */
static void await_turn(struct candidate_set *set, double us)
{
    struct worker_client *client = set->client;
    if (!client->has_job)
        us += FIRST_RUNS * set->job->capture.observed_us;
    double waited_ms = worker_client_await_turn(client, us / 1e3);
    set->search_deadline += waited_ms;
    set->trial_deadline += waited_ms;
}

static struct message write_order(const struct candidate_state *state, enum order order)
{
    json_object *record = json_object_new_object();
    record_put_integer(record, "order", order);
    record_put_integer(record, "number", state->number);
    struct candidate_label label = candidate_state_label(state);
    record_put_text(record, "variant", label.variant);
    record_put(record, "params", label.params);
    record_share(record, "function", state->build.code.record);
    if (state->recompiled) {
        record_put_text(record, "function", PTX_ENTRY_NAME);
        record_put(record, "recompiled", recompiled_code_write(&state->recompiled->code));
    }
    double us = state->rough_us;
    double samples = fmin(fmax(ORDER_US / us, LEAST_SAMPLES), PROTOCOL_MAX_SAMPLES);
    record_put_integer(record, "samples",
                       order == ORDER_CHAIN  ? CHAIN_SAMPLES
                       : us > LONG_KERNEL_US ? 1
                                             : (int64_t)samples);
    return (struct message){.record = record, .blob = state->build.code.blob};
}

static void read_answer(struct candidate_state *state, enum order order, json_object *answer)
{
    json_object *times = record_get(answer, "times");
    for (size_t i = 0; i < record_length(times); i++) {
        double us = json_object_get_double(json_object_array_get_idx(times, i));
        if (order == ORDER_TIME)
            samples_add(&state->samples, us);
        else if (order == ORDER_CHAIN)
            samples_add(&state->chained, us);
        else if (order == ORDER_REPEAT)
            state->repeated_us = us;
        else
            state->rough_us = us;
    }
    if (state->samples.count)
        state->rough_us = samples_typical(&state->samples);
    if (state->registers)
        return;
    const char *function = record_text(answer, "function");
    state->function = function ? strdup(function) : NULL;
    state->registers = (int)record_integer(answer, "registers");
    state->spill_bytes = (int)record_integer(answer, "spill_bytes");
}

bool candidate_set_order(struct candidate_set *set, struct candidate_state *state, enum order order)
{
    if (state->status != STATUS_OK || set->status != STATUS_OK)
        return false;
    await_turn(set, state->rough_us > 0 ? state->rough_us : set->client->original_us);
    if (!is_alive(set))
        return false;
    /* After a cooperative launch, a kernel that synchronises its grid works in an ordinary one too.
     * In the application it would trap. */
    bool cooperative = state->number && state->candidate.variant->cooperative;
    if (order == ORDER_CONFIRM && !cooperative && set->client->ran_cooperative)
        worker_client_stop(set->client);
    struct message message = write_order(state, order);
    record_put_time(message.record, "patience_ms",
                    fmax(set->search_deadline - clock_now_ms(), 0) * TRIAL_SHARE);
    struct message answer;
    state->status = reference_ask(set->builder, set->client, &message, set->trial_deadline, &answer,
                                  &state->detail);
    set->client->ran_cooperative |= cooperative && set->client->is_ready;
    set->had_accident |= set->client->had_accident;
    read_answer(state, order, answer.record);
    json_object_put(message.record);
    message_clear(&answer);
    if (state->status >= STATUS_DECLINED)
        end(set, state->status, error_text(&state->detail));
    set->was_cut_short |= clock_now_ms() >= set->trial_deadline;
    return state->status == STATUS_OK;
}

/* The run that verified it may have shown that it cannot win. Only a long one can, so a short one
 * needs no walk over all candidates. */
static void time_candidate(struct candidate_set *set, struct candidate_state *state)
{
    if (samples_are_far_apart(0, state->rough_us) &&
        samples_are_far_apart(candidate_us(candidate_set_best(set, NULL, 0)), state->rough_us))
        samples_add(&state->samples, state->rough_us);
    else
        candidate_set_order(set, state, ORDER_TIME);
}

static void try_candidate(struct candidate_set *set, struct candidate_state *state)
{
    struct build *build = &state->build;
    if (!has_time(set) || !build_finish(build, set->builder, set->search_deadline)) {
        set->was_cut_short = true;
        state->status = STATUS_SKIPPED;
        error_format(&state->detail,
                     "the time for tuning ran out%s; raise `budget_ms` or KTUNE_BUDGET_S",
                     build->compiler.process ? " while it was compiling" : "");
    } else if (record_text(build->code.record, "failure")) {
        set->had_accident |= record_flag(build->code.record, "accidental");
        state->status = STATUS_COMPILE_FAILED;
        error_format(&state->detail, "%s", record_text(build->code.record, "failure"));
    } else if (state->recompiled && state->recompiled->plan.overlap &&
               !has_only_coherent_loads(set, state, PTX_ENTRY_NAME)) {
        state->status = STATUS_SKIPPED;
        error_format(&state->detail, "the compiler has given it a non-coherent load, which could "
                                     "run before the previous kernel has ended");
    } else if (candidate_set_order(set, state, ORDER_VERIFY)) {
        time_candidate(set, state);
    }
    set->tried_count += state->status != STATUS_SKIPPED;
    if (state->status != STATUS_OK)
        build_clear(build);
}

static void judge(struct candidate_set *set, struct candidate_state *state)
{
    try_candidate(set, state);
    state->is_waiting = false;
    set->waiting_count -= !state->is_overdue;
    while (set->waiting && !set->waiting->is_waiting)
        set->waiting = set->waiting->hh.next;
}

static bool is_awaited(const struct candidate_set *set, const struct candidate_state *state)
{
    return state->is_waiting &&
           (!state->is_overdue ||
            (set->is_patient && (!set->searched || state->candidate.variant == set->searched)));
}

static struct candidate_state *first_awaited(const struct candidate_set *set)
{
    struct candidate_state *state = set->waiting;
    while (state && !is_awaited(set, state))
        state = state->hh.next;
    return state;
}

/* One that need not keep its place in the order, and whose compiler has ended. */
static struct candidate_state *find_ready(const struct candidate_set *set)
{
    for (struct candidate_state *state = set->waiting; state; state = state->hh.next)
        if (state->is_waiting && (state->is_overdue || set->is_patient) &&
            build_is_ready(&state->build, 0))
            return state;
    return NULL;
}

/* Judges a candidate, or finds that the awaited one is overdue, or waits for a moment. */
static void advance(struct candidate_set *set, struct candidate_state *awaited)
{
    struct candidate_state *ready = find_ready(set);
    if (ready) {
        judge(set, ready);
    } else if (!has_time(set) || build_is_ready(&awaited->build, LOOK_MS)) {
        judge(set, awaited);
    } else if (!set->is_patient && clock_now_ms() >= awaited->due) {
        awaited->is_overdue = true;
        set->waiting_count--;
        set->is_postponed |= awaited->candidate.variant == set->searched;
    }
}

void candidate_set_try_all(struct candidate_set *set)
{
    for (struct candidate_state *awaited; (awaited = first_awaited(set));)
        advance(set, awaited);
}

bool candidate_set_admits(const struct candidate_set *set, const struct candidate *candidate)
{
    struct shape shape;
    return !candidate_shape(candidate, &set->job->scope, &shape);
}

static struct candidate_state *add_state(struct candidate_set *set,
                                         const struct candidate *candidate)
{
    struct candidate_state *state = calloc(1, sizeof *state);
    if (state) {
        state->candidate = *candidate;
        state->number = (int64_t)HASH_COUNT(set->states) + 1;
        state->build.code = MESSAGE_EMPTY;
        HASH_ADD(hh, set->states, candidate, sizeof *candidate, state);
    }
    if (state && state->hh.tbl)
        return state;
    free(state);
    end(set, STATUS_DECLINED, "the tuner is out of memory");
    return NULL;
}

static void start(struct candidate_set *set, struct candidate_state *state)
{
    struct error error = {0};
    if (!set->client->has_job)
        await_turn(set, 0);
    if (is_alive(set) && worker_client_start(set->client, set->trial_deadline, &error) < 0)
        end(set, STATUS_DECLINED, error_text(&error));
    error_clear(&error);
    if (state->recompiled)
        build_start_generated(&state->build, set->builder, state->recompiled->text,
                              &set->recompiler.inputs, state->recompiled->plan.overlap);
    else
        build_start(&state->build, set->builder, &state->candidate);
    if (!set->waiting)
        set->waiting = state;
    state->is_waiting = true;
    state->due = clock_now_ms() + set->job->request.budget_ms * COMPILE_SHARE;
    set->waiting_count++;
    size_t width = set->job->request.is_background ? (builder_width() + 1) / 2 : builder_width();
    while (set->waiting_count > width)
        advance(set, first_awaited(set));
}

struct candidate_state *candidate_set_add(struct candidate_set *set,
                                          const struct candidate *candidate)
{
    struct shape shape;
    const char *obstacle = candidate_shape(candidate, &set->job->scope, &shape);
    if (obstacle && set->unfit_count == MAX_UNFIT)
        return NULL;
    struct candidate_state *state;
    HASH_FIND(hh, set->states, candidate, sizeof *candidate, state);
    if (!state && (state = add_state(set, candidate))) {
        if (obstacle) {
            set->unfit_count++;
            state->status = STATUS_SKIPPED;
            error_format(&state->detail, "%s", obstacle);
        } else {
            start(set, state);
        }
    }
    return obstacle ? NULL : state;
}

struct candidate_state *candidate_set_add_plan(struct candidate_set *set,
                                               const struct variant *variant,
                                               const struct ptx_plan *plan)
{
    struct recompiled_source *source = recompiler_emit(&set->recompiler, plan);
    if (!source)
        return NULL;
    /* Such a variant has no params, so the group is free to tell its candidates apart. */
    const struct recompiled *launch = &source->code.launch;
    uint64_t hash = hash_bytes(hash_text(0, source->text), launch->tile, sizeof launch->tile);
    struct candidate candidate = {variant,
                                  .group = hash_bytes(hash, launch->block, sizeof launch->block)};
    struct candidate_state *state = set->states;
    while (state &&
           (state->candidate.variant != variant || state->candidate.group != candidate.group))
        state = state->hh.next;
    if (!state && (state = add_state(set, &candidate))) {
        state->recompiled = source;
        start(set, state);
    } else {
        recompiled_source_free(source);
    }
    return state;
}

void candidate_set_exclude(struct candidate_set *set, const struct variant *variant,
                           const char *reason)
{
    struct candidate_state *state = add_state(set, &(struct candidate){.variant = variant});
    if (state) {
        state->status = STATUS_SKIPPED;
        error_format(&state->detail, "%s", reason);
    }
}
