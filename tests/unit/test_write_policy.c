/* From a journal to a profile's sums, and on to the policy that `ktune init` writes. */
#include "policy/base/hash.h"
#include "policy/match.h"
#include "policy/recompiled.h"
#include "preload/cli/init/write_policy.h"
#include "tests/unit/support/load.h"

#include <errno.h>
#include <math.h>

#define ONE_DIMENSION "\"grid\":[10,1,1],\"block\":[256,1,1]"
#define TIMED(number, time)                                                                        \
    {                                                                                              \
        .state = SAMPLE_TIMED, .group = (number), .us = (time)                                     \
    }

static void free_totals(void *totals)
{
    totals_clear(totals);
    free(totals);
}

static struct profile_totals *read_totals(const char *groups, const struct journal_sample *samples,
                                          size_t count)
{
    unit_write("one" JOURNAL_GROUPS, groups);
    unit_write_bytes("one" JOURNAL_SAMPLES, samples, count * sizeof *samples);
    struct profile_totals *totals = unit_defer(free_totals, calloc(1, sizeof *totals));
    assert_int_equal(totals_read(totals, unit_folder(), NULL, NULL, &(struct error){0}), 0);
    return totals;
}

#define BY_INDEX "mad.lo.s32 %r4, %r1, %r2, %r3;"
#define BY_THREAD "mov.u32 %r4, %r3;"

/* A kernel that stores at the element which that instruction chooses. */
static const char *ptx_of(int number, const char *choice)
{
    return unit_format(".version 8.0\n.target sm_90\n.address_size 64\n"
                       ".visible .entry s%d(.param .u64 out)\n{\n"
                       ".reg .b32 %%r<5>;\n.reg .b64 %%rd<5>;\n"
                       "ld.param.u64 %%rd1, [out];\ncvta.to.global.u64 %%rd2, %%rd1;\n"
                       "mov.u32 %%r1, %%ctaid.x;\nmov.u32 %%r2, %%ntid.x;\nmov.u32 %%r3, %%tid.x;\n"
                       "%s\nmul.wide.s32 %%rd3, %%r4, 4;\nadd.s64 %%rd4, %%rd2, %%rd3;\n"
                       "st.global.u32 [%%rd4], %%r4;\nret;\n}\n",
                       number, choice);
}

static const char *image_fact(const char *name, const char *image)
{
    return unit_format("\"" JOURNAL_IMAGE_FILE "\":\"%s\"", unit_write(name, image));
}

static const char *group(int number, const char *name, const char *facts)
{
    return unit_format("{\"kind\":%d,\"symbol\":\"s%d\",\"kernel\":\"%s\"," ONE_DIMENSION
                       ",\"code\":\"00000000000000cc\",\"architecture\":90,%s%s%s}\n",
                       number, number, name,
                       image_fact(unit_format("%d.image", number), ptx_of(number, BY_INDEX)),
                       *facts ? "," : "", facts);
}

enum compiler {
    WITH_NVRTC,
    WITHOUT_NVRTC
};

static const char *draft_of(const struct profile_totals *totals, enum compiler compiler)
{
    char *text;
    size_t size;
    struct policy_places places = {unit_folder(), unit_path("shipped")};
    struct rule_choices choices = {compiler == WITH_NVRTC ? NULL : "none", .places = &places};
    FILE *stream = open_memstream(&text, &size);
    assert_int_equal(choose_rules(&choices, totals, &(struct error){0}), 0);
    assert_int_equal(write_policy(stream, &choices, totals, &(struct error){0}), 0);
    rule_choices_clear(&choices);
    fclose(stream);
    return unit_keep(text);
}

/* Later facts take the place of earlier ones of that name. */
static const char *draft_for(const char *name, const char *facts, enum compiler compiler)
{
    return draft_of(read_totals(group(1, name, facts), &(struct journal_sample)TIMED(1, 50), 1),
                    compiler);
}

static void assert_left_out(const char *text, const char *reason)
{
    unit_assert_contains(text, "Left out: ");
    unit_assert_contains(strstr(text, "Left out: "), reason);
    assert_int_equal(load_text(text)->rule_count, 0);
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
        read_totals(group(1, "k", ""), samples, COUNT_OF(samples));
    assert_int_equal(tally_launches(&totals->tally), 4);
    assert_int_equal(lround(totals->tally.us), 20 + 20 + 100);
}

static void only_the_hottest_kernels_get_rules(void **state)
{
    (void)state;
    const char *groups =
        unit_format("%s%s%s", group(1, "warm", ""), group(2, "cold", ""), group(3, "hot", ""));
    const struct journal_sample samples[] = {TIMED(1, 200), TIMED(2, 20), TIMED(3, 780)};
    const char *text = draft_of(read_totals(groups, samples, COUNT_OF(samples)), WITH_NVRTC);
    assert_string_equal(load_names(load_text(text)), "hot warm");
}

static void there_is_no_limit_on_their_number(void **state)
{
    (void)state;
    const char *groups = "";
    struct journal_sample samples[150];
    for (size_t i = 0; i < COUNT_OF(samples); i++) {
        groups = unit_format("%s%s", groups, group((int)i + 1, unit_format("k%zu", i), ""));
        samples[i] = (struct journal_sample)TIMED(i + 1, 10);
    }
    const char *text = draft_of(read_totals(groups, samples, COUNT_OF(samples)), WITH_NVRTC);
    assert_int_equal(load_text(text)->rule_count, 143);
}

static void a_rule_only_recompiles_whatever_the_kernel_takes(void **state)
{
    (void)state;
    static const char *const rows[][2] = {
        {"void img::blur<float, 4u>(float*, c10::Half const*, unsigned long long, Mode)", ""},
        {"(anonymous namespace)::k(Pair<int, int> const*, uint3, bool)", ""},
        {"void each<main::{lambda(int)#1}>(main::{lambda(int)#1}, long)", ""},
        {"k(float* const*)", "\"shared\":16,\"cooperative\":true"},
        {"triton_poi_fused_add_0", "\"block\":[7,1,1]"},
        {"void at::native::vectorized_elementwise_kernel<4, at::native::f(at::It&)::{lambda()#1}::"
         "operator()() const::{lambda(float)#1}, std::array<char*, 2ul> >()",
         ""},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        const struct policy *policy = load_text(draft_for(rows[i][0], rows[i][1], WITH_NVRTC));
        assert_takes(policy, rows[i][0]);
        const struct rule *rule = policy->rules;
        assert_true(rule->variant_count == 1 && rule->variants->recompile == TRANSFORM_ALL);
        assert_true(!rule->when && !rule->has_code && !rule->signature.field_count);
    }
}

static void a_reshape_is_offered_only_for_the_code_that_proves_it(void **state)
{
    (void)state;
    const char *text = draft_for("k(float*)", "", WITHOUT_NVRTC);
    unit_assert_contains(text, "- match: s1\n    code: '00000000000000cc'\n    name: k\n"
                               "    when: device.cc == 90\n");
    assert_false(load_text(text)->rules->recompiles);
    const char *by_thread = image_fact("other.image", ptx_of(1, BY_THREAD));
    assert_left_out(draft_for("k", by_thread, WITHOUT_NVRTC), "shape can matter");
    assert_takes(load_text(draft_for("k", by_thread, WITH_NVRTC)), "k");
    assert_left_out(draft_for("k", "\"block\":[7,1,1]", WITHOUT_NVRTC), "no other usual block");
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
        const char *text = draft_for("k", rows[i][0], WITHOUT_NVRTC);
        unit_assert_contains(text, rows[i][1]);
        assert_takes(load_text(text), "k");
    }
}

static void a_kernel_without_usable_ptx_or_with_peers_gets_no_rule(void **state)
{
    (void)state;
    const char *const rows[][3] = {
        {"ncclDevKernel_AllReduce()", "", "NCCL"},
        {"barrier_on_stream_kernel()", "\"object\":\"libnvshmem_host.so.3\"", "no peers"},
        {"k", "\"architecture\":80", "is for sm_90"},
        {"k", image_fact("cut.image", ptx_of(1, "bra nowhere;")), "cannot be translated"},
        {"k", "\"image_file\":null", "did not see its code"},
        {"k", "\"image_file\":\"/no/\\u001bwhere\"", "cannot be read from /no/?where"},
        {"k", unit_format("\"image_errno\":%d", ENOSPC), "No space left on device; set TMPDIR"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_left_out(draft_for(rows[i][0], rows[i][1], WITH_NVRTC), rows[i][2]);
        assert_left_out(draft_for(rows[i][0], rows[i][1], WITHOUT_NVRTC), rows[i][2]);
    }
}

static void an_image_is_read_from_its_library_unless_that_has_changed(void **state)
{
    (void)state;
    const char *ptx = ptx_of(1, BY_INDEX);
    const char *facts =
        unit_format("%s,\"image_offset\":4,\"image_size\":%zu,\"code\":\"" HASH_FORMAT "\"",
                    image_fact("library", unit_format("head%stail", ptx)), strlen(ptx),
                    hash_bytes(0, ptx, strlen(ptx)));
    assert_takes(load_text(draft_for("k", facts, WITH_NVRTC)), "k");
    unit_write("library", unit_format("longer head%stail", ptx));
    assert_left_out(draft_for("k", facts, WITH_NVRTC), "no longer holds the code that ran");
}

static void pytorch_gets_the_shipped_policy_and_keeps_its_rules(void **state)
{
    (void)state;
    const char *torch = "\"object\":\"libtorch_cuda.so\"";
    assert_string_equal(load_names(load_text(draft_for("fill", torch, WITH_NVRTC))), "fill");
    unit_write("shipped/pytorch/ktune.yaml",
               "kernels: [{match: softmax, name: shipped, variants: [{block: 64}]}]");
    const char *text = draft_for("fill", torch, WITH_NVRTC);
    unit_assert_contains(text, "may round differently");
    assert_string_equal(load_names(load_text(text)), "fill shipped");
    assert_string_equal(load_names(load_text(draft_for("softmax", torch, WITH_NVRTC))), "shipped");
    assert_string_equal(load_names(load_text(draft_for("softmax", "", WITH_NVRTC))), "softmax");
}

static void namesakes_are_told_apart(void **state)
{
    (void)state;
    const char *groups = unit_format("%s%s", group(1, "k", "\"code\":\"00000000000000aa\""),
                                     group(2, "k", "\"code\":\"00000000000000bb\""));
    const struct journal_sample samples[] = {TIMED(1, 60), TIMED(2, 40)};
    const struct policy *policy = load_text(draft_of(read_totals(groups, samples, 2), WITH_NVRTC));
    assert_string_equal(load_names(policy), "k k-2");
    assert_string_equal(policy->rules[1].patterns[0], "s2");
    assert_int_equal(policy->rules[1].code, 0xbb);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(the_events_cost_and_waits_for_the_host_are_taken_off),
        UNIT_TEST(only_the_hottest_kernels_get_rules),
        UNIT_TEST(there_is_no_limit_on_their_number),
        UNIT_TEST(a_rule_only_recompiles_whatever_the_kernel_takes),
        UNIT_TEST(a_reshape_is_offered_only_for_the_code_that_proves_it),
        UNIT_TEST(shapes_suit_the_launch),
        UNIT_TEST(a_kernel_without_usable_ptx_or_with_peers_gets_no_rule),
        UNIT_TEST(an_image_is_read_from_its_library_unless_that_has_changed),
        UNIT_TEST(pytorch_gets_the_shipped_policy_and_keeps_its_rules),
        UNIT_TEST(namesakes_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
