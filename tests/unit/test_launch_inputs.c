#include "policy/key.h"
#include "policy/launch_inputs.h"
#include "tests/unit/support/sample.h"

#include <stdlib.h>

#define BASE 0x7f0000000000

static const uint64_t addresses[] = {0, 16, BASE, BASE + 4, BASE + 16, BASE + 48, -UINT64_C(12)};
static const int32_t integers[] = {16, 16 + (1 << 24), 20};

#define LAUNCH_COUNT                                                                               \
    (COUNT_OF(addresses) * COUNT_OF(addresses) * COUNT_OF(addresses) * COUNT_OF(integers))

struct profiled_run {
    struct launch_inputs inputs;
    uint64_t outcome;
};

static struct input_plan footprint_of(const struct rule *rule)
{
    struct input_plan plan;
    assert_true(input_plan_fill(&plan, &rule, 1));
    return plan;
}

static struct launch_inputs imprint_of(const struct input_plan *plan, const struct scope *scope)
{
    struct launch_inputs inputs = {0};
    assert_true(launch_inputs_read(plan, scope, &inputs));
    return inputs;
}

static bool has_imprint(const struct input_plan *plan, const struct scope *scope,
                        const struct launch_inputs *inputs)
{
    return memcmp(imprint_of(plan, scope).words, inputs->words, sizeof inputs->words) == 0;
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return (hash + word + 1) * UINT64_C(0xd1342543de82ef95);
}

/* A hash of all that the imprint is to decide. */
static uint64_t outcome_of(const struct rule *rule, const struct scope *scope)
{
    uint64_t hash = expression_holds(rule->when, scope);
    struct key key;
    if (key_evaluate(rule, scope, &key))
        for (size_t i = 0; i < key.count; i++)
            hash = mix(hash, (uint64_t)key.words[i]);
    for (size_t i = 0; i < rule->variant_count; i++) {
        struct candidate candidate;
        struct shape shape;
        candidate_first(&candidate, &rule->variants[i], 0);
        if (candidate_shape(&candidate, scope, &shape))
            continue;
        hash = mix(mix(hash, i), shape.shared);
        for (size_t axis = 0; axis < 3; axis++)
            hash = mix(mix(mix(hash, shape.grid[axis]), shape.block[axis]), shape.cluster[axis]);
    }
    return hash;
}

static int compare_imprints(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct launch_inputs));
}

static void assert_imprint_decides(const char *lines)
{
    const struct rule *rule = load_rule(lines);
    struct input_plan plan = footprint_of(rule);
    struct sample *sample = sample_new();
    static struct profiled_run seen[LAUNCH_COUNT];
    const size_t count = COUNT_OF(addresses);
    for (size_t i = 0; i < LAUNCH_COUNT; i++) {
        sample->out = addresses[i % count];
        sample->in = addresses[i / count % count];
        sample->raw = addresses[i / count / count % count];
        sample->m = integers[i / count / count / count];
        seen[i] = (struct profiled_run){imprint_of(&plan, &sample->scope),
                                        outcome_of(rule, &sample->scope)};
    }
    qsort(seen, LAUNCH_COUNT, sizeof *seen, compare_imprints);
    for (size_t i = 1; i < LAUNCH_COUNT; i++)
        if (compare_imprints(&seen[i - 1], &seen[i]) == 0 && seen[i - 1].outcome != seen[i].outcome)
            unit_fail("launches with one imprint differ under `%s`", lines);
}

static void every_place_of_an_expression_counts(void **state)
{
    (void)state;
    static const char *const places[] = {
        "when: # > 16",
        "key: #",
        "key: bucket(#)",
        "sizes: {raw: #}",
        "key: []\nvariants: [{block: 32}, {when: # > 16}]",
        "key: []\nvariants: [{shared: #}]",
        "key: []\nvariants: [{block: [1, #]}]",
        "key: []\nvariants: [{grid: [1, 1, #]}]",
        "key: []\nvariants: [{cluster: #}]",
    };
    assert_imprint_decides("");
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        assert_imprint_decides(unit_replace(places[i], "#", "m"));
        assert_imprint_decides(unit_replace(places[i], "#", "raw % 64"));
    }
}

static void addresses_count_where_more_than_their_class_shows(void **state)
{
    (void)state;
    static const char *const expressions[] = {
        "in",
        "in < out",
        "in - out",
        "in == 16",
        "in == m",
        "m == in",
        "in & 16",
        "in % 16",
        "in % 32 == 0",
        "aligned(in, 32)",
        "aligned(in, 12)",
        "aligned(in, m)",
        "aligned(16, in)",
        "in | out",
        "(in | out) == raw",
        "(raw ? m : in) == out",
        "(raw ? in : m) == out",
        "out == (raw ? m : in)",
        "raw ? in : 0",
    };
    for (size_t i = 0; i < COUNT_OF(expressions); i++)
        assert_imprint_decides(unit_format("key: ['%s']", expressions[i]));
}

static size_t draw(uint64_t *seed, size_t count)
{
    *seed = mix(*seed, 0);
    return (size_t)(*seed >> 33) % count;
}

static const char *draw_expression(uint64_t *seed, int depth)
{
    static const char *const leaves[] = {"in", "out", "raw", "in", "out",
                                         "m",  "0",   "4",   "16", "32"};
    static const char *const forms[] = {
        "(A | B)",       "(A | B)",        "(A == B)",    "(A != B)",    "(A && B)", "(A || B)",
        "(A & B)",       "(A % B)",        "(A < B)",     "(!A)",        "(A & 7)",  "(A % 8)",
        "aligned(A, B)", "aligned(A, 16)", "if(A, B, C)", "if(A, B, C)",
    };
    if (!depth || !draw(seed, 4))
        return leaves[draw(seed, COUNT_OF(leaves))];
    const char *text = forms[draw(seed, COUNT_OF(forms))];
    for (char name[] = "A"; *name <= 'C' && strstr(text, name); ++*name)
        text = unit_replace(text, name, draw_expression(seed, depth - 1));
    return text;
}

static void random_expressions_show_no_more_than_the_imprint(void **state)
{
    (void)state;
    uint64_t seed = 1;
    for (int i = 0; i < 1000; i++)
        assert_imprint_decides(unit_format("key: ['%s']", draw_expression(&seed, 2 + i % 2)));
}

static void other_buffers_leave_the_imprint_alone(void **state)
{
    (void)state;
    static const char *const rules[] = {
        "",
        "when: in && !raw || out != nullptr",
        "when: in != out && raw == in",
        "when: aligned(in | out | raw, 4 * sizeof(float))",
        "when: in % 16 == 0 && (out & 7) == 4",
        "key: ['raw ? n : 0']",
        "variants: [{pass: [in + 4 * n]}]",
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        struct input_plan plan = footprint_of(load_rule(rules[i]));
        struct sample *sample = sample_new();
        struct launch_inputs inputs = imprint_of(&plan, &sample->scope);
        sample->out += 16;
        sample->in += 512;
        sample->raw -= 1 << 30;
        sample->m += 16;
        sample->alpha = 3;
        if (!has_imprint(&plan, &sample->scope, &inputs))
            unit_fail("the imprint changes under `%s`", rules[i]);
    }
}

static void no_two_shapes_share_an_imprint(void **state)
{
    (void)state;
    struct input_plan plan = footprint_of(load_rule("key: []"));
    struct sample *sample = sample_new();
    struct shape *shape = &sample->shape;
    uint32_t *sizes[] = {&shape->shared,    &shape->grid[0],    &shape->grid[1],
                         &shape->grid[2],   &shape->block[0],   &shape->block[1],
                         &shape->block[2],  &shape->cluster[0], &shape->cluster[1],
                         &shape->cluster[2]};
    static struct launch_inputs seen[2 + COUNT_OF(sizes) * 32];
    size_t count = 0;
    *shape = (struct shape){.cooperative = true};
    seen[count++] = imprint_of(&plan, &sample->scope);
    *shape = (struct shape){0};
    seen[count++] = imprint_of(&plan, &sample->scope);
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        for (*sizes[i] = 1; *sizes[i]; *sizes[i] <<= 1)
            count += launch_inputs_read(&plan, &sample->scope, &seen[count]);
    assert_int_equal(count, 2 + 3 * 32 + 4 * 16 + 3 * 8);
    qsort(seen, count, sizeof *seen, compare_imprints);
    for (size_t i = 1; i < count; i++)
        assert_int_not_equal(compare_imprints(&seen[i - 1], &seen[i]), 0);
}

static void rules_may_declare_one_struct_differently(void **state)
{
    (void)state;
    const struct rule *rules[] = {
        load_rule("args: 'struct { char a; char unread; short b; int c; float *p; } s'\nkey: s.a, "
                  "s.b, s.c"),
        load_rule(
            "args: 'struct { float unread; char c; char rest[3]; long p; } s'\nkey: s.c, s.p"),
    };
    for (size_t order = 0; order < 2; order++) {
        struct input_plan plan;
        assert_true(
            input_plan_fill(&plan, (const struct rule *[]){rules[order], rules[!order]}, 2));
        unsigned char bytes[16] = {[13] = 0x7f};
        void *arguments[] = {bytes};
        struct scope scope = sample_scope_with(arguments);
        struct launch_inputs inputs = imprint_of(&plan, &scope);
        for (size_t i = 0; i < sizeof bytes; i++) {
            bytes[i] ^= 0x40;
            assert_int_equal(has_imprint(&plan, &scope, &inputs), i == 1);
            bytes[i] ^= 0x40;
        }
    }
}

#define STRIDED "args: 'struct { int dims; int sizes[25]; int strides[25][3]; int other; } p'\n"
#define EXTENT(operand) "extent(p.dims, p.sizes[*], p.strides[*][" #operand "])"
#define TWO_RANKS "product(p.dims, p.sizes[*]), product(p.other, p.strides[*][0])"

/* The indices of the struct's integers, after the first, that the inputs hold. */
static const char *integers_read(const struct input_plan *plan, int32_t dims, int32_t other)
{
    int32_t integers_given[2 + 25 * 4] = {dims, [1 + 25 * 4] = other};
    void *arguments[] = {integers_given};
    struct scope scope = sample_scope_with(arguments);
    struct launch_inputs inputs = {0};
    if (!launch_inputs_read(plan, &scope, &inputs))
        return "nothing";
    const char *places = "";
    for (size_t i = 1; i < COUNT_OF(integers_given); i++) {
        integers_given[i] ^= 1;
        if (!has_imprint(plan, &scope, &inputs))
            places = unit_format("%s%zu ", places, i);
        integers_given[i] ^= 1;
    }
    return places;
}

static void elements_count_only_up_to_the_rank(void **state)
{
    (void)state;
    static const struct {
        const char *lines;
        int32_t dims;
        const char *places;
    } rows[] = {
        {"key: " EXTENT(1), 0, ""},
        {"key: " EXTENT(1), 2, "1 2 27 30 "},
        {"key: " EXTENT(1), 9, "nothing"},
        {"key: " EXTENT(1), -1, "nothing"},
        {"key: product(p.dims, p.sizes[*]), if(p.dims > 2, p.other, 0)", 2, "1 2 "},
        {"key: product(p.dims, p.sizes[*]), if(p.dims > 2, p.other, 0)", 3, "1 2 3 101 "},
        {"key: product(p.dims, p.sizes[*]), p.sizes[7]", 1, "1 8 "},
        {"key: product(p.dims, p.sizes[*]), product(p.dims + 1, p.strides[*][0])", 1, "1 26 29 "},
        {"key: product(2, p.sizes[*])", 20, "1 2 "},
        {"key: element(2, p.sizes[*])", 20, "3 "},
        {"key: element(p.dims, p.sizes[*])", 2, "3 "},
        {"key: " EXTENT(0) ", " EXTENT(1) ", " EXTENT(2), 1, "1 26 27 28 "},
        {"key: product(p.dims, p.sizes[*]), product(10 * p.dims, p.strides[*])", 0, ""},
        {"key: product(p.dims, p.sizes[*]), product(10 * p.dims, p.strides[*])", 7, "nothing"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct input_plan plan = footprint_of(load_rule(unit_format(STRIDED "%s", rows[i].lines)));
        assert_string_equal(integers_read(&plan, rows[i].dims, 0), rows[i].places);
    }
    static const char *const unknown_counts[] = {
        "key: " TWO_RANKS ", product(p.sizes[9], p.sizes[*])",
        "key: element(grid.x, p.sizes[*])",
        "key: product(if(p.other, 9, 1), p.sizes[*])",
    };
    for (size_t i = 0; i < COUNT_OF(unknown_counts); i++) {
        const struct rule *rule = load_rule(unit_format(STRIDED "%s", unknown_counts[i]));
        assert_false(input_plan_fill(&(struct input_plan){0}, &rule, 1));
    }
}

static void each_of_two_ranks_limits_its_own_elements(void **state)
{
    (void)state;
    struct input_plan plan = footprint_of(load_rule(STRIDED "key: " TWO_RANKS));
    assert_string_equal(integers_read(&plan, 0, 0), "101 ");
    assert_string_equal(integers_read(&plan, 3, 1), "1 2 3 26 101 ");
    assert_string_equal(integers_read(&plan, 1, 3), "1 26 29 32 101 ");
    assert_string_equal(integers_read(&plan, 4, 0), "nothing");
    assert_string_equal(integers_read(&plan, 0, 4), "nothing");
    assert_string_equal(integers_read(&plan, 1, -1), "nothing");
}

static const char *draw_with_ranks(uint64_t *seed)
{
    const char *text = draw_expression(seed, 3);
    static const char *const leaves[][2] = {
        {"m", "p.other"},  {"raw", "p.sizes[2]"}, {"out", "element(p.other, p.sizes[*])"},
        {"in", EXTENT(1)}, {"32", "p.dims"},
    };
    for (size_t i = 0; i < COUNT_OF(leaves); i++)
        text = unit_replace(text, leaves[i][0], leaves[i][1]);
    return text;
}

static void what_two_ranks_leave_unread_changes_no_outcome(void **state)
{
    (void)state;
    uint64_t seed = 1;
    int32_t given[2 + 25 * 4];
    void *arguments[] = {given};
    struct scope scope = sample_scope_with(arguments);
    for (int round = 0; round < 300; round++) {
        const char *lines = unit_format(STRIDED "when: '%s'\nkey: " TWO_RANKS ", %s",
                                        draw_with_ranks(&seed), draw_with_ranks(&seed));
        const struct rule *rule = load_rule(lines);
        struct input_plan plan = footprint_of(rule);
        for (size_t i = 0; i < COUNT_OF(given); i++)
            given[i] = (int32_t)draw(&seed, 4);
        for (size_t i = 0; i < COUNT_OF(given); i++) {
            struct launch_inputs inputs = imprint_of(&plan, &scope);
            uint64_t outcome = outcome_of(rule, &scope);
            given[i] ^= 1;
            if (has_imprint(&plan, &scope, &inputs) && outcome_of(rule, &scope) != outcome)
                unit_fail("the integer %zu is not read under `%s`", i, lines);
        }
    }
}

static void ranks_are_told_apart(void **state)
{
    (void)state;
    struct input_plan plan = footprint_of(load_rule(STRIDED "key: " EXTENT(0)));
    int32_t given[2 + 25 * 4] = {1};
    void *arguments[] = {given};
    struct scope scope = sample_scope_with(arguments);
    struct launch_inputs inputs = imprint_of(&plan, &scope);
    given[0] = 2;
    assert_false(has_imprint(&plan, &scope, &inputs));
}

static bool fits(const char *declaration, size_t count)
{
    const struct rule *rule =
        load_rule(unit_format("args: %s float last", unit_repeat(declaration, count)));
    struct input_plan plan;
    return input_plan_fill(&plan, &rule, 1);
}

static void rules_that_read_too_much_have_no_footprint(void **state)
{
    (void)state;
    assert_true(fits("float *p#, ", INPUT_PLAN_MAX_POINTERS));
    assert_false(fits("float *p#, ", INPUT_PLAN_MAX_POINTERS + 1));
    assert_true(fits("int n#, ", INPUT_PLAN_MAX_VALUES));
    assert_false(fits("int n#, ", INPUT_PLAN_MAX_VALUES + 1));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(every_place_of_an_expression_counts),
        UNIT_TEST(addresses_count_where_more_than_their_class_shows),
        UNIT_TEST(random_expressions_show_no_more_than_the_imprint),
        UNIT_TEST(other_buffers_leave_the_imprint_alone),
        UNIT_TEST(no_two_shapes_share_an_imprint),
        UNIT_TEST(rules_may_declare_one_struct_differently),
        UNIT_TEST(elements_count_only_up_to_the_rank),
        UNIT_TEST(each_of_two_ranks_limits_its_own_elements),
        UNIT_TEST(what_two_ranks_leave_unread_changes_no_outcome),
        UNIT_TEST(ranks_are_told_apart),
        UNIT_TEST(rules_that_read_too_much_have_no_footprint),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
