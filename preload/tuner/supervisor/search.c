#include "preload/tuner/supervisor/search.h"

#include "policy/base/hash.h"
#include "preload/tuner/supervisor/search_plans.h"

#include <math.h>

/* A smaller gain may be noise, and is not worth the candidates that follow from it. */
#define LEAST_GAIN 0.01

#define DRAWS 100000
#define MAX_STARTS 4

/* Enough for both ways along the longest axis, and for all pairs of params. */
#define MAX_BATCH ((size_t)2 * POLICY_MAX_PARAMS * POLICY_MAX_PARAMS)

struct descent {
    struct candidate_set *set;
    const struct axis *axes;
    size_t axis_count;
    struct candidate here;
    double us;
    uint64_t draws;
    const struct candidate_state *batch[MAX_BATCH];
    size_t batch_count;
};

static void propose(struct descent *descent, const struct candidate *candidate)
{
    const struct candidate_state *state =
        candidate_set_goes_on(descent->set) ? candidate_set_add(descent->set, candidate) : NULL;
    if (state)
        descent->batch[descent->batch_count++] = state;
}

/* Goes to the best of those proposed, if that is a gain. */
static bool move(struct descent *descent)
{
    candidate_set_try_all(descent->set);
    const struct candidate_state *best = NULL;
    for (size_t i = 0; i < descent->batch_count; i++)
        if (candidate_us(descent->batch[i]) < candidate_us(best))
            best = descent->batch[i];
    descent->batch_count = 0;
    if (!best || candidate_us(best) >= descent->us * (1 - LEAST_GAIN))
        return false;
    descent->here = best->candidate;
    descent->us = candidate_us(best);
    return true;
}

static bool shift(const struct descent *descent, struct candidate *candidate, size_t axis,
                  ptrdiff_t distance)
{
    ptrdiff_t choice = (ptrdiff_t)candidate->choices[axis] + distance;
    if (choice < 0 || choice >= (ptrdiff_t)descent->axes[axis].count)
        return false;
    candidate_choose(candidate, axis, (size_t)choice);
    return true;
}

/* Distances that double cross a long axis in a few moves, and step over gaps that `when` leaves. */
static bool try_axis(struct descent *descent, size_t axis)
{
    for (ptrdiff_t distance = 1; distance < (ptrdiff_t)descent->axes[axis].count; distance *= 2) {
        for (int sign = -1; sign <= 1; sign += 2) {
            struct candidate candidate = descent->here;
            if (shift(descent, &candidate, axis, sign * distance))
                propose(descent, &candidate);
        }
    }
    return move(descent);
}

/* More of one param for less of another is a common trade. Two that go the same way are tried only
 * where `when` ties them, so that one cannot go alone. */
static void propose_pair(struct descent *descent, size_t one, int one_way, size_t other,
                         int other_way)
{
    struct candidate first = descent->here;
    struct candidate second = descent->here;
    if (!shift(descent, &first, one, one_way) || !shift(descent, &second, other, other_way) ||
        (one_way == other_way && candidate_set_admits(descent->set, &first) &&
         candidate_set_admits(descent->set, &second)))
        return;
    shift(descent, &first, other, other_way);
    propose(descent, &first);
}

static bool try_pairs(struct descent *descent)
{
    for (size_t one = 0; one < descent->axis_count; one++)
        for (size_t other = one + 1; other < descent->axis_count; other++)
            for (int ways = 0; ways < 4; ways++)
                propose_pair(descent, one, ways & 1 ? 1 : -1, other, ways & 2 ? 1 : -1);
    return move(descent);
}

/* The same points on every run, so that equal times lead to the same winner. */
static bool draw_start(struct descent *descent)
{
    for (int i = 0; i < DRAWS; i++) {
        for (size_t axis = 0; axis < descent->axis_count; axis++) {
            descent->draws++;
            uint64_t random = hash_bytes(0, &descent->draws, sizeof descent->draws);
            candidate_choose(&descent->here, axis, random % descent->axes[axis].count);
        }
        if (candidate_set_admits(descent->set, &descent->here))
            return true;
    }
    return false;
}

static bool find_start(struct descent *descent, const struct candidate *first)
{
    for (size_t axis = 0; axis < descent->axis_count; axis++)
        candidate_choose(&descent->here, axis, descent->axes[axis].count / 2);
    if (candidate_set_admits(descent->set, &descent->here) || draw_start(descent))
        return true;
    descent->here = *first;
    for (size_t steps = 1; !candidate_set_admits(descent->set, &descent->here); steps++)
        if (!candidate_next_in_group(&descent->here) ||
            (steps % CANDIDATE_STEPS_PER_LOOK == 0 && !candidate_set_goes_on(descent->set)))
            return false;
    return true;
}

static void descend(struct descent *descent)
{
    propose(descent, &descent->here);
    move(descent);
    for (bool moved = true; moved && candidate_set_goes_on(descent->set);) {
        moved = false;
        for (size_t axis = 0; axis < descent->axis_count; axis++)
            moved |= try_axis(descent, axis);
        moved = moved || try_pairs(descent);
    }
}

/* Searches the group of params that begins with this candidate. */
/* Goes to the best of the other keys' winners in this group. False if there is none. */
static bool start_at_neighbour(struct descent *descent, const struct candidate *first)
{
    const struct job *job = descent->set->job;
    for (size_t i = 0; i < record_length(job->request.neighbours) && i < MAX_BATCH; i++) {
        struct candidate_label label;
        struct candidate candidate;
        record_read(json_object_array_get_idx(job->request.neighbours, i), label_members, &label);
        if (label_find(label, job->rule, &candidate) && candidate.variant == first->variant &&
            candidate.group == first->group)
            propose(descent, &candidate);
    }
    return move(descent);
}

/* A winner that no single step improves has been through the whole search under its own key. */
static bool is_still_best(struct descent *descent)
{
    for (size_t axis = 0; axis < descent->axis_count; axis++) {
        for (int way = -1; way <= 1; way += 2) {
            struct candidate candidate = descent->here;
            if (shift(descent, &candidate, axis, way))
                propose(descent, &candidate);
        }
    }
    return !move(descent);
}

static void descent_run(struct candidate_set *set, const struct candidate *first)
{
    struct descent descent = {
        .set = set,
        .axes = first->variant->groups[first->group].axes,
        .axis_count = first->variant->param_count,
        .here = *first,
        .us = INFINITY,
    };
    if (start_at_neighbour(&descent, first) ? is_still_best(&descent)
                                            : !find_start(&descent, first))
        return;
    descend(&descent);
    for (int starts = 1; isinf(descent.us) && starts < MAX_STARTS && draw_start(&descent); starts++)
        descend(&descent);
}

/* `auto` lists a space that has at most so many combinations, and so many admitted ones. */
#define SMALL_SPACE 1000000
#define FEW_ADMITTED 64

static bool is_small(const struct candidate_set *set, struct candidate candidate)
{
    size_t admitted = 0;
    for (size_t seen = 0; seen < SMALL_SPACE && admitted <= FEW_ADMITTED; seen++) {
        admitted += candidate_set_admits(set, &candidate);
        if (!candidate_next_in_group(&candidate))
            return admitted <= FEW_ADMITTED;
    }
    return false;
}

static void list(struct candidate_set *set, struct candidate candidate)
{
    size_t steps = 0;
    do {
        bool entered = candidate_set_add(set, &candidate);
        if ((entered || ++steps % CANDIDATE_STEPS_PER_LOOK == 0) && !candidate_set_goes_on(set))
            return;
    } while (candidate_next_in_group(&candidate));
}

/* The searches run in this order, so that a long one cannot use up a short one's time. */
enum stage {
    STAGE_UNCOMPILED, /* Small spaces whose code is there already. */
    STAGE_PLANS,
    STAGE_LISTS,
    STAGE_DESCENTS,
    STAGE_COUNT,
};

static enum stage stage_of(const struct candidate_set *set, const struct candidate *first)
{
    const struct variant *variant = first->variant;
    enum search_method method = set->job->rule->search;
    bool is_compiled = variant->source && source_type_of(variant->source) != SOURCE_IMAGE;
    bool small = is_small(set, *first);
    if (small && !is_compiled)
        return STAGE_UNCOMPILED;
    return (method == SEARCH_AUTO ? small : method == SEARCH_EXHAUSTIVE) ? STAGE_LISTS
                                                                         : STAGE_DESCENTS;
}

static void search_variant(struct candidate_set *set, const struct variant *variant,
                           enum stage stage)
{
    candidate_set_begin_search(set, variant);
    if (variant->recompile && stage == STAGE_PLANS)
        search_plans(set, variant);
    for (size_t group = 0;
         !variant->recompile && stage != STAGE_PLANS && group < variant->group_count; group++) {
        struct candidate first;
        candidate_first(&first, variant, group);
        if (stage_of(set, &first) != stage || !candidate_set_goes_on(set))
            continue;
        if (stage == STAGE_DESCENTS || set->job->rule->search == SEARCH_COORDINATE)
            descent_run(set, &first);
        else
            list(set, first);
    }
}

/* A search that runs again finds its earlier candidates judged, and goes on from there. */
static void search_variants(struct candidate_set *set)
{
    const struct rule *rule = set->job->rule;
    for (enum stage stage = 0; stage < STAGE_COUNT; stage++)
        for (size_t i = 0; i < rule->variant_count; i++)
            if (!set->is_patient || candidate_set_was_slow(set, &rule->variants[i]))
                search_variant(set, &rule->variants[i], stage);
    candidate_set_begin_search(set, NULL);
    candidate_set_try_all(set);
}

void search_run(struct candidate_set *set)
{
    search_variants(set);
    set->is_patient = true;
    search_variants(set);
    search_plans_exclude_races(set);
}
