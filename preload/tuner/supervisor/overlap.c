#include "preload/tuner/supervisor/overlap.h"

#include "preload/tuner/supervisor/finals.h"
#include "preload/tuner/supervisor/search_plans.h"

#include <math.h>

/* Not every launch follows another, so a challenger may lose little more than noise by itself. */
#define MOST_LOSS_ALONE_US 0.3

/* One that is further behind by itself is no rival in a chain either. */
#define RIVAL_FACTOR 1.5

#define PAIRED_ROUNDS 2

/* No candidate is in it twice. */
struct entrants {
    struct candidate_state *states[4];
    size_t count;
};

static void enter(struct entrants *entrants, struct candidate_state *state)
{
    for (size_t i = 0; i < entrants->count; i++)
        if (entrants->states[i] == state)
            return;
    if (state)
        entrants->states[entrants->count++] = state;
}

static void skip(struct candidate_state *state, const char *reason)
{
    if (state->status != STATUS_OK)
        return;
    state->status = STATUS_SKIPPED;
    error_format(&state->detail, "%s", reason);
}

/* The fastest plan whose variant allows it, or null. */
static struct candidate_state *find_best_plan(const struct candidate_set *set)
{
    struct candidate_state *best = NULL;
    for (struct candidate_state *state = set->states; state; state = state->hh.next)
        if (state->recompiled && state->candidate.variant->recompile & 1U << TRANSFORM_OVERLAP &&
            candidate_us(state) < candidate_us(best))
            best = state;
    return best;
}

static void add_challenger(struct candidate_set *set, struct entrants *challengers,
                           const struct variant *variant, const struct ptx_plan *base)
{
    struct ptx_plan plan = *base;
    plan.overlap = true;
    if (candidate_set_goes_on(set))
        enter(challengers, candidate_set_add_plan(set, variant, &plan));
}

/* A plan may owe its place to non-coherent loads, so the unchanged kernel is tried too. */
static struct entrants add_challengers(struct candidate_set *set,
                                       const struct candidate_state *best, bool has_original_won)
{
    const struct variant *variant = best->candidate.variant;
    const struct candidate_state *general = search_plans_best_general(set, variant);
    struct entrants challengers = {0};
    add_challenger(set, &challengers, variant, &best->recompiled->plan);
    if (general)
        add_challenger(set, &challengers, variant, &general->recompiled->plan);
    if (has_original_won)
        add_challenger(set, &challengers, variant, &(struct ptx_plan){0});
    candidate_set_try_all(set);
    return challengers;
}

/* A launch's own results may be no fit input for it, which is nothing against a candidate. */
static bool time_chains(struct candidate_set *set, struct candidate_state *state)
{
    if (state->status != STATUS_OK)
        return false;
    if (candidate_set_order(set, state, ORDER_CHAIN))
        return true;
    state->status = STATUS_OK;
    error_clear(&state->detail);
    return false;
}

static double chained_us(const struct candidate_state *state)
{
    return state && state->status == STATUS_OK ? samples_typical(&state->chained) : INFINITY;
}

static struct candidate_state *
choose_challenger(struct candidate_set *set, const struct entrants *challengers, double winner_us)
{
    struct candidate_state *best = NULL;
    for (size_t i = 0; i < challengers->count; i++) {
        struct candidate_state *state = challengers->states[i];
        if (candidate_us(state) > winner_us * (1 + SAMPLES_LEAST_GAIN) + MOST_LOSS_ALONE_US)
            skip(state, "it is slower where a launch does not follow another");
        else if (!time_chains(set, state))
            return NULL;
        if (chained_us(state) < chained_us(best))
            best = state;
    }
    return best;
}

/* The samples that made it the best were the lucky ones, so they do not count here. */
static bool beats_rivals(struct candidate_set *set, struct candidate_state *challenger,
                         const struct entrants *rivals)
{
    struct entrants all = *rivals;
    enter(&all, challenger);
    challenger->chained.count = 0;
    for (int round = 0; round < PAIRED_ROUNDS; round++)
        for (size_t i = 0; i < all.count; i++)
            if (!time_chains(set, all.states[round % 2 ? all.count - 1 - i : i]))
                return false;
    for (size_t i = 0; i < rivals->count; i++)
        if (!samples_beat(&challenger->chained, &rivals->states[i]->chained))
            return false;
    return true;
}

/* Its time becomes that of the finals' winner, less what it has saved against that in a chain. So
 * it compares with all other times, which include the cost of their events. */
static void credit_gain(struct candidate_state *state, const struct candidate_state *winner)
{
    double alone_us = candidate_us(state);
    double us = candidate_us(winner) - (chained_us(winner) - chained_us(state));
    state->overlap_us = fmin(fmax(alone_us - us, 0), alone_us / 2);
}

struct candidate_state *overlap_run(struct candidate_set *set, struct candidate_state *winner)
{
    const struct capture *capture = &set->job->capture;
    struct candidate_state *plan = find_best_plan(set);
    double winner_us = candidate_us(winner);
    if (!plan || capture->device.cc < OVERLAP_LEAST_CC || capture->shape.cooperative ||
        winner_us > OVERLAP_LONGEST_KERNEL_US || candidate_us(plan) > winner_us * RIVAL_FACTOR)
        return winner;
    if (winner->candidate.variant == plan->candidate.variant)
        plan = winner;
    struct entrants rivals = {0};
    enter(&rivals, winner);
    enter(&rivals, plan);
    if (candidate_us(&set->original) <= winner_us * RIVAL_FACTOR)
        enter(&rivals, &set->original);
    struct entrants challengers = add_challengers(set, plan, winner == &set->original);
    struct candidate_state *best = choose_challenger(set, &challengers, winner_us);
    bool has_won = best && beats_rivals(set, best, &rivals) && finals_confirm(set, best);
    for (size_t i = 0; i < challengers.count; i++) {
        if (!has_won)
            skip(challengers.states[i], "a chain of launches has shown no gain");
        else if (challengers.states[i]->status == STATUS_OK)
            credit_gain(challengers.states[i], winner);
    }
    return has_won ? best : winner;
}
