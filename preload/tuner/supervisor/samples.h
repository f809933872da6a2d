/* A candidate's times. Medians, because other work on the GPU causes rare huge samples. */
#ifndef KTUNE_TUNER_SUPERVISOR_SAMPLES_H
#define KTUNE_TUNER_SUPERVISOR_SAMPLES_H

#include <math.h>
#include <stdbool.h>
#include <stddef.h>

#define SAMPLES_MAX 64

/* Starts as {0}. */
struct samples {
    double us[SAMPLES_MAX]; /* In rising order. */
    size_t count;
};

/* Those beyond SAMPLES_MAX are dropped. */
void samples_add(struct samples *samples, double us);

/* Infinite without samples. */
double samples_median(const struct samples *samples);

/* Whether the challenger is faster by 2% and by more than the noise. */
bool samples_beat(const struct samples *challenger, const struct samples *holder);

#endif
