/* Whom the race picks. This file stands in for the contest, with bursts as a busy GPU gives them.
 */
#include "policy/base/clock.h"
#include "preload/tuner/supervisor/finals.h"
#include "tests/unit/support/unit.h"

#define CANDIDATES 8
#define RACES 2000
#define BUDGET_MS 1e6

/* A sample's shift by its place in a burst, and the half width of its noise. */
static const double shifts_us[PROTOCOL_MAX_SAMPLES] = {0.4, 0.1, 0.2, 0.2, -0.3, -0.4, -0.4, 0.2};
#define NOISE_US 0.25

static double true_us[1 + CANDIDATES]; /* By number. */
static uint64_t noise_state;
static size_t bursts;

static double draw_noise(void)
{
    noise_state = noise_state * 6364136223846793005ULL + 1442695040888963407ULL;
    return NOISE_US * ((double)(noise_state >> 11) * 0x1p-52 - 1);
}

double candidate_us(const struct candidate_state *state)
{
    return state ? samples_typical(&state->samples) : INFINITY;
}

bool candidate_set_order(struct candidate_set *set, struct candidate_state *state, enum order order)
{
    (void)set;
    for (size_t i = 0; order == ORDER_TIME && i < PROTOCOL_MAX_SAMPLES; i++)
        samples_add(&state->samples, true_us[state->number] + shifts_us[i] + draw_noise());
    bursts += order == ORDER_TIME;
    return true;
}

static int64_t run_finals(void)
{
    struct worker_client client = {.original_us = true_us[0]};
    struct candidate_state states[CANDIDATES] = {0};
    struct candidate_set set = {
        .client = &client, .states = states, .search_deadline = clock_now_ms() + BUDGET_MS};
    for (size_t i = 0; i < CANDIDATES; i++) {
        states[i].number = (int64_t)i + 1;
        states[i].hh.next = i + 1 < CANDIDATES ? &states[i + 1] : NULL;
        candidate_set_order(&set, &states[i], ORDER_TIME);
    }
    return finals_run(&set)->number;
}

/* The last candidate is the one that may differ from the others. */
static size_t count_wins(int64_t number, double original_us, double others_us, double last_us)
{
    true_us[0] = original_us;
    for (size_t i = 1; i < CANDIDATES; i++)
        true_us[i] = others_us;
    true_us[CANDIDATES] = last_us;
    noise_state = bursts = 0;
    size_t wins = 0;
    for (size_t i = 0; i < RACES; i++)
        wins += run_finals() == number;
    return wins;
}

static void a_short_kernel_that_leads_by_two_percent_is_found(void **state)
{
    (void)state;
    assert_in_range(count_wins(CANDIDATES, 4.6, 4.08, 4.0), RACES - RACES / 50, RACES);
}

static void a_short_original_keeps_its_place_among_equals(void **state)
{
    (void)state;
    assert_in_range(count_wins(0, 4.0, 4.0, 4.0), RACES - RACES / 200, RACES);
}

static void a_longer_kernel_needs_fewer_bursts(void **state)
{
    (void)state;
    count_wins(CANDIDATES, 8, 4.08, 4.0);
    size_t short_bursts = bursts;
    assert_int_equal(count_wins(CANDIDATES, 80, 40.8, 40), RACES);
    assert_true(bursts < short_bursts * 3 / 4);
}

static void a_slow_original_is_timed_once_where_the_lead_is_plain(void **state)
{
    (void)state;
    assert_int_equal(count_wins(CANDIDATES, 300e3, 200e3, 10e3), RACES);
    assert_int_equal(bursts, RACES * (CANDIDATES + 1));
    /* Another process could account for such a lead. */
    assert_int_equal(count_wins(CANDIDATES, 300e3, 200e3, 100e3), RACES);
    assert_true(bursts > (size_t)RACES * (CANDIDATES + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_short_kernel_that_leads_by_two_percent_is_found),
        UNIT_TEST(a_short_original_keeps_its_place_among_equals),
        UNIT_TEST(a_longer_kernel_needs_fewer_bursts),
        UNIT_TEST(a_slow_original_is_timed_once_where_the_lead_is_plain),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
