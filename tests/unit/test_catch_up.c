/* The waits that let the GPU catch up with a program that never synchronises. */
#include "preload/library/tuning/catch_up.h"
#include "tests/unit/support/unit.h"

#define FULL_QUEUE 1024

static double all_waits_ms(const struct backlog *backlog)
{
    return backlog->waits_left * backlog->wait_ms;
}

static void a_full_queue_drains_even_if_its_kernels_get_slower(void **state)
{
    (void)state;
    static const double kernels_ms[] = {0.005, 0.4, 3, 10, 100};
    for (size_t i = 0; i < COUNT_OF(kernels_ms); i++) {
        struct backlog backlog = {.launches = FULL_QUEUE};
        catch_up_plan(&backlog, FULL_QUEUE * kernels_ms[i]);
        /* Each wait is followed by one more launch. */
        assert_true(all_waits_ms(&backlog) > (FULL_QUEUE + backlog.waits_left) * 2 * kernels_ms[i]);
    }
}

static void a_stream_that_stood_for_an_hour_has_bounded_waits(void **state)
{
    (void)state;
    struct backlog backlog = {.launches = 1};
    catch_up_plan(&backlog, 3600e3);
    assert_true(backlog.waits_left <= 501 && backlog.wait_ms <= 1000);
}

static void tries_that_keep_failing_lose_the_margin(void **state)
{
    (void)state;
    struct backlog backlog = {.launches = 100};
    for (int i = 0; i < 8; i++) {
        catch_up_plan(&backlog, 80);
        assert_int_equal(backlog.waits_left, 41);
    }
    catch_up_plan(&backlog, 80);
    assert_int_equal(backlog.waits_left, 11);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_full_queue_drains_even_if_its_kernels_get_slower),
        UNIT_TEST(a_stream_that_stood_for_an_hour_has_bounded_waits),
        UNIT_TEST(tries_that_keep_failing_lose_the_margin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
