#include "preload/library/graphs/allowance.h"

#include "policy/base/base.h"
#include "policy/base/clock.h"
#include "preload/library/core/state.h"

#include <pthread.h>

/* Of the time since the first graph. A quarter of what winners save in graphs is added. */
#define SHARE 0.004

static const struct {
    int64_t fixed_us;
    int64_t node_us;
    int64_t first_us; /* What is allowed from the start. */
} prices[] = {
    [EXPENSE_COPY] = {5, 4, 100000},
    [EXPENSE_SUBSTITUTE] = {40, 9, 50000},
    [EXPENSE_TIMED_REPLAY] = {80, 9, 3000},
    [EXPENSE_UPDATE] = {1, 6, 50000},
};

static _Atomic int64_t spent_us[COUNT_OF(prices)];
static _Atomic int64_t saved_ns;
static double began_ms;

static void begin(void)
{
    began_ms = clock_now_ms();
}

static int64_t price_us(enum expense expense, size_t node_count)
{
    return prices[expense].fixed_us + prices[expense].node_us * (int64_t)node_count;
}

bool allowance_covers(enum expense expense, size_t node_count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, begin);
    double left_us = (clock_now_ms() - began_ms) * 1e3 * SHARE + (double)saved_ns / 1e3 / 4 +
                     (double)(prices[expense].first_us - spent_us[expense]);
    if (expense == EXPENSE_TIMED_REPLAY)
        return left_us >= (double)price_us(expense, node_count);
    /* A trace and a profile are to show every replay, whatever that costs. */
    return left_us > 0 || process_state.reporting || process_state.profiling;
}

void allowance_pay(enum expense expense, size_t node_count)
{
    spent_us[expense] += price_us(expense, node_count);
}

void allowance_add_saving(double us)
{
    saved_ns += (int64_t)(us * 1e3);
}
