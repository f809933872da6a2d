/* The buffers that a rule's `buffer_lists` give for a launch. */
#include "policy/buffer_list.h"
#include "preload/capture/buffers.h"
#include "tests/unit/support/load.h"

#define ARGS "args: 'struct { long data[6]; int sizes[6]; } p, int n'\nkey: n\nbuffer_lists:\n"
#define LIST(name, type, count, size)                                                              \
    "  " name ":\n    type: " type "\n    count: " count                                           \
    "\n    address: element(index, p.data[*])\n    size: " size "\n"
#define SIZES "element(index, p.sizes[*])"

static struct {
    int64_t data[6];
    int32_t sizes[6];
} tensors = {{1000, 1040, 0, 2000, 3000, -8}, {10, 5, -1, 0, 2, 1}};
static int32_t n = 5;
static const struct scope scope = {.arguments = (void *const[]){&tensors, &n}};

static const char *with_lists(const char *lists)
{
    return in_rule(unit_format(ARGS "%s", lists));
}

static const char *buffers_of(const char *lists)
{
    const struct signature *signature = &load_text(with_lists(lists))->rules->signature;
    struct listed_buffer listed = {0};
    const char *text = "";
    int found;
    while ((found = buffer_list_next(signature, &scope, &listed)) > 0)
        text = unit_format("%s%s %d+%d, ", text, signature->lists[listed.list].field.name,
                           (int)listed.address, (int)listed.bytes);
    return unit_format("%s%s", text, found ? "fails" : "ends");
}

static void neighbours_are_joined_and_empty_buffers_left_out(void **state)
{
    (void)state;
    assert_string_equal(buffers_of(LIST("a", "float", "n", SIZES)), "a 1000+60, a 3000+8, ends");
    assert_string_equal(buffers_of(LIST("a", "const half", "2", SIZES)),
                        "a 1000+20, a 1040+10, ends");
    assert_string_equal(buffers_of(LIST("a", "char", "2", "index + 1") LIST("b", "char", "0", "1")
                                       LIST("c", "int", "1", "n")),
                        "a 1000+1, a 1040+2, c 1000+20, ends");
}

static void values_out_of_range_fail(void **state)
{
    (void)state;
    assert_string_equal(buffers_of(LIST("a", "float", "-1", "1")), "fails");
    assert_string_equal(buffers_of(LIST("a", "float", "65537", "1")), "fails");
    assert_string_equal(buffers_of(LIST("a", "float", "1", "-1")), "fails");
    assert_string_equal(buffers_of(LIST("a", "float", "1", "1 << 62")), "fails");
    assert_string_equal(buffers_of(LIST("a", "float", "6", SIZES)), "a 1000+60, fails");
}

static bool find_1024_bytes(const struct capture *capture, uint64_t address, struct range *found)
{
    (void)capture;
    *found = (struct range){address / 1024 * 1024, address / 1024 * 1024 + 1024};
    return true;
}

static void no_copy_spans_two_allocations(void **state)
{
    (void)state;
    const struct rule *rule = load_text(with_lists(LIST("a", "float", "2", SIZES)))->rules;
    struct capture capture = {0};
    struct error error = {0};
    assert_int_equal(buffers_find(&capture, &rule->signature, &scope, find_1024_bytes,
                                  (struct ranges){0}, 0, &error),
                     0);
    assert_int_equal(capture.region_count, 2);
    assert_int_equal(capture.regions[0].size, 24);
    assert_int_equal(capture.regions[1].size, 36);
    capture_clear_memory(&capture);
}

static uint64_t fingerprint_of(const char *lists)
{
    return load_text(with_lists(lists))->rules->fingerprint;
}

static void a_lists_values_count_in_the_fingerprint_but_not_its_place(void **state)
{
    (void)state;
    static const char *const lists[] = {
        LIST("a", "float", "n", "1"), LIST("a", "const float", "n", "1"),
        LIST("a", "int", "n", "1"),   LIST("a", "float", "2", "1"),
        LIST("a", "float", "n", "2"), LIST("a", "float", "n", "1") LIST("b", "int", "n", "1"),
    };
    for (size_t i = 1; i < COUNT_OF(lists); i++)
        assert_int_not_equal(fingerprint_of(lists[i]), fingerprint_of(lists[0]));
    assert_int_equal(fingerprint_of(LIST("b", "int", "n", "1") LIST("a", "float", "n", "1")),
                     fingerprint_of(lists[COUNT_OF(lists) - 1]));
}

static void mistakes_are_refused(void **state)
{
    (void)state;
    static const struct refusal rows[] = {
        {LIST("a", "@flaot", "n", "1"), "not a known type"},
        {LIST("a", "@float *", "n", "1"), "not a known type"},
        {LIST("a", "float", "@index", "1"), "is not declared"},
        {"  @a: {type: float, count: n, size: 1}", "needs `address`"},
        {"  a: {type: float, count: n, address: 8, @sizes: 1}", "did you mean 'size'"},
        {"  a: @float", "{type: float"},
    };
    assert_refusals(with_lists, rows);
    static const struct refusal zeroing[] = {
        {"write_only: out\nbuffer_lists: {a: {type: float, count: 1, address: raw, size: 1}}\n"
         "variants: [{block: 32, zero_before_launch: @out}]",
         "cannot go with `buffer_lists`"},
    };
    assert_refusals(in_rule, zeroing);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(neighbours_are_joined_and_empty_buffers_left_out),
        UNIT_TEST(values_out_of_range_fail),
        UNIT_TEST(no_copy_spans_two_allocations),
        UNIT_TEST(a_lists_values_count_in_the_fingerprint_but_not_its_place),
        UNIT_TEST(mistakes_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
