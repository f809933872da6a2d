/* A candidate's times, and what they say. */
#ifndef KTUNE_TUNER_SUPERVISOR_SAMPLES_H
#define KTUNE_TUNER_SUPERVISOR_SAMPLES_H

#include <stdbool.h>
#include <stddef.h>

#define SAMPLES_MAX 72

/* A challenger's least gain, as a share of the holder's time. */
#define SAMPLES_LEAST_GAIN 0.02

/* Starts as {0}. */
struct samples {
    double us[SAMPLES_MAX]; /* In the order in which they were taken. */
    size_t count;
};

/* Those beyond SAMPLES_MAX are dropped. */
void samples_add(struct samples *samples, double us);

/* The mean of those that were not interrupted. None counts as lying further from the middle half
 * than that is wide. Infinite without samples. */
double samples_typical(const struct samples *samples);

/* Whether the challenger is faster by the least gain and by more than the noise. Both were timed in
 * bursts of the same lengths. */
bool samples_beat(const struct samples *challenger, const struct samples *original);

/* Whether further samples of the slower kernel would only cost time. */
bool samples_are_far_apart(double fast_us, double slow_us);

#endif
