#include "preload/tuner/supervisor/race.h"

#include "preload/common/clock.h"

#define MAX_FINALISTS 8

/* After the budget, the winner's checks and its duel get this long. The library waits longer. */
#define FINALS_MS 17000

#define MAX_DUEL_ROUNDS 6
#define LEAST_DUEL_SAMPLES 3

/* A gap that one burst each settles. It shrinks with the square of the bursts. */
#define CLEAR_GAP 0.25

/* Each round times the fastest few again, unless they are too far behind the best. */
static const struct round {
    size_t places;
    double cutoff;
} rounds[] = {{MAX_FINALISTS, 1 + CLEAR_GAP}, {5, 1.08}, {3, 1.04}, {2, 1.02}};

#define ROUND_COUNT (sizeof rounds / sizeof *rounds)

/* A burst's time is uncertain by about 0.05 microseconds, however short the kernel. Where that is
 * much of the least gain, the rounds are repeated. */
#define SHORT_KERNEL_US 10
#define SHORT_REPEATS 2

_Static_assert((1 + SHORT_REPEATS * ROUND_COUNT) * PROTOCOL_MAX_SAMPLES <= SAMPLES_MAX,
               "the last rounds would not count");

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

/* The field is drawn anew each time, so that one unlucky first burst does not count for ever. False
 * if the race is over. */
static bool run_round(struct contest *contest, const struct round *round)
{
    struct entrant *field[MAX_FINALISTS];
    size_t count = 0;
    while (count < round->places && (field[count] = find_best(contest, field, count)) &&
           entrant_us(field[count]) <= entrant_us(field[0]) * round->cutoff)
        count++;
    if (count < 2 || clock_now_ms() >= contest->search_deadline)
        return false;
    for (size_t i = 0; i < count; i++)
        contest_order(contest, field[i], ORDER_TIME);
    return true;
}

static void run_rounds(struct contest *contest)
{
    size_t repeats = entrant_us(find_best(contest, NULL, 0)) < SHORT_KERNEL_US ? SHORT_REPEATS : 1;
    for (size_t i = 0; i < repeats * ROUND_COUNT; i++)
        if (!run_round(contest, &rounds[i / repeats]))
            return;
}

static bool is_decided(const struct contest *contest, const struct entrant *challenger, int round)
{
    const struct entrant *original = &contest->original;
    if (challenger->samples.count < LEAST_DUEL_SAMPLES)
        return false;
    double lead = 1 - SAMPLES_LEAST_GAIN - entrant_us(challenger) / entrant_us(original);
    double bursts = fmin(round, (double)challenger->samples.count / LEAST_DUEL_SAMPLES);
    double gap = CLEAR_GAP / (bursts * bursts);
    return samples_beat(&challenger->samples, &original->samples) ? lead > gap : lead < -gap;
}

/* The samples that made it the best were the lucky ones, so they do not count here. */
static bool duel(struct contest *contest, struct entrant *challenger)
{
    struct entrant *pair[] = {&contest->original, challenger};
    double slower_us = fmax(entrant_us(pair[0]), entrant_us(pair[1]));
    pair[0]->samples.count = pair[1]->samples.count = 0;
    for (int round = 0; round < MAX_DUEL_ROUNDS && !is_decided(contest, challenger, round);
         round++) {
        if (round >= LEAST_DUEL_SAMPLES && clock_now_ms() >= contest->search_deadline)
            break;
        pair[0]->rough_us = pair[1]->rough_us = slower_us;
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
        if (entrant_us(best) > entrant_us(original) * (1 + CLEAR_GAP))
            break;
        if (contest_order(contest, best, ORDER_CONFIRM) && duel(contest, best))
            return best;
        if (best->status == STATUS_OK)
            break;
    }
    return original;
}
