#include "preload/tuner/supervisor/search_plans.h"

#include "preload/tuner/supervisor/finals.h"

#include <math.h>

/* Beside the neighbours' winners, only so many of the first plans are tried. */
#define PLANS_BESIDE_NEIGHBOURS 6

#define MAX_ROUNDS 3

/* The interim winner is the best of so many, which compile at once on a usual machine. */
#define INTERIM_PLANS 8

/* A smaller gain may be noise, and is not worth another round. */
#define LEAST_GAIN 0.03

static struct candidate_state *find_best(const struct candidate_set *set,
                                         const struct variant *variant, bool only_general)
{
    struct candidate_state *best = NULL;
    for (struct candidate_state *state = set->states; state; state = state->hh.next)
        if (state->recompiled && state->candidate.variant == variant &&
            !(only_general && state->recompiled->plan.constants) &&
            candidate_us(state) < candidate_us(best))
            best = state;
    return best;
}

struct candidate_state *search_plans_best_general(const struct candidate_set *set,
                                                  const struct variant *variant)
{
    return find_best(set, variant, true);
}

static size_t add_plans(struct candidate_set *set, const struct variant *variant,
                        const struct ptx_plan *plans, size_t count)
{
    size_t added = 0;
    for (size_t i = 0; i < count && candidate_set_goes_on(set); i++)
        added += candidate_set_add_plan(set, variant, &plans[i]) != NULL;
    return added;
}

static size_t add_neighbours(struct candidate_set *set, const struct variant *variant)
{
    json_object *neighbours = set->job->request.neighbours;
    size_t added = 0;
    for (size_t i = 0; i < record_length(neighbours); i++) {
        struct candidate_label label;
        record_read(json_object_array_get_idx(neighbours, i), label_members, &label);
        struct ptx_plan plan;
        if (!text_equals(label.variant, variant->name) ||
            !ptx_plan_parse(record_text_or(label.params, LABEL_PLAN, ""), &plan))
            continue;
        /* It has to earn that again, after the finals. */
        plan.overlap = false;
        added += add_plans(set, variant, &plan, 1);
    }
    return added;
}

static size_t add_general(struct candidate_set *set, const struct candidate_state *state)
{
    struct ptx_plan plan = state->recompiled->plan;
    plan.constants = false;
    return add_plans(set, state->candidate.variant, &plan, 1);
}

static bool regroups_threads(const struct candidate_state *state)
{
    const struct recompiled_source *source = state->recompiled;
    return source && ptx_plan_transformations(&source->plan) &
                         (1U << TRANSFORM_RESHAPE | 1U << TRANSFORM_MERGE);
}

/* As by a fused rounding. */
static bool differs_without_regrouping(const struct candidate_set *set,
                                       const struct candidate_state *regrouped)
{
    const struct ptx_plan *own = &regrouped->recompiled->plan;
    for (const struct candidate_state *state = set->states; state; state = state->hh.next)
        if (state->recompiled && state->status == STATUS_MISMATCH && !regroups_threads(state) &&
            state->recompiled->plan.constants == own->constants &&
            state->recompiled->plan.no_alias == own->no_alias)
            return true;
    return false;
}

/* If the grouping of threads changes the results, the kernel may have a data race. Other groupings
 * would then have matched only by luck. */
void search_plans_exclude_races(struct candidate_set *set)
{
    bool may_race = false;
    for (const struct candidate_state *state = set->states; state; state = state->hh.next)
        may_race |= regroups_threads(state) && state->status == STATUS_MISMATCH &&
                    !differs_without_regrouping(set, state);
    for (struct candidate_state *state = set->states; may_race && state; state = state->hh.next) {
        if (!regroups_threads(state) || state->status != STATUS_OK || state->is_waiting)
            continue;
        state->status = STATUS_SKIPPED;
        state->may_race = true;
        error_format(&state->detail, "another grouping of the threads gave other results, so the "
                                     "kernel may have a data race");
    }
}

static void try_plans(struct candidate_set *set)
{
    candidate_set_try_all(set);
    search_plans_exclude_races(set);
}

/* It folds no constants, since it will not be tuned again if they change. The plans are taken
 * from all over the list, whose first ones keep the launch's shape. */
static void find_interim(struct candidate_set *set, const struct variant *variant,
                         const struct ptx_plan *plans, size_t count)
{
    static const size_t places[INTERIM_PLANS] = {0, 2, 5, 6, 7, 8, 9, 11};
    for (size_t i = 0; i < INTERIM_PLANS && places[i] < count; i++) {
        struct ptx_plan plan = plans[places[i]];
        plan.constants = false;
        add_plans(set, variant, &plan, 1);
    }
    try_plans(set);
    struct candidate_state *best = find_best(set, variant, true);
    if (best && finals_admit_interim(set, best))
        set->tell_interim(set, best);
    set->tell_interim = NULL;
}

/* It is a candidate again, so that this search shows if it is wrong. */
static void resume_interim(struct candidate_set *set, const struct variant *variant)
{
    const struct request *request = &set->job->request;
    struct ptx_plan plan;
    if (text_equals(request->interim_variant, variant->name) &&
        ptx_plan_parse(text_or_empty(request->interim_plan), &plan) && candidate_set_goes_on(set))
        set->interim = candidate_set_add_plan(set, variant, &plan);
}

static void refine(struct candidate_set *set, const struct variant *variant)
{
    const struct recompiler *recompiler = &set->recompiler;
    struct ptx_plan plans[PTX_MAX_PLANS];
    double us = INFINITY;
    for (int round = 0;; round++) {
        try_plans(set);
        const struct candidate_state *best = find_best(set, variant, false);
        if (!best)
            return;
        add_general(set, best);
        if (round == MAX_ROUNDS || candidate_us(best) > us * (1 - LEAST_GAIN))
            return;
        us = candidate_us(best);
        add_plans(set, variant, plans,
                  ptx_plans_near(recompiler->kernel, &recompiler->launch, &best->recompiled->plan,
                                 plans));
    }
}

void search_plans(struct candidate_set *set, const struct variant *variant)
{
    struct recompiler *recompiler = &set->recompiler;
    struct error error = {0};
    if (!expression_holds(variant->when, &set->job->scope)) {
        candidate_set_exclude(set, variant, "its `when` does not hold");
    } else if (!recompiler->kernel && recompiler_open(recompiler, set->job, &error) < 0) {
        candidate_set_exclude(set, variant, error_text(&error));
        recompiler_clear(recompiler);
    } else {
        recompiler->launch.allowed = variant->recompile;
        struct ptx_plan plans[PTX_MAX_PLANS];
        size_t count = ptx_plans_first(recompiler->kernel, &recompiler->launch, plans);
        /* An output that already holds the answer would make the launch prove nothing. */
        if (!set->client->has_job && !set->client->write_only && set->job->rule->variant_count == 1)
            set->client->write_only = recompiler_list_write_only(recompiler);
        if (!set->client->has_job && ptx_kernel_facts(recompiler->kernel)->follows_pointers)
            set->client->checks_pointers = set->job->request.checks_pointers;
        if (set->tell_interim)
            find_interim(set, variant, plans, count);
        else
            resume_interim(set, variant);
        size_t added = add_neighbours(set, variant);
        added +=
            add_plans(set, variant, plans,
                      added && count > PLANS_BESIDE_NEIGHBOURS ? PLANS_BESIDE_NEIGHBOURS : count);
        if (added) {
            refine(set, variant);
            try_plans(set);
        } else if (candidate_set_goes_on(set)) {
            candidate_set_exclude(set, variant,
                                  "none of its transformations applies to this kernel");
        }
    }
    error_clear(&error);
}
