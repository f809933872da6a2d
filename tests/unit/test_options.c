#include "preload/common/options.h"
#include "preload/common/paths.h"
#include "tests/unit/support/child.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

static int print_options(const void *unused)
{
    (void)unused;
    static const char *const modes[] = {[MODE_TUNE] = "tune",
                                        [MODE_APPLY] = "apply",
                                        [MODE_CAPTURE] = "capture",
                                        [MODE_OBSERVE] = "observe",
                                        [MODE_OFF] = "off"};
    static const char *const levels[] = {
        [LOG_ERROR] = "error", [LOG_WARN] = "warn", [LOG_INFO] = "info", [LOG_DEBUG] = "debug"};
    const struct options *options = options_get();
    printf("mode=%s log=%s deterministic=%d budget=%g memory=%ju policy=%s cache=%s;",
           modes[options->mode], levels[options->log_level], options->deterministic,
           options->budget_s, (uintmax_t)options->max_memory,
           options->policy ? options->policy : "none",
           options->cache_dir ? unit_keep(paths_expand(options->cache_dir)) : "none");
    for (size_t i = 0; i < options->problems.count; i++)
        fprintf(stderr, "%s\n", options->problems.items[i]);
    return 0;
}

static void an_empty_variable_is_as_an_absent_one(void **state)
{
    (void)state;
    static const char *const environments[] = {"", "KTUNE_MODE=;KTUNE_POLICY=;KTUNE_BUDGET_S="};
    for (size_t i = 0; i < COUNT_OF(environments); i++)
        assert_string_equal(
            child_run(environments[i], print_options, NULL).output,
            "mode=tune log=warn deterministic=0 budget=300 memory=0 policy=none cache=none;");
}

static void variables_are_read(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"KTUNE_MODE=Apply", "mode=apply"},
        {"KTUNE_MODE=capture", "mode=capture"},
        {"KTUNE_MODE=off", "mode=off"},
        {"KTUNE_LOG=debug", "log=debug"},
        {"KTUNE_DETERMINISTIC=yes", "deterministic=1"},
        {"KTUNE_BUDGET_S=0.5", "budget=0.5 "},
        {"KTUNE_MAX_MEMORY=4096", "memory=4096 "},
        {"KTUNE_MAX_MEMORY=8G", "memory=8589934592 "},
        {"KTUNE_MAX_MEMORY=1.5 kib", "memory=1536 "},
        {"KTUNE_POLICY=a:b", "policy=a:b "},
        {"HOME=/h%p", "cache=/h%p/.cache/ktune;"},
        {"HOME=/h;XDG_CACHE_HOME=/x", "cache=/x/ktune;"},
        {"HOME=/h;XDG_CACHE_HOME=relative", "cache=/h/.cache/ktune;"},
        {"HOME=/h;KTUNE_CACHE_DIR=/c", "cache=/c;"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct child child = child_run(rows[i][0], print_options, NULL);
        unit_assert_contains(child.output, rows[i][1]);
        assert_string_equal(child.errors, "");
    }
}

static int print_background_options(const void *unused)
{
    (void)unused;
    static const char *const audits[] = {
        [AUDIT_NONE] = "none", [AUDIT_NEW] = "new", [AUDIT_ALL] = "all"};
    const struct options *options = options_get();
    printf("hot=%g share=%g audit=%s;", options->hot_s, options->gpu_share, audits[options->audit]);
    return (int)options->problems.count;
}

static void the_settings_of_the_background_are_read(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"", "audit=new;"},
        {"KTUNE_HOT_S=0", "hot=0 "},
        {"KTUNE_HOT_S=1.5", "hot=1.5 "},
        {"KTUNE_GPU_SHARE=0.5", "share=0.005 "},
        {"KTUNE_GPU_SHARE=25%", "share=0.25 "},
        {"KTUNE_GPU_SHARE=100", "share=1 "},
        {"KTUNE_AUDIT=none", "audit=none;"},
        {"KTUNE_AUDIT=All", "audit=all;"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct child child = child_run(rows[i][0], print_background_options, NULL);
        unit_assert_contains(child.output, rows[i][1]);
        assert_int_equal(child.status, 0);
    }
}

static void an_age_has_a_unit_or_counts_days(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        int seconds; /* Or -1 where it is refused. */
    } rows[] = {{"45s", 45},   {"2m", 120},    {"1.5h", 5400}, {"2d", 172800},
                {"2", 172800}, {"1w", 604800}, {"0", 0},       {"-1d", -1},
                {"d", -1},     {"3M", -1},     {"3ms", -1},    {"inf", -1}};
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        double seconds;
        assert_int_equal(options_parse_age(rows[i].text, &seconds) ? (int)seconds : -1,
                         rows[i].seconds);
    }
}

static void a_bad_value_stops_tuning_only_if_results_depend_on_it(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"KTUNE_MODE=tuen", "mode=observe", "KTUNE_MODE=tuen: expected tune"},
        {"KTUNE_DETERMINISTIC=2", "mode=observe", "running untuned"},
        {"KTUNE_BUDGET_S=-1", "mode=observe", "a number of seconds"},
        {"KTUNE_LINGER_S=soon", "mode=observe", "a number of seconds"},
        {"KTUNE_BUDGET_S=1,5", "mode=observe", "a number of seconds"},
        {"KTUNE_HOT_S=-1", "mode=observe", "a number of seconds"},
        {"KTUNE_GPU_SHARE=0", "mode=observe", "a percentage above 0, up to 100"},
        {"KTUNE_GPU_SHARE=101", "mode=observe", "a percentage"},
        {"KTUNE_GPU_SHARE=nan", "mode=observe", "a percentage"},
        {"KTUNE_GPU_SHARE=3 s", "mode=observe", "a percentage"},
        {"KTUNE_AUDIT=some", "mode=observe", "none, new or all"},
        {"KTUNE_MAX_CACHE=lots", "mode=observe", "a size such as 8G"},
        {"KTUNE_MAX_MEMORY=8X", "mode=observe", "a size such as 8G"},
        {"KTUNE_MAX_MEMORY=1e30;KTUNE_MODE=off", "mode=off", "a size such as 8G"},
        {"KTUNE_LOG=loud", "mode=tune log=warn", "ignored"},
        {"KTUNE_TRACE=100%", "mode=tune", "%p, %h"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct child child = child_run(rows[i][0], print_options, NULL);
        unit_assert_contains(child.output, rows[i][1]);
        unit_assert_contains(child.errors, rows[i][2]);
    }
}

static void the_default_policy_is_the_users_own(void **state)
{
    (void)state;
    const char *path = unit_write("ktune.yaml", "");
    unit_assert_contains(child_run("", print_options, NULL).output, "policy=ktune.yaml");
    /* Only root can give a file away. */
    if (chown(path, geteuid() + 1, (gid_t)-1) < 0)
        return;
    struct child child = child_run("", print_options, NULL);
    unit_assert_contains(child.output, "policy=none");
    unit_assert_contains(child.errors, "belongs to another user");
}

static void the_fallback_serves_only_where_there_is_no_policy(void **state)
{
    (void)state;
    static const char fallback[] = OPTIONS_FALLBACK "=auto";
    unit_assert_contains(child_run(fallback, print_options, NULL).output, "policy=auto ");
    unit_assert_contains(
        child_run(unit_format("%s;KTUNE_POLICY=a", fallback), print_options, NULL).output,
        "policy=a ");
    unit_write("ktune.yaml", "");
    unit_assert_contains(child_run(fallback, print_options, NULL).output, "policy=ktune.yaml ");
}

static int expand_elsewhere(const void *unused)
{
    (void)unused;
    char host[HOST_NAME_MAX + 1] = "";
    assert_int_equal(gethostname(host, sizeof host - 1), 0);
    assert_string_equal(options_get()->places.base, unit_folder());
    assert_int_equal(chdir("/"), 0);
    assert_string_equal(unit_keep(paths_expand("%h-%p-%q{RANK}%q{UNSET}-%%p")),
                        unit_format("%s/%s-%ld-3-%%p", unit_folder(), host, (long)getpid()));
    return 0;
}

static void file_names_expand_and_start_from_the_first_folder(void **state)
{
    (void)state;
    assert_int_equal(child_run("RANK=3", expand_elsewhere, NULL).status, 0);
}

static void each_variable_has_a_flag_of_its_name(void **state)
{
    (void)state;
    for (const struct option *option = option_table; option->variable; option++) {
        const char *name = text_after(option->variable, "KTUNE_");
        for (size_t i = 0; i <= strlen(name); i++)
            assert_int_equal(option->flag[i], name[i] == '_' ? '-' : tolower(name[i]));
        assert_int_equal(option->placeholder == NULL, option->type == OPTION_SWITCH);
        assert_false(options_accept(option, ""));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(an_empty_variable_is_as_an_absent_one),
        UNIT_TEST(variables_are_read),
        UNIT_TEST(the_settings_of_the_background_are_read),
        UNIT_TEST(an_age_has_a_unit_or_counts_days),
        UNIT_TEST(a_bad_value_stops_tuning_only_if_results_depend_on_it),
        UNIT_TEST(the_default_policy_is_the_users_own),
        UNIT_TEST(the_fallback_serves_only_where_there_is_no_policy),
        UNIT_TEST(file_names_expand_and_start_from_the_first_folder),
        UNIT_TEST(each_variable_has_a_flag_of_its_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
