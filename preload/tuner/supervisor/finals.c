#include "preload/tuner/supervisor/finals.h"

#include "policy/base/clock.h"

#include <stdlib.h>

#define MAX_FINALISTS 8
#define REPEATED_NOISE 0.05

#define MAX_PAIRED_ROUNDS 6
#define LEAST_PAIRED_SAMPLES 3

/* A gap that one burst each settles. It shrinks with the square of the bursts. */
#define CLEAR_GAP 0.25

/* An interim winner has had one burst against the original. */
#define LEAST_INTERIM_GAIN 0.1

/* Each round times the fastest few again, unless they are too far behind the best. */
static const struct round {
    size_t places;
    double cutoff;
} rounds[] = {{MAX_FINALISTS, 1 + CLEAR_GAP}, {5, 1.08}, {3, 1.04}, {2, 1.02}};

#define ROUND_COUNT (COUNT_OF(rounds))

/* A burst's time is uncertain by about 0.05 microseconds, however short the kernel. Where that is
 * much of the least gain, the rounds are repeated. */
#define SHORT_KERNEL_US 10
#define SHORT_REPEATS 2

_Static_assert((1 + SHORT_REPEATS * ROUND_COUNT) * PROTOCOL_MAX_SAMPLES <= SAMPLES_MAX,
               "the last rounds would not count");

/* The field is drawn anew each time, so that one unlucky first burst does not count for ever. False
 * if the rounds are over. */
static bool run_round(struct candidate_set *set, const struct round *round)
{
    struct candidate_state *finalists[MAX_FINALISTS];
    size_t count = 0;
    while (count < round->places &&
           (finalists[count] = candidate_set_best(set, finalists, count)) &&
           candidate_us(finalists[count]) <= candidate_us(finalists[0]) * round->cutoff)
        count++;
    if (count < 2 || clock_now_ms() >= set->search_deadline)
        return false;
    for (size_t i = 0; i < count; i++)
        candidate_set_order(set, finalists[i], ORDER_TIME);
    return true;
}

static void run_rounds(struct candidate_set *set)
{
    size_t repeats =
        candidate_us(candidate_set_best(set, NULL, 0)) < SHORT_KERNEL_US ? SHORT_REPEATS : 1;
    for (size_t i = 0; i < repeats * ROUND_COUNT; i++)
        if (!run_round(set, &rounds[i / repeats]))
            return;
}

static bool is_decided(const struct candidate_set *set, const struct candidate_state *challenger,
                       int round)
{
    const struct candidate_state *original = &set->original;
    if (challenger->samples.count < LEAST_PAIRED_SAMPLES)
        return false;
    double lead = 1 - SAMPLES_LEAST_GAIN - candidate_us(challenger) / candidate_us(original);
    double bursts = fmin(round, (double)challenger->samples.count / LEAST_PAIRED_SAMPLES);
    double gap = CLEAR_GAP / (bursts * bursts);
    return samples_beat(&challenger->samples, &original->samples) ? lead > gap : lead < -gap;
}

static bool is_far_ahead(const struct candidate_set *set, const struct candidate_state *challenger)
{
    return samples_are_far_apart(candidate_us(challenger),
                                 fmin(candidate_us(&set->original), set->client->original_us));
}

/* The samples that made it the best were the lucky ones, so they do not count here. */
static bool beats_original(struct candidate_set *set, struct candidate_state *challenger)
{
    struct candidate_state *pair[] = {&set->original, challenger};
    double slower_us = fmax(candidate_us(pair[0]), candidate_us(pair[1]));
    pair[0]->samples.count = pair[1]->samples.count = 0;
    for (int round = 0; round < MAX_PAIRED_ROUNDS && !is_decided(set, challenger, round); round++) {
        if (round >= LEAST_PAIRED_SAMPLES && clock_now_ms() >= set->search_deadline)
            break;
        pair[0]->rough_us = pair[1]->rough_us = slower_us;
        if (!candidate_set_order(set, pair[round % 2], ORDER_TIME) ||
            !candidate_set_order(set, pair[1 - round % 2], ORDER_TIME))
            return false;
    }
    return samples_beat(&challenger->samples, &set->original.samples);
}

/* Threads contend for a maximum only until it is reached. Tiny blocks ease that on the first
 * launch, and make all later ones slower. */
static bool holds_when_repeated(struct candidate_set *set, struct candidate_state *challenger)
{
    if (!challenger->recompiled || !ptx_kernel_facts(set->recompiler.kernel)->retries)
        return true;
    /* Its own results may be no fit input for the original, which is nothing against it. */
    struct candidate_state original = {.build.code = MESSAGE_EMPTY};
    bool is_timed = candidate_set_order(set, &original, ORDER_REPEAT);
    error_clear(&original.detail);
    free(original.function);
    if (!is_timed)
        return true;
    if (candidate_set_order(set, challenger, ORDER_REPEAT) &&
        challenger->repeated_us > original.repeated_us * (1 + REPEATED_NOISE)) {
        challenger->status = STATUS_SKIPPED;
        error_format(&challenger->detail,
                     "it is slower than the original when the launch is repeated");
    }
    return challenger->status == STATUS_OK;
}

bool finals_confirm(struct candidate_set *set, struct candidate_state *challenger)
{
    return holds_when_repeated(set, challenger) &&
           candidate_set_order(set, challenger, ORDER_CONFIRM);
}

bool finals_admit_interim(struct candidate_set *set, struct candidate_state *challenger)
{
    struct candidate_state *original = &set->original;
    original->rough_us = set->client->original_us;
    if (samples_are_far_apart(candidate_us(challenger), original->rough_us))
        samples_add(&original->samples, original->rough_us);
    else
        candidate_set_order(set, original, ORDER_TIME);
    return isfinite(candidate_us(original)) &&
           candidate_us(challenger) < candidate_us(original) * (1 - LEAST_INTERIM_GAIN) &&
           finals_confirm(set, challenger);
}

struct candidate_state *finals_run(struct candidate_set *set)
{
    struct candidate_state *original = &set->original;
    set->trial_deadline = set->search_deadline + REQUEST_FINALS_MS;
    original->rough_us = set->client->original_us;
    candidate_set_order(set, original, ORDER_TIME);
    run_rounds(set);
    for (struct candidate_state *best; original->status == STATUS_OK && set->status == STATUS_OK &&
                                       clock_now_ms() < set->trial_deadline &&
                                       (best = candidate_set_best(set, NULL, 0));) {
        if (candidate_us(best) > candidate_us(original) * (1 + CLEAR_GAP))
            break;
        if (finals_confirm(set, best) && (is_far_ahead(set, best) || beats_original(set, best)))
            return best;
        if (best->status == STATUS_OK)
            break;
    }
    return original;
}
