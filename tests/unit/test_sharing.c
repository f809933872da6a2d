/* What a tuner in the background takes of the GPU and of the cores. The times here are hours,
 * beside which those that really pass are nothing. */
#include "preload/tuner/supervisor/sharing.h"
#include "tests/unit/support/child.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#define HOUR_MS 3.6e6
#define SHARE 0.1

static struct gpu_allowance begin(struct request request)
{
    struct gpu_allowance allowance;
    gpu_allowance_begin(&allowance, &request);
    return allowance;
}

static struct gpu_allowance begin_bounded(double credit_ms)
{
    return begin(
        (struct request){.is_background = true, .gpu_share = SHARE, .gpu_credit_ms = credit_ms});
}

static void let_pass(struct gpu_allowance *allowance, double hours)
{
    allowance->counted_until_ms -= hours * HOUR_MS;
}

/* How many hours the trials wait for one. */
static double wait_for_an_hour(struct gpu_allowance *allowance)
{
    return gpu_allowance_delay_ms(allowance, HOUR_MS) / HOUR_MS;
}

#define assert_hours(hours, expected) assert_float_equal(hours, expected, 0.05)

static void only_the_background_is_bounded_and_a_whole_share_lifts_that(void **state)
{
    (void)state;
    struct gpu_allowance unbounded[] = {
        begin((struct request){.gpu_share = SHARE}),
        begin((struct request){.is_background = true, .gpu_share = 1})};
    for (size_t i = 0; i < COUNT_OF(unbounded); i++) {
        gpu_allowance_spend(&unbounded[i], HOUR_MS);
        gpu_allowance_add_gain(&unbounded[i], 1, 2);
        assert_true(wait_for_an_hour(&unbounded[i]) == 0);
        assert_hours(unbounded[i].spent_ms / HOUR_MS, 1);
    }
}

static void credit_is_used_at_once_and_the_rest_at_the_share(void **state)
{
    (void)state;
    struct gpu_allowance allowance = begin_bounded(HOUR_MS);
    assert_true(wait_for_an_hour(&allowance) == 0);
    gpu_allowance_spend(&allowance, HOUR_MS);
    assert_hours(wait_for_an_hour(&allowance), 10);
    let_pass(&allowance, 4);
    assert_hours(wait_for_an_hour(&allowance), 6);
    let_pass(&allowance, 7);
    assert_true(wait_for_an_hour(&allowance) == 0);
}

static void a_trial_that_took_longer_is_paid_for(void **state)
{
    (void)state;
    struct gpu_allowance allowance = begin_bounded(0);
    gpu_allowance_spend(&allowance, 2 * HOUR_MS);
    assert_hours(wait_for_an_hour(&allowance), 30);
}

static void a_long_pause_earns_no_long_burst(void **state)
{
    (void)state;
    struct gpu_allowance allowance = begin_bounded(0);
    let_pass(&allowance, 1000);
    assert_true(wait_for_an_hour(&allowance) == 0);
    gpu_allowance_spend(&allowance, HOUR_MS);
    assert_hours(wait_for_an_hour(&allowance), 10);
}

static void nothing_is_earned_before_the_share_begins(void **state)
{
    (void)state;
    struct gpu_allowance allowance = begin((struct request){
        .is_background = true, .gpu_share = SHARE, .gpu_share_delay_ms = 5 * HOUR_MS});
    let_pass(&allowance, 4);
    gpu_allowance_delay_ms(&allowance, HOUR_MS);
    assert_hours(allowance.credit_ms / HOUR_MS, 0);
    let_pass(&allowance, 6);
    assert_hours(wait_for_an_hour(&allowance), 5);
}

static double share_after_gain(double kernel_share, double speedup)
{
    struct gpu_allowance allowance = begin_bounded(0);
    gpu_allowance_add_gain(&allowance, kernel_share, speedup);
    return allowance.share;
}

static void an_interim_winner_earns_less_than_it_saves(void **state)
{
    (void)state;
    assert_true(share_after_gain(0.2, 2) > SHARE && share_after_gain(0.2, 2) < SHARE + 0.1);
    assert_true(share_after_gain(50, 1000) < 1);
    assert_true(share_after_gain(0, 2) == SHARE);
    assert_true(share_after_gain(1, 0.5) == SHARE);
    assert_true(share_after_gain(1, NAN) == SHARE);
}

/* The priority of the test's own session must stay. */
static int yield_in_new_session(const void *unused)
{
    (void)unused;
    assert_true(setsid() > 0);
    sharing_yield_cores();
    return getpriority(PRIO_PROCESS, 0);
}

static void the_tuner_takes_the_lowest_priority(void **state)
{
    (void)state;
    assert_int_equal(child_run("", yield_in_new_session, NULL).status, 19);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(only_the_background_is_bounded_and_a_whole_share_lifts_that),
        UNIT_TEST(credit_is_used_at_once_and_the_rest_at_the_share),
        UNIT_TEST(a_trial_that_took_longer_is_paid_for),
        UNIT_TEST(a_long_pause_earns_no_long_burst),
        UNIT_TEST(nothing_is_earned_before_the_share_begins),
        UNIT_TEST(an_interim_winner_earns_less_than_it_saves),
        UNIT_TEST(the_tuner_takes_the_lowest_priority),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
