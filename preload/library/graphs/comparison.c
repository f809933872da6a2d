#include "preload/library/graphs/comparison.h"

#include "policy/base/base.h"

#include <stdlib.h>

#define LEAST_GAIN 1.02

static unsigned count_forms(const struct comparison *comparison)
{
    return FORM_COUNT - comparison->first;
}

struct launch_timer *comparison_next(struct comparison *comparison, enum form *form)
{
    unsigned round = comparison->replays / count_forms(comparison);
    if (round == COMPARISON_ROUNDS)
        return NULL;
    /* The order turns, in case the program's replays differ in a cycle of their own. */
    *form = comparison->first + (comparison->replays++ + round) % count_forms(comparison);
    return &comparison->timers[*form * COMPARISON_ROUNDS + round];
}

static int compare_times(const void *one, const void *other)
{
    double difference = *(const double *)one - *(const double *)other;
    return (difference > 0) - (difference < 0);
}

static CUresult read_median(const struct launch_timer *timers, double *median)
{
    double us[COMPARISON_ROUNDS];
    for (size_t i = COMPARISON_ROUNDS; i-- > 0;) {
        CUresult result =
            timers[i].end ? launch_timer_read(&timers[i], &us[i]) : CUDA_ERROR_INVALID_HANDLE;
        if (result != CUDA_SUCCESS)
            return result;
    }
    qsort(us, COUNT_OF(us), sizeof *us, compare_times);
    *median = us[COMPARISON_ROUNDS / 2];
    return CUDA_SUCCESS;
}

bool comparison_judge(const struct comparison *comparison, enum form *best, double us[FORM_COUNT])
{
    *best = comparison->first;
    for (enum form form = 0; form < FORM_COUNT; form++) {
        us[form] = 0;
        if (read_median(&comparison->timers[(size_t)form * COMPARISON_ROUNDS], &us[form]) ==
            CUDA_ERROR_NOT_READY)
            return false;
        if (us[form] > 0 && us[form] * LEAST_GAIN < us[*best])
            *best = form;
    }
    return true;
}

void comparison_free(struct comparison *comparison)
{
    for (size_t i = 0; comparison && i < COUNT_OF(comparison->timers); i++)
        launch_timer_clear(&comparison->timers[i]);
    free(comparison);
}
