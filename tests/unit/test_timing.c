/* What a candidate's times say, on series as a GPU gives them. */
#include "preload/tuner/supervisor/samples.h"
#include "tests/unit/support/unit.h"

#define TURN_US 2440

static struct samples repeat(const double *burst, size_t length, double shift, int times)
{
    struct samples samples = {0};
    for (size_t i = 0; i < length * times; i++)
        samples_add(&samples, burst[i % length] + shift);
    return samples;
}

#define REPEAT(burst, shift, times) repeat(burst, COUNT_OF(burst), shift, times)

static void turns_of_another_process_do_not_count(void **state)
{
    (void)state;
    static const double mostly_hit[] = {1500, 1500 + TURN_US, 1500 + TURN_US};
    static const double hit_once[] = {1400, 1400, 1400 + TURN_US};
    struct samples holder = REPEAT(mostly_hit, 0, 2);
    struct samples challenger = REPEAT(hit_once, 0, 2);
    assert_true(samples_typical(&holder) == 1500);
    assert_true(samples_beat(&challenger, &holder));
    challenger = REPEAT(hit_once, 100, 2);
    assert_false(samples_beat(&challenger, &holder));
}

static void the_place_in_a_burst_is_no_noise(void **state)
{
    (void)state;
    static const double burst[] = {4.5, 4.5, 4.6, 4.6, 3.9, 3.9, 3.9, 3.9};
    struct samples holder = REPEAT(burst, 0, 2);
    struct samples faster = REPEAT(burst, -0.3, 2);
    struct samples barely_faster = REPEAT(burst, -0.09, 2);
    assert_true(samples_beat(&faster, &holder));
    assert_false(samples_beat(&barely_faster, &holder));
    assert_false(samples_beat(&holder, &faster));
}

/* Two bursts from an H200, of kernels that many more bursts put 0.1 microseconds apart. */
static void one_sample_in_the_other_group_does_not_outweigh_the_rest(void **state)
{
    (void)state;
    static const double fast[] = {4.128, 3.904, 4.192, 4.064, 3.744, 3.424, 3.392, 4.288};
    static const double slow[] = {4.384, 4.224, 4.288, 4.320, 3.488, 3.584, 3.584, 3.552};
    struct samples faster = REPEAT(fast, 0, 1);
    struct samples slower = REPEAT(slow, 0, 1);
    assert_true(samples_typical(&faster) < samples_typical(&slower));
}

static void an_outlier_counts_little(void **state)
{
    (void)state;
    static const double calm[] = {4.1, 4.0, 4.2, 4.1, 3.7, 3.5, 3.5, 3.5};
    static const double hit[] = {4.1, 4.0, 90, 4.1, 3.7, 3.5, 3.5, 3.5};
    static const double few[] = {300, 390, 301};
    struct samples without = REPEAT(calm, 0, 1);
    struct samples with = REPEAT(hit, 0, 1);
    assert_true(samples_typical(&with) < samples_typical(&without) + 0.1);
    with = REPEAT(few, 0, 1);
    assert_true(samples_typical(&with) == 301);
}

static void a_gain_within_the_noise_does_not_win(void **state)
{
    (void)state;
    static const double rising[] = {90, 94, 98, 102, 106, 110};
    static const double falling[] = {110, 106, 102, 98, 94, 90};
    struct samples holder = REPEAT(rising, 0, 1);
    struct samples close = REPEAT(falling, -5, 1);
    struct samples far = REPEAT(falling, -50, 1);
    assert_false(samples_beat(&close, &holder));
    assert_true(samples_beat(&far, &holder));
    static const double lucky[] = {5100, 4600, 5200, 4900, 4650, 5300};
    static const double steady[] = {4900, 5200, 4850, 5250, 4950, 4900};
    close = REPEAT(lucky, 0, 1);
    struct samples slow_holder = REPEAT(steady, 0, 1);
    assert_false(samples_beat(&close, &slow_holder));
    assert_false(samples_beat(&(struct samples){0}, &holder));
    assert_false(samples_beat(&far, &(struct samples){0}));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(turns_of_another_process_do_not_count),
        UNIT_TEST(the_place_in_a_burst_is_no_noise),
        UNIT_TEST(one_sample_in_the_other_group_does_not_outweigh_the_rest),
        UNIT_TEST(an_outlier_counts_little),
        UNIT_TEST(a_gain_within_the_noise_does_not_win),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
