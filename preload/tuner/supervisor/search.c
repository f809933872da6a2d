#include "preload/tuner/supervisor/search.h"

#include "preload/tuner/supervisor/descent.h"

/* `auto` lists a space that has at most so many combinations, and so many admitted ones. */
#define SMALL_SPACE 1000000
#define FEW_ADMITTED 64

static bool is_small(const struct contest *contest, struct candidate candidate)
{
    size_t admitted = 0;
    for (size_t seen = 0; seen < SMALL_SPACE && admitted <= FEW_ADMITTED; seen++) {
        admitted += contest_admits(contest, &candidate);
        if (!search_step(&candidate))
            return admitted <= FEW_ADMITTED;
    }
    return false;
}

static bool is_listed(const struct contest *contest, const struct candidate *first)
{
    enum search_method method = contest->job->rule->search;
    return method == SEARCH_AUTO ? is_small(contest, *first) : method == SEARCH_EXHAUSTIVE;
}

static void list(struct contest *contest, struct candidate candidate)
{
    size_t steps = 0;
    do {
        bool entered = contest_enter(contest, &candidate);
        if ((entered || ++steps % SEARCH_STEPS_PER_LOOK == 0) && !contest_goes_on(contest))
            return;
    } while (search_step(&candidate));
}

/* The small spaces go first, so that a large one cannot use up their time. */
void search_run(struct contest *contest)
{
    const struct rule *rule = contest->job->rule;
    for (int listing = 1; listing >= 0; listing--) {
        for (const struct variant *variant = rule->variants;
             variant < rule->variants + rule->variant_count; variant++) {
            for (size_t group = 0; group < variant->group_count; group++) {
                struct candidate first;
                candidate_first(&first, variant, group);
                if (is_listed(contest, &first) != listing || !contest_goes_on(contest))
                    continue;
                if (listing)
                    list(contest, first);
                else
                    descent_run(contest, &first);
            }
        }
    }
    contest_settle(contest);
}
