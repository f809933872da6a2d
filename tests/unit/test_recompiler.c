/* The options with which the tuner has NVRTC compile a recompiled candidate. */
#include "preload/tuner/compile/recompiler.h"
#include "tests/unit/support/unit.h"

#include <stdlib.h>

/* Spelt out, since a checked launch need not reach a loop that these two passes get wrong. */
#define ALWAYS                                                                                     \
    "[-std=c++17][-w][-Xnvvm=-Xllc][-Xnvvm=-disable-lsr=1]"                                        \
    "[-Xnvvm=-Xllc][-Xnvvm=-do-base-address-strength-reduce=0]"

static const char *options_for(const char *image)
{
    static void *values;
    struct job *job = unit_defer(free, calloc(1, sizeof *job));
    job->request.message.blob = unit_image(image);
    job->arguments[0] = (void *)&values;
    job->capture.symbol = "scale";
    job->capture.device.cc = 90;
    job->capture.layout = (struct parameter_layout){.count = 1, .sizes = {sizeof values}};

    struct recompiler recompiler;
    struct error error = {0};
    if (recompiler_open(&recompiler, job, &error) < 0)
        unit_fail("declined: %s", error_text(&error));
    const char *line = unit_join(&recompiler.inputs.options, "[", "]");
    recompiler_clear(&recompiler);
    return line;
}

static void strength_reduction_is_off(void **state)
{
    (void)state;
    assert_string_equal(options_for("zstd.fatbin"), ALWAYS);
}

static void the_ban_on_fusing_is_kept_and_the_register_limit_is_not(void **state)
{
    (void)state;
    assert_string_equal(options_for("options.fatbin"), ALWAYS "[--fmad=false]");
}

static void the_caching_of_loads_and_stores_is_kept(void **state)
{
    (void)state;
    assert_string_equal(options_for("caching.fatbin"),
                        ALWAYS "[--ptxas-options=-dlcm=cg][--ptxas-options=--def-store-cache=wt]");
}

static void a_specific_target_stays_specific(void **state)
{
    (void)state;
    assert_string_equal(options_for("specific.fatbin"), ALWAYS "[-arch=sm_90a]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(strength_reduction_is_off),
        UNIT_TEST(the_ban_on_fusing_is_kept_and_the_register_limit_is_not),
        UNIT_TEST(the_caching_of_loads_and_stores_is_kept),
        UNIT_TEST(a_specific_target_stays_specific),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
