#include "preload/library/graphs/allowance.h"

#include "policy/base/base.h"
#include "policy/base/clock.h"
#include "preload/library/core/state.h"

#include <pthread.h>

#define SHARE_OF_SAVED 0.25

/* A graph that ktune stops following can no longer be tuned. */
#define SHARE_OF_UNDECIDED 0.02

struct allowance {
    int64_t first_us; /* What is allowed from the start. */
    double share;     /* Of the time since the first graph. */
};

/* Under `auto` nobody has said that a graph is worth tuning, and some programs update theirs at
 * each replay. */
static const struct {
    int64_t fixed_us;
    int64_t node_us;
    struct allowance own_rules;
    struct allowance automatic;
} prices[] = {
    [EXPENSE_COPY] = {5, 4, {100000, 0.004}, {20000, 0.004}},
    [EXPENSE_SUBSTITUTE] = {40, 9, {50000, 0.004}, {50000, 0.004}},
    [EXPENSE_TIMED_REPLAY] = {80, 9, .automatic = {3000, 0.004}},
    [EXPENSE_RETIMED_REPLAY] = {80, 9, .automatic = {0, 0.001}},
    [EXPENSE_UPDATE] = {1, 6, {50000, 0.004}, {2000, 0}},
};

static _Atomic int64_t spent_us[COUNT_OF(prices)];
static _Atomic int64_t saved_ns;
static _Atomic int64_t undecided_ns;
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
    struct allowance allowance =
        process_state.is_automatic ? prices[expense].automatic : prices[expense].own_rules;
    double left_us = (clock_now_ms() - began_ms) * 1e3 * allowance.share +
                     (double)saved_ns / 1e3 * SHARE_OF_SAVED +
                     (double)(allowance.first_us - spent_us[expense]);
    if (expense == EXPENSE_TIMED_REPLAY || expense == EXPENSE_RETIMED_REPLAY)
        return left_us >= (double)price_us(expense, node_count);
    left_us += (double)undecided_ns / 1e3 * SHARE_OF_UNDECIDED;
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

void allowance_add_undecided(double us)
{
    undecided_ns += (int64_t)(us * 1e3);
}
