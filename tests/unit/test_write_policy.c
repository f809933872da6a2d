/* From a journal to a profile's sums, and on to the policy that `ktune init` writes. */
#include "policy/match.h"
#include "preload/cli/init/write_policy.h"
#include "tests/unit/support/load.h"

#include <math.h>

#define ONE_DIMENSION "\"grid\":[10,1,1],\"block\":[256,1,1]"
#define SIZES(list) "\"parameters\":[" list "]"
#define SIZE(bytes) "{\"size\":" #bytes "}"
#define ADDRESS "{\"size\":8,\"is_address\":true}"
#define TIMED(number, time)                                                                        \
    {                                                                                              \
        .state = SAMPLE_TIMED, .group = (number), .us = (time)                                     \
    }

static void free_census(void *totals)
{
    totals_clear(totals);
    free(totals);
}

static struct profile_totals *read_census(const char *groups, const struct journal_sample *samples,
                                          size_t count)
{
    unit_write("one" JOURNAL_GROUPS, groups);
    unit_write_bytes("one" JOURNAL_SAMPLES, samples, count * sizeof *samples);
    struct profile_totals *totals = unit_defer(free_census, calloc(1, sizeof *totals));
    assert_int_equal(totals_read(totals, unit_folder(), NULL, NULL, &(struct error){0}), 0);
    return totals;
}

static const char *group(int number, const char *name, const char *facts)
{
    return unit_format("{\"kind\":%d,\"symbol\":\"s%d\",\"kernel\":\"%s\"," ONE_DIMENSION
                       ",\"parameters\":[]%s%s}\n",
                       number, number, name, *facts ? "," : "", facts);
}

static const char *draft_of(const struct profile_totals *totals)
{
    char *text;
    size_t size;
    FILE *stream = open_memstream(&text, &size);
    assert_int_equal(write_policy(&(struct written_policy){0}, stream, totals, &(struct error){0}),
                     0);
    fclose(stream);
    return unit_keep(text);
}

/* Later facts take the place of earlier ones of that name. */
static const char *draft_for(const char *name, const char *facts)
{
    return draft_of(read_census(group(1, name, facts), &(struct journal_sample)TIMED(1, 50), 1));
}

static void assert_takes(const struct policy *policy, const char *name)
{
    struct kernel_names *names = kernel_names_new("s1", name);
    bool matches = policy->rule_count == 1 && match_rule(policy->rules, names);
    kernel_names_free(names);
    assert_true(matches);
}

static void the_events_cost_and_waits_for_the_host_are_taken_off(void **state)
{
    (void)state;
    const struct journal_sample samples[] = {
        TIMED(JOURNAL_BLANK, 4),
        {.state = SAMPLE_TIMED, .group = 1, .us = 900, .slack_us = 1000},
        TIMED(1, 23),
        {.state = SAMPLE_TIMED, .group = 1, .us = 143, .slack_us = 40},
        {.state = SAMPLE_CAPTURED, .group = 1},
        {.state = SAMPLE_UNUSED, .group = 1},
    };
    const struct profile_totals *totals =
        read_census(group(1, "k", ""), samples, COUNT_OF(samples));
    assert_int_equal(tally_launches(&totals->tally), 4);
    assert_int_equal(lround(totals->tally.us), 20 + 20 + 100);
}

static void only_the_hottest_kernels_get_rules(void **state)
{
    (void)state;
    const char *groups =
        unit_format("%s%s%s", group(1, "warm", ""), group(2, "cold", ""), group(3, "hot", ""));
    const struct journal_sample samples[] = {TIMED(1, 200), TIMED(2, 20), TIMED(3, 780)};
    const char *text = draft_of(read_census(groups, samples, COUNT_OF(samples)));
    assert_string_equal(load_names(load_text(text)), "hot warm");
}

static void the_key_has_every_scalar(void **state)
{
    (void)state;
    static const char *const rows[][4] = {
        {"void img::blur<float, 4u>(float*, c10::Half const*, unsigned long long, float, Mode)",
         SIZES(SIZE(8) "," SIZE(8) "," SIZE(8) "," SIZE(4) "," SIZE(4)),
         "float *arg0, const c10::Half *arg1, unsigned long long arg2, int32_t arg3 /* float */, "
         "int32_t arg4\n",
         "grid.z, arg2, arg3, arg4\n"},
        {"(anonymous namespace)::k(Pair<int, int> const*, uint3, bool)",
         SIZES(SIZE(8) "," SIZE(12) "," SIZE(1)), "const void *arg0, struct { int word[3]; } arg1",
         "arg1.word[0], arg1.word[1], arg1.word[2], arg2\n"},
        {"void each<main::{lambda(int)#1}>(main::{lambda(int)#1}, long)",
         SIZES(ADDRESS "," SIZE(8)), "void *arg0, long arg1\n", "grid.z, arg1\n"},
        {"plain", SIZES(ADDRESS "," SIZE(8) "," SIZE(2)),
         "void *arg0, int64_t arg1, int16_t arg2\n", "grid.z, arg1, arg2\n"},
        {"none()", "", "args: void\n", "grid.z\n"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *text = draft_for(rows[i][0], rows[i][1]);
        unit_assert_contains(text, rows[i][2]);
        unit_assert_contains(text, rows[i][3]);
        assert_takes(load_text(text), rows[i][0]);
    }
}

static void shapes_suit_the_launch(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"", "{X: [32, 64, 128, 256, 512]}\n        when: threads.x % X == 0\n        block: X\n"},
        {"\"max_threads\":384", "{X: [32, 64, 128, 256]}"},
        {"\"grid\":[10,7,1]", "block: X\n"},
        {"\"grid\":[1,4,1],\"block\":[1,96,1]", "block: 1, Y\n"},
        {"\"grid\":[1,3,1],\"block\":[16,8,1]", "{X: [1, 2, 4, 8, 16], Y: [1, 2, 4, 8]}"},
        {"\"block\":[8,8,4]", "threads.z % Z == 0 && X * Y * Z >= 128 && X * Y * Z <= 256"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *text = draft_for("k", rows[i][0]);
        unit_assert_contains(text, rows[i][1]);
        assert_takes(load_text(text), "k");
    }
}

static void a_doubtful_rule_is_commented_out_and_loads_when_put_back(void **state)
{
    (void)state;
    static const char *const rows[][3] = {
        {"k", "\"shared\":16", "shared memory"},
        {"k", "\"static_shared\":16", "shared memory"},
        {"k", "\"cluster\":[2,1,1]", "clusters"},
        {"k", "\"required_cluster\":2", "clusters"},
        {"k", "\"cooperative\":true", "cooperatively"},
        {"k", "\"max_threads\":256,\"registers\":40", "launch bounds"},
        {"k", "\"block\":[1,1,1]", "one thread"},
        {"k", "\"block\":[7,1,1]", "no other usual block shape"},
        {"k(Big)", SIZES(SIZE(24)), "struct by value"},
        {"k(float* const*)", SIZES(SIZE(8)), "table of pointers"},
        {"k", "\"parameters\":null", "could not be read"},
        {"k", "\"object\":\"libcublasLt.so.13\"", "vendor library"},
        {"sm90_xmma_gemm_f32", "", "vendor library"},
        {"ncclDevKernel_AllReduce()", "", "NCCL"},
        {"triton_poi_fused_add_0", "", "Triton"},
        {"void (anonymous namespace)::softmax_warp_forward<float, 7>()",
         "\"object\":\"libtorch_cuda.so\"", "framework"},
        {"void at::native::vectorized_elementwise_kernel<4, at::native::f(at::It&)::{lambda()#1}::"
         "operator()() const::{lambda(float)#1}, std::array<char*, 2ul> >()",
         "", "framework"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const char *text = draft_for(rows[i][0], rows[i][1]);
        unit_assert_contains(strstr(text, "Left out: "), rows[i][2]);
        assert_int_equal(load_text(text)->rule_count, 0);
        char *rule = (char *)unit_format("%s", strstr(text, "  # - match"));
        for (char *line = rule; *line; line = strchr(line, '\n') + 1)
            line[strlen("  ")] = ' ';
        assert_takes(load_text(unit_format("kernels:\n%s", rule)), rows[i][0]);
    }
}

static void namesakes_are_told_apart(void **state)
{
    (void)state;
    const char *groups = unit_format("%s%s", group(1, "k", "\"code\":\"00000000000000aa\""),
                                     group(2, "k", "\"code\":\"00000000000000bb\""));
    const struct journal_sample samples[] = {TIMED(1, 60), TIMED(2, 40)};
    const struct policy *policy = load_text(draft_of(read_census(groups, samples, 2)));
    assert_string_equal(load_names(policy), "k k");
    assert_string_equal(policy->rules[1].patterns[0], "s2");
    assert_int_equal(policy->rules[1].code, 0xbb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_events_cost_and_waits_for_the_host_are_taken_off),
        UNIT_TEST(only_the_hottest_kernels_get_rules),
        UNIT_TEST(the_key_has_every_scalar),
        UNIT_TEST(shapes_suit_the_launch),
        UNIT_TEST(a_doubtful_rule_is_commented_out_and_loads_when_put_back),
        UNIT_TEST(namesakes_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
