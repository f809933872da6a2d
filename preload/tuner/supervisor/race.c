#include "preload/tuner/supervisor/race.h"

#include "preload/common/clock.h"

#define MAX_FINALISTS 8

/* After the budget, the winner's checks and its duel get this long. The library waits longer. */
#define FINALS_MS 17000

#define MAX_DUEL_ROUNDS 6
#define LEAST_DUEL_SAMPLES 3

/* A duel whose times are this far apart needs no more rounds. */
#define CLEAR_RATIO 1.25

/* Who is this far behind the best after so many rounds drops out. */
static const double cutoffs[] = {1.25, 1.12, 1.06, 1.03};

static struct entrant *find_best(const struct contest *contest, struct entrant *const *except,
                                 size_t except_count)
{
    struct entrant *best = NULL;
    for (struct entrant *entrant = contest->entrants; entrant; entrant = entrant->hh.next) {
        bool is_excepted = false;
        for (size_t i = 0; i < except_count; i++)
            is_excepted |= entrant == except[i];
        if (!is_excepted && entrant_us(entrant) < entrant_us(best))
            best = entrant;
    }
    return best;
}

/* The field is drawn anew for each round, so that one unlucky first time does not count for ever.
 */
static void run_rounds(struct contest *contest)
{
    for (size_t round = 0; round < sizeof cutoffs / sizeof *cutoffs; round++) {
        struct entrant *field[MAX_FINALISTS];
        size_t count = 0;
        while (count < MAX_FINALISTS && (field[count] = find_best(contest, field, count)) &&
               entrant_us(field[count]) <= entrant_us(field[0]) * cutoffs[round])
            count++;
        if (count < 2 || clock_now_ms() >= contest->search_deadline)
            return;
        for (size_t i = 0; i < count; i++)
            contest_order(contest, field[i], ORDER_TIME);
    }
}

static bool is_decided(const struct contest *contest, const struct entrant *challenger)
{
    const struct entrant *original = &contest->original;
    double ratio = entrant_us(original) / entrant_us(challenger);
    return original->samples.count >= LEAST_DUEL_SAMPLES &&
           challenger->samples.count >= LEAST_DUEL_SAMPLES &&
           (samples_beat(&challenger->samples, &original->samples) ? ratio > CLEAR_RATIO
                                                                   : ratio < 1 / CLEAR_RATIO);
}

/* The samples that made it the best were the lucky ones, so they do not count here. */
static bool duel(struct contest *contest, struct entrant *challenger)
{
    struct entrant *pair[] = {&contest->original, challenger};
    for (int i = 0; i < 2; i++) {
        pair[i]->rough_us = entrant_us(pair[i]);
        pair[i]->samples.count = 0;
    }
    for (int round = 0; round < MAX_DUEL_ROUNDS && !is_decided(contest, challenger); round++) {
        if (round >= LEAST_DUEL_SAMPLES && clock_now_ms() >= contest->search_deadline)
            break;
        if (!contest_order(contest, pair[round % 2], ORDER_TIME) ||
            !contest_order(contest, pair[1 - round % 2], ORDER_TIME))
            return false;
    }
    return samples_beat(&challenger->samples, &contest->original.samples);
}

const struct entrant *race_run(struct contest *contest)
{
    struct entrant *original = &contest->original;
    contest->trial_deadline = contest->search_deadline + FINALS_MS;
    original->rough_us = contest->sandbox->original_us;
    contest_order(contest, original, ORDER_TIME);
    run_rounds(contest);
    for (struct entrant *best; original->status == STATUS_OK && contest->status == STATUS_OK &&
                               clock_now_ms() < contest->trial_deadline &&
                               (best = find_best(contest, NULL, 0));) {
        if (entrant_us(best) > entrant_us(original) * CLEAR_RATIO)
            break;
        if (contest_order(contest, best, ORDER_CONFIRM) && duel(contest, best))
            return best;
        if (best->status == STATUS_OK)
            break;
    }
    return original;
}
