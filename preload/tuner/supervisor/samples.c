#include "preload/tuner/supervisor/samples.h"

#include <math.h>

/* Where code lies in memory changes a short kernel's time by about this much. */
#define LEAST_GAIN_US 0.1
#define STANDARD_ERRORS 3

/* For normal noise: its deviation over its median deviation, times the median's loss against the
 * mean. */
#define ERROR_PER_DEVIATION (1.4826 * 1.2533)

/* Another process's turn on the GPU adds a little over TURN_US to a sample, and to most samples of
 * a kernel that takes a millisecond. Short of that, the bounds keep a kernel's own jitter from
 * passing for a turn. */
#define TURN_US 2000
#define LEAST_TURN_US 200
#define LEAST_TURN_SHARE 0.1
#define MOST_TURN_SHARE 0.5

#define LEAST_PAIRS 3

/* Taking turns with another process doubles a long kernel's time. Nothing else that disturbs a
 * sample comes near the margin. */
#define FAR_FACTOR 3
#define FAR_MARGIN_US 50000

void samples_add(struct samples *samples, double us)
{
    if (samples->count < SAMPLES_MAX)
        samples->us[samples->count++] = us;
}

static void insert(struct samples *sorted, double us)
{
    size_t place = sorted->count++;
    for (; place > 0 && sorted->us[place - 1] > us; place--)
        sorted->us[place] = sorted->us[place - 1];
    sorted->us[place] = us;
}

static double median(const struct samples *sorted)
{
    return (sorted->us[(sorted->count - 1) / 2] + sorted->us[sorted->count / 2]) / 2;
}

static double longest_uninterrupted(const struct samples *samples)
{
    double least = INFINITY;
    for (size_t i = 0; i < samples->count; i++)
        least = fmin(least, samples->us[i]);
    double turn = fmin(fmax(TURN_US, LEAST_TURN_SHARE * least), MOST_TURN_SHARE * least);
    return least + fmax(turn, LEAST_TURN_US);
}

/* A short kernel's samples form a fast and a slow group, by their place in a burst. Dropping the
 * outer ones would let a single sample that changes groups outweigh all the others. */
static double fenced_mean(const struct samples *sorted)
{
    size_t quarter = (sorted->count + 1) / 4;
    double low = sorted->us[quarter];
    double high = sorted->us[sorted->count - 1 - quarter];
    double sum = 0;
    for (size_t i = 0; i < sorted->count; i++)
        sum += fmin(fmax(sorted->us[i], low - (high - low)), high + (high - low));
    return sum / (double)sorted->count;
}

double samples_typical(const struct samples *samples)
{
    struct samples sorted = {0};
    double limit = longest_uninterrupted(samples);
    for (size_t i = 0; i < samples->count; i++)
        if (samples->us[i] <= limit)
            insert(&sorted, samples->us[i]);
    return sorted.count ? fenced_mean(&sorted) : INFINITY;
}

/* A sample's place in its burst shifts it by up to a microsecond, so each is compared with the
 * other's at the same place. Infinite for too few such pairs within the limits. */
static double standard_error(const struct samples *one, double one_limit,
                             const struct samples *other, double other_limit)
{
    struct samples gaps = {0};
    for (size_t i = 0; i < one->count && i < other->count; i++)
        if (one->us[i] <= one_limit && other->us[i] <= other_limit)
            insert(&gaps, one->us[i] - other->us[i]);
    if (gaps.count < LEAST_PAIRS)
        return INFINITY;
    struct samples deviations = {0};
    for (size_t i = 0; i < gaps.count; i++)
        insert(&deviations, fabs(gaps.us[i] - median(&gaps)));
    /* Few pairs tend to lie closer together than the noise would have them. */
    return ERROR_PER_DEVIATION * median(&deviations) / sqrt((double)(gaps.count - LEAST_PAIRS + 1));
}

bool samples_beat(const struct samples *challenger, const struct samples *original)
{
    double gain = samples_typical(original) - samples_typical(challenger);
    double noise = standard_error(challenger, longest_uninterrupted(challenger), original,
                                  longest_uninterrupted(original));
    if (isinf(noise))
        noise = standard_error(challenger, INFINITY, original, INFINITY);
    return gain > SAMPLES_LEAST_GAIN * samples_typical(original) && gain > LEAST_GAIN_US &&
           gain > STANDARD_ERRORS * noise;
}

bool samples_are_far_apart(double fast_us, double slow_us)
{
    return slow_us > FAR_FACTOR * fast_us + FAR_MARGIN_US;
}
