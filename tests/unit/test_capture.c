#include "preload/capture/capture.h"
#include "tests/unit/support/unit.h"

static const struct capture sample = {
    .symbol = "_Z1kPfi",
    .gpu = {{1, -2, 3}},
    .device = {132, 90, 232448},
    .shape = {{UINT32_MAX, 2, 3}, {4, 5, 6}, {2, 1, 1}, 49152, true},
    .attributes = {{.id = CU_LAUNCH_ATTRIBUTE_PRIORITY, .value.priority = -3}},
    .attribute_count = 1,
    .max_dynamic_shared = 65536,
    .large_clusters = 1,
    .shared_carveout = -1,
    .function_attributes = {1, {{CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH, 2}}},
    .limits = {2, {{CU_LIMIT_STACK_SIZE, 8192}, {CU_LIMIT_MALLOC_HEAP_SIZE, INT64_C(5) << 30}}},
    .jit_options = {1, {{CU_JIT_OPTIMIZATION_LEVEL, 1}}},
    .layout = {.count = 2, .bytes = 12, .offsets = {0, 8}, .sizes = {8, 4}},
    .arguments = (unsigned char[12]){0, 0xff, 0x80, [11] = 7},
    .buffers = (struct buffer_range[]){{0xffff800000000010, 0xffff800000000000, 64,
                                        BUFFER_UNDECLARED, true}},
    .buffer_count = 1,
    .regions = (struct region[]){{0xffff800000000000, 64, 0, 256, true, true, NULL},
                                 {0x7000, 16, 512, 512, false, false, "table"}},
    .region_count = 2,
    .allocations = (struct range[]){{0xffff800000000000, 0xffff800000000040}},
    .allocation_count = 1,
    .snapshot_bytes = 528,
    .observed_us = 12.5,
};

static const char *manifest_of(const struct capture *capture)
{
    json_object *record = capture_to_record(capture);
    const char *text = unit_format("%s", record_print(record));
    json_object_put(record);
    return text;
}

/* Gives the error, or null. */
static const char *read_manifest(struct capture *capture, const char *text)
{
    struct error error = {0};
    json_object *record = record_parse(text);
    int result = capture_from_record(capture, record, &error);
    json_object_put(record);
    return result < 0 ? unit_keep(error.message) : NULL;
}

#define assert_same_member(member)                                                                 \
    assert_memory_equal(&read.member, &sample.member, sizeof read.member)

static void a_manifest_reads_back_as_it_was_written(void **state)
{
    (void)state;
    struct capture read;
    assert_null(read_manifest(&read, manifest_of(&sample)));
    assert_string_equal(manifest_of(&read), manifest_of(&sample));
    assert_same_member(gpu);
    assert_same_member(device);
    assert_same_member(shape.grid);
    assert_same_member(shape.cluster);
    assert_same_member(layout);
    assert_same_member(attributes[0].value.priority);
    assert_same_member(buffers[0].pointer);
    assert_same_member(buffers[0].field);
    assert_same_member(regions[0].address);
    assert_same_member(allocations[0]);
    assert_same_member(shared_carveout);
    assert_same_member(function_attributes.items[0].value);
    assert_same_member(limits.items[1].value);
    assert_same_member(jit_options.items[0].id);
    assert_memory_equal(read.arguments, sample.arguments, sample.layout.bytes);
    assert_null(read.regions[0].variable);
    assert_string_equal(read.regions[1].variable, "table");
    capture_clear(&read);
}

static void a_manifest_that_contradicts_itself_is_refused(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        {"\"format\":", "\"format\":9", "different versions"},
        {"\"snapshot_bytes\":528", "\"snapshot_bytes\":527", "damaged"},
        {"\"after\":256", "\"after\":-1", "damaged"},
        {"\"offset\":8", "\"offset\":4", "damaged"},
        {"\"arguments\":\"00", "\"arguments\":\"", "damaged"},
        {"\"size\":64,\"field\"", "\"size\":65,\"field\"", "damaged"},
        {"ffff800000000000", "ffffffffffffffe0", "damaged"},
        {"\"after\":256,\"writable\":true", "\"after\":256", "damaged"},
        {"\"variable\"", "\"name\"", "damaged"},
        {"\"regions\":[", "\"regions\":[{\"size\":1,\"variable\":\"v\"},", "damaged"},
        {"\"gpu\"", "\"cpu\"", "damaged"},
    };
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        struct capture read;
        const char *text = unit_replace(manifest_of(&sample), edits[i][0], edits[i][1]);
        unit_assert_contains(read_manifest(&read, text), edits[i][2]);
        capture_clear(&read);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        UNIT_TEST(a_manifest_reads_back_as_it_was_written),
        UNIT_TEST(a_manifest_that_contradicts_itself_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
