#include "preload/tuner/supervisor/samples.h"

#define LEAST_GAIN 0.02

/* Where code lies in memory changes a short kernel's time by about this much. */
#define LEAST_GAIN_US 0.1
#define STANDARD_ERRORS 3

/* For normal noise: its deviation over its median deviation, times the median's loss against the
 * mean. */
#define ERROR_PER_DEVIATION (1.4826 * 1.2533)

void samples_add(struct samples *samples, double us)
{
    if (samples->count == SAMPLES_MAX)
        return;
    size_t place = samples->count++;
    for (; place > 0 && samples->us[place - 1] > us; place--)
        samples->us[place] = samples->us[place - 1];
    samples->us[place] = us;
}

double samples_median(const struct samples *samples)
{
    size_t count = samples->count;
    return count ? (samples->us[(count - 1) / 2] + samples->us[count / 2]) / 2 : INFINITY;
}

static double standard_error(const struct samples *samples)
{
    double median = samples_median(samples);
    struct samples deviations = {0};
    for (size_t i = 0; i < samples->count; i++)
        samples_add(&deviations, fabs(samples->us[i] - median));
    return ERROR_PER_DEVIATION * samples_median(&deviations) / sqrt((double)samples->count);
}

bool samples_beat(const struct samples *challenger, const struct samples *holder)
{
    if (!challenger->count || !holder->count)
        return false;
    double gain = samples_median(holder) - samples_median(challenger);
    return gain > LEAST_GAIN * samples_median(holder) && gain > LEAST_GAIN_US &&
           gain > STANDARD_ERRORS * hypot(standard_error(challenger), standard_error(holder));
}
