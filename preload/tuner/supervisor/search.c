#include "preload/tuner/supervisor/search.h"

#include "preload/tuner/supervisor/descent.h"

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

static bool is_listed(const struct candidate_set *set, const struct candidate *first)
{
    enum search_method method = set->job->rule->search;
    return method == SEARCH_AUTO ? is_small(set, *first) : method == SEARCH_EXHAUSTIVE;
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

/* The small spaces go first, so that a large one cannot use up their time. */
void search_run(struct candidate_set *set)
{
    const struct rule *rule = set->job->rule;
    for (int listing = 1; listing >= 0; listing--) {
        for (const struct variant *variant = rule->variants;
             variant < rule->variants + rule->variant_count; variant++) {
            for (size_t group = 0; group < variant->group_count; group++) {
                struct candidate first;
                candidate_first(&first, variant, group);
                if (is_listed(set, &first) != listing || !candidate_set_goes_on(set))
                    continue;
                if (listing)
                    list(set, first);
                else
                    descent_run(set, &first);
            }
        }
    }
    candidate_set_try_all(set);
}
