/* A capture that holds the targets of pointers in its memory. */
#include "preload/capture/buffers.h"
#include "preload/capture/snapshot_layout.h"
#include "tests/unit/support/load.h"

#include <stdlib.h>

#define TABLE UINT64_C(0x7f0000000000)
#define TABLE_BYTES 1024
#define ROWS (TABLE + (2 << 20))
#define ROW_BYTES 1000
#define ROW_PITCH UINT64_C(1536)
#define MANY 5000

static uint64_t table = TABLE;
static const struct scope scope = {.arguments = (void *[]){&table}};

static const struct rule *declared(const char *args)
{
    return load_text(in_args(args))->rules;
}

static bool find_table(const struct capture *capture, uint64_t address, struct range *allocation)
{
    (void)capture;
    *allocation = (struct range){TABLE, TABLE + TABLE_BYTES};
    return address - TABLE < TABLE_BYTES;
}

static void clear(void *capture)
{
    capture_clear(capture);
    free(capture);
}

/* As the tuner gets it from a file. */
static struct capture *capture_with(const struct rule *rule, struct ranges targets)
{
    struct error error = {0};
    struct capture taken = {.layout = {.count = 1, .bytes = 8, .sizes = {8}},
                            .arguments = (unsigned char *)&table};
    assert_int_equal(buffers_find(&taken, &rule->signature, &scope, find_table, targets, 0, &error),
                     0);
    assert_int_equal(buffers_list_allocations(&taken, find_table, &error), 0);
    snapshot_layout_for_file(&taken);
    json_object *record = capture_to_record(&taken);
    capture_clear_memory(&taken);
    struct capture *read = unit_defer(clear, calloc(1, sizeof *read));
    assert_int_equal(capture_from_record(read, record, &error), 0);
    json_object_put(record);
    return read;
}

static struct ranges many_rows(void)
{
    static struct range rows[MANY];
    for (size_t i = 0; i < MANY; i++)
        rows[i] = (struct range){ROWS + i * ROW_PITCH, ROWS + i * ROW_PITCH + ROW_BYTES};
    return (struct ranges){rows, MANY};
}

static void only_some_declared_buffers_may_hold_pointers(void **state)
{
    (void)state;
    static const struct {
        const char *args;
        bool holds;
    } rows[] = {
        {"float **p", true},
        {"const float *const p[4]", true},
        {"Particles *p", true},
        {"struct { int n; float *x[3]; } *p", true},
        {"struct { int n; float x[3]; } *p", false},
        {"float4 *p", false},
        {"int64_t p[4]", false},
        {"void *p", false},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (buffers_may_hold_pointers(&declared(rows[i].args)->signature,
                                      &(struct buffer_range){0}) != rows[i].holds)
            unit_fail("%s", rows[i].args);
}

static void neighbouring_targets_become_one_region_with_the_same_copies(void **state)
{
    (void)state;
    struct capture *capture = capture_with(declared("float *const p[4]"), many_rows());
    assert_int_equal(capture->region_count, 1 + MANY);
    assert_null(capture_find_region(capture, ROWS + ROW_BYTES, 1));
    struct region last = capture->regions[MANY];
    assert_ptr_equal(capture_find_region(capture, last.address, ROW_BYTES),
                     &capture->regions[MANY]);

    buffers_join_targets(capture);
    assert_int_equal(capture->region_count, 2);
    assert_int_equal(capture->buffer_count, 2);
    const struct region *joined = &capture->regions[1];
    assert_false(capture->regions[0].writable);
    assert_true(joined->writable);
    assert_int_equal(joined->address + joined->size, last.address + last.size);
    assert_int_equal(capture->buffers[1].size, joined->size);
    assert_int_equal(joined->before + (last.address - joined->address), last.before);
    assert_int_equal(joined->after + (last.address - joined->address), last.after);
    assert_true(joined->before + joined->size <= joined->after);
    assert_true(joined->after + joined->size <= capture->snapshot_bytes);
}

static void distant_targets_and_those_of_arguments_stay_apart(void **state)
{
    (void)state;
    uint64_t far = ROWS + 256 + CAPTURE_TARGET_GAP + 256;
    struct range targets[] = {{TABLE, TABLE + TABLE_BYTES},
                              {TABLE + TABLE_BYTES, TABLE + TABLE_BYTES + 256},
                              {ROWS, ROWS + 256},
                              {far, far + 256}};
    struct capture *capture =
        capture_with(declared("float *const p[4]"), (struct ranges){targets, COUNT_OF(targets)});
    buffers_join_targets(capture);
    assert_int_equal(capture->region_count, 4);
    assert_int_equal(capture->buffer_count, 5);
    assert_true(capture->regions[0].writable);
    assert_int_equal(capture->snapshot_bytes, 2 * (TABLE_BYTES + 3 * 256));
}

static void an_edited_rule_keeps_the_targets(void **state)
{
    (void)state;
    struct capture *capture = capture_with(declared("float **p"), many_rows());
    struct region last = capture->regions[MANY];
    struct error error = {0};
    assert_int_equal(buffers_refit(capture, declared("float *const p[4]"), &scope, &error), 0);
    assert_int_equal(capture->regions[0].size, 32);
    assert_int_equal(capture->region_count, 1 + MANY);
    assert_int_equal(capture->regions[MANY].after, last.after);
    buffers_join_targets(capture);
    assert_int_equal(capture->region_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(only_some_declared_buffers_may_hold_pointers),
        UNIT_TEST(neighbouring_targets_become_one_region_with_the_same_copies),
        UNIT_TEST(distant_targets_and_those_of_arguments_stay_apart),
        UNIT_TEST(an_edited_rule_keeps_the_targets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
